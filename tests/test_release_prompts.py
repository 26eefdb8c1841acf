"""An old adapter gets exactly the prompts that it was trained on. See release/README.md."""

import pytest
from release import recipes, stored
from release.stored import DATA, assert_holds, dataset_rows, json_lines, prompt_digest, read

data, succeed = stored.data, stored.succeed


@pytest.mark.parametrize("world", recipes.PROMPT_PLAYERS)
def test_every_prompt_is_the_same_byte_for_byte(succeed, tmp_path, world):
    expected, digests = read(DATA / "expected/prompts.json")[world], {}
    for number, settings in enumerate(expected["digests"]):
        out, player = tmp_path / str(number), recipes.PROMPT_PLAYERS[world]
        succeed("rollout", "--world", world, *player.split(), *settings.split(), "--episodes", 1, "--out", out)
        rows = dataset_rows(out)
        for column, text in expected["examples"].get(settings, {}).items():
            assert rows[2][column] == text, settings
        digests[settings] = prompt_digest(rows)
    assert digests == expected["digests"]


@pytest.mark.parametrize("name", recipes.EVALUATIONS)
def test_a_stored_policy_reads_and_answers_as_it_did(data, succeed, name):
    """An answer's log-probability depends on all that the model read, the system message and chat template too."""
    figures = succeed("eval", *recipes.EVALUATIONS[name].split(), "--json", "--save", "new.jsonl")
    assert_holds(read("new.jsonl"), read(f"episodes/{name}.jsonl"))
    assert_holds(json_lines(figures), read("expected/evaluations.json")[name])
