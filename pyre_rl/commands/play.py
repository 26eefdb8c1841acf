"""`pyre-rl play`."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pyre_rl.commands import options
from pyre_rl.viewer.scenes import guide_of
from pyre_rl.viewer.worlds.base import ROW, Guide
from pyre_sim import Ending, UsageError
from pyre_sim.errors import RunError, plain_text
from pyre_sim.mix import MixedEpisodes
from pyre_sim.user_files import read_text
from pyre_sim.world import Episodes, Rows, Tile, World, as_actions
from reward import Scorer
from rollout.loop import play
from rollout.output import durable
from rollout.output.animation import frame, write_gif
from rollout.output.display import say
from rollout.policies.base import Policy, Replay, Turn

SECONDS_PER_FRAME = 0.25
QUIT = "/quit"
LEAST_TEXT_COLUMNS = 30
"""With less room beside the picture, calls would be cut short, so the narrative goes under it."""


def add_arguments(parser: ArgumentParser) -> None:
    options.add_world_options(parser, "default: medium")
    player = parser.add_mutually_exclusive_group()
    player.add_argument("--policy", help=options.POLICY_HELP)
    player.add_argument("--actions", type=Path, metavar="FILE", help="replay these, one a line")
    parser.add_argument("--gif", type=options.new_file, metavar="FILE", help="also write the episode as a GIF")
    options.add_model_options(parser)


def _read_actions(world: World, path: Path) -> list[int]:
    actions = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        # A text environment's answers have no comments.
        if text := line.partition("#")[0].strip() if world.replays else line:
            if (action := world.parse_action(text)) is None:
                raise UsageError(f"{path}, line {number}: {text[:80]!r} is not an action. {world.call_guide}")
            actions.append(action)
    if not actions:
        raise UsageError(f"{path} holds no actions. {world.call_guide}")
    return actions


def _explained(world: World, episodes: Episodes) -> tuple[Guide, Episodes]:
    """In a mix, the episode's own world explains it, from its own batch."""
    if isinstance(episodes, MixedEpisodes):
        return guide_of(episodes.member(0).alone), episodes.part(0)
    return guide_of(world), episodes


def _meanings(guide: Guide, episodes: Episodes) -> str:
    """Of the offered labels that do not explain themselves."""
    words = {label: guide.words(action, episodes) for label, action in episodes.views(ROW, "brief", "none")[0].choices}
    return "; ".join(f"{label}: {meaning}" for label, meaning in words.items() if meaning.lower() != label.lower())


class Keyboard(Policy):
    def __init__(self, world: World) -> None:
        self._world = world

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        [view] = episodes.views(rows, "brief", "none")
        world = self._world.author(view)
        labelled = {choice.label: choice.action for choice in view.choices}
        if meanings := _meanings(*_explained(self._world, episodes)):
            say(plain_text(meanings))
        while True:
            print(f"{' '.join(labelled)}, a call, or quit > ", end="", file=sys.stderr, flush=True)
            typed = input().strip()
            label = _label_meant(typed, world.labels)
            if label not in labelled and typed.lower() in ("q", "quit"):
                raise EOFError
            action = labelled[label] if label in labelled else world.parse_action(typed)
            if action is not None:
                return Turn(as_actions([action]))
            say(
                f"{label} is not on offer now."
                if label
                else f"That is not an action that can be read. {world.call_guide}"
            )


def _label_meant(typed: str, labels: Sequence[str]) -> str:
    """Letter case matters only between labels that differ in nothing else, as the epidemic's `A` and `a` do."""
    alike = [label for label in labels if label.casefold() == typed.casefold()]
    return alike[0] if len(alike) == 1 else typed if typed in alike else ""


class Typist(Policy):
    """For a text environment, which gets each line as it is."""

    def __init__(self, world: World) -> None:
        self._world = world

    def act(self, episodes: Episodes, rows: Rows) -> Turn:
        [view] = episodes.views(rows, "brief", "none")
        typed = ""
        if not episodes.failed[0]:
            if view.choices:
                say(plain_text("Legal actions: " + " | ".join(choice.label for choice in view.choices)))
            print(f"Your answer, or {QUIT} > ", end="", file=sys.stderr, flush=True)
            if (typed := input()).strip() == QUIT:
                raise EOFError
        return Turn(as_actions([self._world.parse_action(typed) or self._world.idle_action]))


