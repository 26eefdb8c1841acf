"""The sentences of `voices`: what their sources know, that counting them is worthless, and that wording is held out."""

import re
from collections import Counter, deque
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

from pyre_sim import load_world
from pyre_sim.pyre import state as s
from pyre_sim.pyre.observation import coordinates, grid, without_border
from pyre_sim.voices import sources as v
from pyre_sim.voices.grammar import OPENINGS, SPLITS, sentence
from rollout.seeds import Stream, episode_seeds

WORLD, PYRE = load_world("voices"), load_world("pyre")
ROW = np.array([0])
STEPS = list(zip(s.DX, s.DY, strict=True))


def walking_distances(state):
    """To the nearest exit, by a plain search."""
    cells = grid(state, "cell")
    found = {(x, y): 0 for y, x in np.argwhere(cells == s.EXIT).tolist()}
    queue = deque(found)
    while queue:
        x, y = queue.popleft()
        for dx, dy in STEPS:
            place = x + dx, y + dy
            inside = 0 <= place[0] < cells.shape[1] and 0 <= place[1] < cells.shape[0]
            if inside and place not in found and cells[place[1], place[0]] not in (s.WALL, s.OBSTACLE):
                found[place] = found[x, y] + 1
                queue.append(place)
    return found


@cache
def directions_given():
    """Each message to a wandering agent, once, with its text and the open and right ways by the first plan."""
    episodes = WORLD.reset(range(600), "hard")
    plans, given = list(map(walking_distances, episodes.states)), {}
    for step in range(20):
        rows = episodes.running()
        for row, told, text in zip(rows, episodes.messages(rows), episodes.remarks(rows, "lean", "map"), strict=True):
            assert bool(text) == (told["source"] != v.NOBODY)
            if text and told["source"] != v.ANNOUNCEMENT:
                [[x, y]], plan = coordinates(episodes.states[row], episodes.states[row]["at"]), plans[row]
                ways = {way: plan[x + dx, y + dy] for way, (dx, dy) in enumerate(STEPS) if (x + dx, y + dy) in plan}
                given[int(told["words"])] = told, text, set(ways), {way for way in ways if ways[way] < plan[x, y]}
        episodes.step(rows, episodes.scripted("random" if step % 3 else "explorer", rows))
    return list(given.values())


@pytest.mark.parametrize("difficulty", WORLD.difficulties)
def test_it_is_pyre_with_sentences_added(difficulty):
    ours, plain = WORLD.reset(range(40), difficulty), PYRE.reset(range(40), difficulty)
    while len(rows := ours.running()):
        views = ours.views(rows, "lean", "map"), ours.remarks(rows, "lean", "map"), plain.views(rows, "lean", "map")
        for view, remark, bare in zip(*views, strict=True):
            assert view == bare._replace(text=f"{bare.text} {remark}".strip())
        actions = ours.scripted("hinted", rows)
        assert ours.step(rows, actions).tolist() == plain.step(rows, actions).tolist()
    assert (ours.endings == plain.endings).all()


def test_sources_are_right_as_often_as_their_kind_should_be():
    truthful, counts = Counter(), Counter()
    for told, _, ways, right in directions_given():
        named = [(way, verdict) for way, verdict in zip(told["ways"], told["verdicts"], strict=True) if way >= 0]
        assert {way for way, _ in named} <= ways
        assert told["source"] >= v.CALM_PERSON or v.FIRE not in told["verdicts"]
        # With two open ways, any mistake shows.
        if len(ways) == 2 and len(right) == 1:
            counts[told["source"]] += 1
            truthful[told["source"]] += all((verdict == v.RIGHT) == (way in right) for way, verdict in named)
    assert truthful[v.SIGN] == counts[v.SIGN] > 500
    for source, share in {v.OLD_SIGN: 0.5, v.CALM_PERSON: 0.98, v.FRIGHTENED_PERSON: 0.65}.items():
        error = np.sqrt(share * (1 - share) / counts[source])
        assert counts[source] > 30 and abs(truthful[source] / counts[source] - share) < 3.5 * error


@pytest.mark.parametrize("merit", [str.count, str.rfind, lambda text, word: -text.find(word) if word in text else -999])
def test_counting_direction_words_or_taking_the_first_or_last_is_no_better_than_chance(merit):
    gains = []
    for _, text, ways, right in directions_given():
        merits = {way: merit(text, s.DIRECTIONS[way]) for way in ways}
        best = {way for way in ways if merits[way] == max(merits.values())}
        gains.append(len(best & right) / len(best) - len(right) / len(ways))
    assert len(gains) > 3000 and abs(np.mean(gains)) < 0.02


