"""The short cuts of a scripted policy's dataset change nothing in its files."""

from typing import get_args

import numpy as np
import pyarrow as pa
import pytest

from pyre_sim import load_world
from pyre_sim.world import Style
from reward import Scorer
from rollout.dataset import writer
from rollout.dataset.arrays import arrow_array
from rollout.dataset.texts import Narrating, Texts
from rollout.policies.base import ScriptedPolicy
from rollout.policies.text import NarratedPolicy
from rollout.prompts.settings import PromptSettings
from rollout.prompts.text import PromptWriter
from rollout.transcript import transcribe


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["", "wait()"], pa.string()),
        (["café", "火", ""], pa.string()),
        (["a", None], pa.string()),
        ([None, None], pa.float64()),
        ([], pa.string()),
        ([True, False] * 5, pa.bool_()),
        (np.arange(6)[::2], pa.int32()),
        ([0.5, -1.0], pa.float64()),
        ([[1.0, None], []], pa.list_(pa.float64())),
    ],
)
def test_an_array_from_buffers_is_arrows_own(values, kind):
    assert arrow_array(values, kind).equals(pa.array(values, kind))


@pytest.mark.parametrize("style", get_args(Style))
@pytest.mark.parametrize("settings", [{}, {"system": "Sors d'ici. "}, {"answers": "free"}], ids=str)
def test_filled_forms_are_the_policys_own_prompts_and_answers(style, settings):
    world = load_world()
    policy = NarratedPolicy(
        ScriptedPolicy(world, "hinted"), PromptWriter(world, PromptSettings(style=style, **settings))
    )
    narrating = Narrating(policy)
    plain, _ = (transcribe(world.reset(range(5), "hard"), each, Scorer(world), int) for each in (policy, narrating))
    assert np.array_equal(narrating.texts(), Texts.of(plain.answers))


@pytest.mark.parametrize("options", ["", "--format sft --successful-only --answers free"])
def test_parts_played_together_are_those_played_alone(cli, tmp_path, monkeypatch, options):
    def files(name):
        assert cli("rollout", "--policy", "hinted", "--episodes", 9, "--out", tmp_path / name, *options.split())[0] == 0
        return {path.name: path.read_bytes() for path in (tmp_path / name / "data").iterdir()}

    together = files("together")
    (tmp_path / "together" / "data" / "part-00002.parquet").unlink()
    assert files("together") == together
    monkeypatch.setattr(writer, "EPISODES_PER_BATCH", 1)
    assert files("alone") == together