def _steps(world: World, episodes: Episodes, policy: Policy) -> Iterator[dict[str, Any]]:
    scorer = Scorer(world)
    given = policy.length if isinstance(policy, Replay) else None
    try:
        for step in play(episodes, policy, scorer, horizon=given):
            rubrics = dict(zip(scorer.world_rubrics, step.scores[0].tolist(), strict=False))
            yield {
                "step": int(episodes.steps[0]),
                "action": world.action_text(step.turn.actions[0]),
                "reward": round(sum(rubrics.values()), 10),
                "rubrics": rubrics,
                "done": bool(episodes.endings[0]),
                "ending": Ending(episodes.endings[0]).name.lower(),
                "narrative": episodes.observation(0)["narrative"],
                **({} if world.replays else {"failed": bool(episodes.failed[0])}),
            } | _score(episodes)
    except EOFError:
        return
    if given and given > episodes.steps[0]:
        say(f"The episode ended after {episodes.steps[0]} of the {given} actions.")


def _score(episodes: Episodes) -> dict[str, float]:
    [grade] = episodes.grades(np.array([0])).tolist()
    return {} if np.isnan(grade) else {"score": grade}


def _painted(tile: Tile) -> tuple[str, str]:
    return tile.glyph, f"{tile.colour} on {tile.background}"


def _key(guide: Guide, episodes: Episodes) -> Text:
    """The goal, and the picture's legend if it has one."""
    key = Text.assemble(("Goal ", "bold"), plain_text(guide.goal(episodes)), "\n")
    for meaning, tile in guide.world.tile_legend.items():
        key.append(*_painted(tile)).append(f" {plain_text(meaning)}  ")
    return key


def _draw(console: Console, world: World, episodes: Episodes, heading: str) -> None:
    picture = Text("\n").join(Text.assemble(*map(_painted, row)) for row in episodes.picture(0))
    narrative = plain_text(episodes.observation(0)["narrative"])
    text = Text.assemble((plain_text(heading), "bold"), "\n\n", narrative)
    frame = Table.grid(padding=(0, 2))
    if console.width - console.measure(picture).maximum >= LEAST_TEXT_COLUMNS:
        frame.add_column(no_wrap=True)
        frame.add_row(picture, text)
    else:
        picture.no_wrap = True
        frame.add_row(picture)
        frame.add_row(text)
    # A conversation's earlier turns stay on the screen.
    if not episodes.observed(0):
        console.clear()
    console.print(frame, _key(*_explained(world, episodes)) if world.replays else "")


def run(arguments: Namespace) -> None:
    with durable.claimed(arguments.gif) if arguments.gif else nullcontext():
        if arguments.gif and arguments.gif.exists():
            raise UsageError(f"{arguments.gif} exists already")
        _play(arguments)


def _play(arguments: Namespace) -> None:
    world = options.opened_world(arguments)
    if arguments.gif:
        world.require("pictures", "--gif")
    episodes = world.reset(
        [arguments.seed], world.usual_difficulty if arguments.difficulty is None else arguments.difficulty
    )
    with options.json_lines() as emit:
        if arguments.policy:
            policy = options.chosen_policy(arguments, world)
        elif arguments.actions:
            policy = Replay(world, [_read_actions(world, arguments.actions)])
        else:
            policy = Keyboard(world) if world.replays else Typist(world)
    frames = [frame(episodes, 0, "Step 0")]

    def filmed() -> Iterator[dict[str, Any]]:
        for step in _steps(world, episodes, policy):
            if arguments.gif:
                frames.append(frame(episodes, 0, _heading(step)))
            yield step

    with closing(policy):
        if arguments.json:
            for step in filmed():
                emit(step)
        else:
            _show(world, episodes, filmed(), paced=not isinstance(policy, Keyboard | Typist))
    if arguments.gif:
        with durable.replacing(arguments.gif) as staged:
            write_gif(frames, staged)
    if episodes.failed[0]:
        raise RunError(f"the environment {world.name} failed: see the warning above")


def _heading(step: dict[str, Any]) -> str:
    return f"Step {step['step']}: {step['action']}, reward {step['reward']:+.2f}"


def _show(world: World, episodes: Episodes, steps: Iterator[dict[str, Any]], paced: bool) -> None:
    console, total = Console(), 0.0
    _draw(console, world, episodes, "Step 0")
    for step in steps:
        if console.is_terminal and paced:
            time.sleep(SECONDS_PER_FRAME)
        total += step["reward"]
        _draw(console, world, episodes, _heading(step))
    ending = Ending.RUNNING if episodes.failed[0] else Ending(episodes.endings[0])
    if ending and world.replays:
        guide, own = _explained(world, episodes)
        print(plain_text(". ".join(guide.verdict(own))))
    figures = "; ".join(f"{name} {value:.2f}" for name, value in {"return": total, **_score(episodes)}.items())
    print(f"{ending.name.capitalize() if ending else 'Stopped'} after {episodes.steps[0]} steps; {figures}.")