def test_a_sign_is_read_on_its_cell_and_a_person_heard_within_earshot():
    episodes = WORLD.reset([3], "easy")
    state, own = episodes.states[0], episodes.own[0]
    for at in state["in_sight"][: state["sight_count"]].tolist():
        (x, y), (here_x, here_y) = coordinates(state, [at, state["at"]])
        distance = abs(x - here_x) + abs(y - here_y)
        for source, reach in ((v.SIGN, 0), (v.CALM_PERSON, 3)):
            own["source"] = v.NOBODY
            own["source"][at] = source
            assert episodes.messages(ROW)["source"][0] == (source if distance <= reach else v.NOBODY)
    own["source"] = v.CALM_PERSON
    own["source"][state["in_sight"][: state["sight_count"]]] = v.NOBODY
    assert episodes.remarks(ROW, "lean", "map") == [""]


def test_nobody_speaks_of_fire_that_is_not_near_and_none_stays_in_it():
    episodes, warnings = WORLD.reset(range(200), "hard"), 0
    for _ in range(15):
        episodes.step(rows := episodes.running(), episodes.scripted("random", rows))
        for row, told in zip(rows, episodes.messages(rows), strict=True):
            state = episodes.states[row]
            assert not without_border(state, episodes.own[row]["source"])[grid(state, "fire") > 0].any()
            for way in told["ways"][(told["verdicts"] == v.FIRE) & (told["source"] != v.ANNOUNCEMENT)]:
                [[x, y]], (ys, xs) = coordinates(state, state["at"]), np.nonzero(grid(state, "fire") >= s.BURNING)
                assert any((x + s.DX[way] * n, y + s.DY[way] * n) in zip(xs, ys, strict=True) for n in range(1, 8))
                warnings += 1
    assert warnings > 10


def test_an_announcement_tells_which_exits_had_fire_near_them_ten_steps_ago():
    episodes, reports, heard = WORLD.reset(range(200), "hard"), {}, 0
    for step in range(1, 41):
        episodes.step(rows := episodes.running(), np.full(len(rows), WORLD.idle_action))
        for row, told in zip(rows := episodes.running(), episodes.messages(rows), strict=True):
            state = episodes.states[row]
            old = reports.get((row, step - 10), set())
            assert (told["source"] == v.ANNOUNCEMENT) == bool(old)
            for side, verdict in zip(told["ways"], told["verdicts"], strict=True):
                if old and side >= 0:
                    assert (verdict == v.FIRE) == (s.DIRECTIONS[side] in old)
                    heard += 1
            if step % 10 == 0:
                ys, xs = np.nonzero(grid(state, "fire") >= s.BURNING)
                reports[row, step] = {
                    "east" if x else "west"
                    for x, y in coordinates(state, state["exits"][:2])
                    if grid(state, "cell")[y, x] != s.EXIT or (abs(xs - x) + abs(ys - y) <= 2).any()
                }
    assert heard > 20


@pytest.mark.parametrize(("one", "other"), list(combinations(SPLITS, 2)))
def test_no_form_or_telling_word_is_in_two_splits(one, other):
    def entries(split):
        words, *forms = SPLITS[split]
        return {entry for listed in (*words.values(), *forms) for entry in listed}

    def vocabulary(split):
        return set(re.findall(r"[a-z-]+", re.sub(r"{\w+}", "", " ".join(entries(split)).lower())))

    assert not entries(one) & entries(other)
    if one == "training":
        # Each held-out phrase has a word that training never shows, even inside another phrase.
        held_out = {phrase for listed in SPLITS[other].words.values() for phrase in listed}
        assert not {phrase for phrase in held_out if set(phrase.split()) <= vocabulary(one)}


@pytest.mark.parametrize(
    ("stream", "noun"),
    [
        (Stream.TRAINING, "corridor"),
        (Stream.DATASET, "corridor"),
        (Stream.VALIDATION, "path"),
        (Stream.EVALUATION, "passage"),
    ],
)
def test_a_stream_of_episodes_has_its_own_wording(stream, noun):
    episodes = WORLD.reset(episode_seeds(stream, 0, range(100)), "hard")
    assert set(re.findall("corridor|path|passage", " ".join(episodes.remarks(np.arange(100), "lean", "map")))) == {noun}


@pytest.mark.parametrize("split", SPLITS)
def test_a_sentence_names_each_of_its_ways_once_and_in_order(split):
    for key, (source, *verdicts, second) in enumerate(product(OPENINGS, range(3), range(3), [v.NO_WAY, *[0, 3] * 10])):
        text = sentence(split, source, (2, second), tuple(verdicts), key)
        named = ["east"] if second == v.NO_WAY else ["east", s.DIRECTIONS[second]]
        assert re.findall("north|south|east|west", text, re.IGNORECASE) == named and "{" not in text
