"""An episode in words: the narrative, its lean form, and the brief."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np

from pyre_sim.numbers import counted, in_words
from pyre_sim.wildfire.actions import action_text, decode
from pyre_sim.wildfire.forest import ASH, BURNING, DAMP, FIREBREAK, cropped
from pyre_sim.wildfire.menu import LABELS, SIDES, WATER_LABELS, menu
from pyre_sim.world import Ending

MOST_LISTED = 24
"""Cells of one kind that the narrative names. It counts the rest."""
FUEL_PER_WORD = 2

_WIND_WORDS = ("north", "north east", "east", "south east", "south", "south west", "west", "north west", "calm")
_KINDS = {BURNING: "Burning", DAMP: "Damp", FIREBREAK: "Firebreaks", ASH: "Ash"}
_ENDINGS = {
    Ending.SUCCESS: "The fire is out.",
    Ending.DEATH: "Too much of the forest is lost.",
    Ending.TIMEOUT: "Time has run out.",
}


class Target(NamedTuple):
    label: str
    side: str
    action: int
    x: int
    y: int
    beside: int
    """For water, the cells of fuel that it can light. For a firebreak, the burning cells that touch it."""


def _targets(percept: Any) -> tuple[list[Target], list[Target]]:
    """The cells on offer to water, and to dig."""
    offered = menu(np.array([percept]))
    actions, beside = offered.actions[0], [*offered.exposed[0].sum(axis=1), *offered.flames[0]]
    _, x, y = decode(actions)
    tools: tuple[list[Target], list[Target]] = [], []
    for slot in np.flatnonzero(offered.legal[0, :-1]):
        tool, side = divmod(slot, SIDES)
        tools[tool].append(Target(LABELS[slot], WATER_LABELS[side], actions[slot], x[slot], y[slot], beside[slot]))
    return tools


def brief(percept: Any, labelled: bool) -> str:
    """With labels, a count is given by repeating the label, which a small model reads far better than a digit."""
    status = f"wind {_WIND_WORDS[percept['wind']]}, water {percept['water']} breaks {percept['breaks']}"
    fronts, digs = _targets(percept)
    if labelled:
        status += f" burning {percept['burning']}"
        lists = {
            "fuel beside": [front.label for front in fronts for _ in range(ceil(front.beside / FUEL_PER_WORD))],
            "flames beside": [dig.label for dig in digs for _ in range(dig.beside)],
        }
    else:
        lists = {
            "fire": [f"{front.x},{front.y}" for front in fronts],
            "fuel": [f"{dig.x},{dig.y}" for dig in digs],
        }
    return "\n".join([status] + [f"{heading}: {' '.join(words)}" for heading, words in lists.items() if words])


def lean(percept: Any, labelled: bool) -> str:
    """The narrative's facts on the fire's edges, each once and in a fixed order."""
    if percept["ending"]:
        return _ENDINGS[Ending(percept["ending"])]

    def offer(verb: str, targets: list[Target], noun: str) -> str:
        told = [
            f"{target.label if labelled else f'({target.x}, {target.y})'} by "
            + (in_words(target.beside) if index else counted(target.beside, noun))
            for index, target in enumerate(targets)
        ]
        return f"I can {verb} {', '.join(told)}." if told else ""

    fronts, digs = _targets(percept)
    wind = _WIND_WORDS[percept["wind"]]
    weather = "The air is calm." if wind == "calm" else f"The wind blows to the {wind.replace(' ', '')}."
    return " ".join(filter(None, [weather, offer("dig", digs, "flame"), offer("water", fronts, "tree")]))


def narrative(percept: Any, labelled: bool) -> str:
    wind = _WIND_WORDS[percept["wind"]]
    weather = "The air is calm" if wind == "calm" else f"The wind pushes the fire {wind.replace(' ', '-')}"
    lines = [
        f"Step {percept['steps']} of {percept['max_steps']}. The forest is {percept['width']} cells wide and "
        f"{percept['height']} high; x runs east and y south from (0, 0).",
        f"{weather}, and the humidity is {percept['humidity']:.0%}.",
        f"Water left: {percept['water']}. Firebreaks left: {percept['breaks']}. "
        f"Cells burnt: {percept['ash']}; the limit is {percept['ash_limit']}.",
        *_cell_lists(percept),
    ]
    if percept["ending"]:
        return "\n".join([*lines, _ENDINGS[Ending(percept["ending"])]])

    def name(target: Target, verb: str) -> str:
        return f"{target.label}: {verb} ({target.x}, {target.y})" if labelled else action_text(target.action)

    fronts, digs = _targets(percept)
    lines.append("Actions:" if labelled else "Any cell can be named. At the edges of the fire:")
    lines += [f"- {name(t, 'water')}, the fire's {t.side} end. Fuel that it can light: {t.beside}." for t in fronts]
    lines += [f"- {name(t, 'dig')}, fuel at its {t.side} end. Flames that touch it: {t.beside}." for t in digs]
    return "\n".join([*lines, "- wait" if labelled else "- wait()"])


def _cell_lists(percept: Any) -> list[str]:
    grid, lines = cropped(percept), []
    for kind, heading in _KINDS.items():
        if len(cells := np.argwhere(grid == kind)):
            rest = f" and {len(cells) - MOST_LISTED} more" if len(cells) > MOST_LISTED else ""
            lines.append(f"{heading}: {', '.join(f'({x}, {y})' for y, x in cells[:MOST_LISTED])}{rest}.")
    return lines
