"""The burning building with people in it, behind the world interface."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyre_sim.building.world import BuildingEpisodes, BuildingWorld
from pyre_sim.crowd import people as p
from pyre_sim.crowd import words
from pyre_sim.crowd.difficulty import CROWD_LEVELS
from pyre_sim.crowd.encoding import ENCODING, add_people
from pyre_sim.crowd.scripted import POLICIES, detour_all, random_all
from pyre_sim.crowd.sightings import Options, Person, options, people_in_sight
from pyre_sim.crowd.start import populate_all
from pyre_sim.crowd.step import meet_all, move_people_all
from pyre_sim.pyre import choices
from pyre_sim.pyre.actions import MOVE
from pyre_sim.pyre.observation import coordinates
from pyre_sim.pyre.sense_arrays import SenseArrays
from pyre_sim.pyre.state import FACTS, OBSTACLE
from pyre_sim.world import Actions, Encoded, Encoding, Facts, Memory, Rows, Style, Tile, View

PEOPLE_TILES = {
    p.CALM: Tile(" c", "#000000", "#d0d0d0"),
    p.PANICKING: Tile(" !", "#000000", "#ff87d7"),
    p.RIVAL: Tile(" R", "#ffffff", "#8700af"),
    p.FOLLOWING: Tile(" f", "#000000", "#afffff"),
}


class CrowdEpisodes(BuildingEpisodes):
    def start(self, rows: Rows, difficulty: str) -> None:
        super().start(rows, difficulty)
        populate_all(self.states, self.own, self.scratch, rows, CROWD_LEVELS[difficulty])

    def act(self, rows: Rows, actions: Actions) -> None:
        left_for_pyre = np.empty_like(actions)
        meet_all(self.states, self.own, self.scratch, rows, actions, left_for_pyre)
        super().act(rows, left_for_pyre)

    def spread(self, rows: Rows, damage: NDArray[np.float64]) -> None:
        super().spread(rows, damage)
        move_people_all(self.states, self.own, self.scratch, rows, damage)

    def step(self, rows: Rows, actions: Actions) -> Facts:
        rows = self._checked(rows)
        facts = np.zeros(len(rows), p.CROWD_FACTS)
        facts["followers_before"] = self._count(rows, p.FOLLOWING)
        facts[list(FACTS.names or ())] = super().step(rows, actions)
        facts["followers"], facts["led_out"] = self._count(rows, p.FOLLOWING), self._count(rows, p.LED_OUT)
        return facts

    def _count(self, rows: Rows, status: int) -> NDArray[np.int64]:
        return (self.own["status"][rows] == status).sum(axis=1)

    def grades(self, rows: Rows) -> NDArray[np.float64]:
        rows = self._checked(rows)
        return self._count(rows, p.LED_OUT) / self.own["civilians"][rows]

    def _options(self, rows: Rows) -> Options:
        return options(self.states, self.own, self.scratch, self._checked(rows))

    def _people(self, rows: Rows) -> list[tuple[Person, ...]]:
        return people_in_sight(self.states, self.own, self._checked(rows))

    def _feedback(self, rows: Rows) -> list[str]:
        columns = (self.own[name][rows].tolist() for name in ("action", "result", "shoved"))
        return list(map(words.feedback, *columns, self._count(rows, p.LED_OUT).tolist()))

    def _senses(self, rows: Rows, memory: Memory) -> SenseArrays:
        """To Pyre's sentences, a person in the way is an obstacle."""
        senses, blocked = super()._senses(rows, memory), self._options(rows).blocked
        senses.sensed["beside"][blocked] = OBSTACLE
        for index, direction in np.argwhere(blocked).tolist():
            senses.choices[index] = tuple(kept for kept in senses.choices[index] if kept.action != MOVE + direction)
        return senses

    def remarks(self, rows: Rows, style: Style, memory: Memory) -> list[str]:
        blocked, can_call = self._options(rows)
        can_call &= self.endings[rows] == 0
        columns = self._feedback(rows), self._people(rows), blocked.tolist(), can_call.tolist()
        return [
            f"{happened} {words.surroundings(people, tuple(ways), can, style)}".strip()
            for happened, people, ways, can in zip(*columns, strict=True)
        ]

    def views(self, rows: Rows, style: Style, memory: Memory, labelled: bool = False) -> list[View]:
        views = super().views(rows, style, memory, labelled)
        label = f"{words.CALL_CHOICE.label} = " if labelled else ""
        offer = f"; {label}{words.CALL_TEXT}" if style == "narrative" else ""
        for index in np.flatnonzero(self._options(rows).can_call & (self.endings[self._checked(rows)] == 0)).tolist():
            views[index] = View(views[index].text + offer, (*views[index].choices, words.CALL_CHOICE))
        return views

    def encode(self, encoding: str, rows: Rows) -> Encoded:
        out = super().encode(encoding, rows)
        add_people(out, self._people(rows), self._options(rows))
        return out

    def scripted(self, policy: str, rows: Rows) -> Actions:
        rows = self._checked(rows)
        if policy == "random":
            actions = np.empty(len(rows), np.int64)
            random_all(self.states, self.own, self.scratch, rows, actions)
            return actions
        actions = super().scripted(policy, rows)
        if policy in ("explorer", "oracle"):
            detour_all(self.states, self.own, self.scratch, rows, policy == "oracle", actions)
        return actions

    def observation(self, row: int) -> dict[str, Any]:
        fields, rows = super().observation(row), np.array([row])
        fields["last_action_feedback"] = f"{fields['last_action_feedback']} {self._feedback(rows)[0]}".strip()
        offered = () if fields["done"] else self.views(rows, "narrative", "none")[0].choices
        fields["available_actions_hint"] = [words.action_text(choice.action) for choice in offered]
        fields["visible_people"] = [
            {"status": p.STATUSES[status], "relative_pos": str(offset), "hurt": hurt}
            for status, offset, hurt in self._people(rows)[0]
        ]
        fields["map_state"]["people"] = [
            {"status": p.STATUSES[status], "x": x, "y": y, "health": health}
            for status, (x, y), health in self._everyone(row)
        ]
        return fields

    def _everyone(self, row: int) -> list[tuple[int, list[int], float]]:
        """The true status, place and health of each person."""
        crowd = self.own[row]
        columns = crowd["status"].tolist(), coordinates(self.states[row], crowd["at"]), crowd["health"].tolist()
        return [person for person in zip(*columns, strict=True) if person[0] != p.ABSENT]

    def picture(self, row: int) -> list[list[Tile]]:
        tiles, state = super().picture(row), self.states[row]
        [agent] = coordinates(state, state["at"])
        for status, (x, y), _ in self._everyone(row):
            if status in PEOPLE_TILES and [x, y] != agent:
                tiles[y][x] = PEOPLE_TILES[status]
        return tiles


class CrowdWorld(BuildingWorld):
    name = "crowd"
    episodes_type = CrowdEpisodes
    own_type = p.CROWD
    graded = True
    scripted_policies = POLICIES
    goal = "Escape the burning building, and lead out all the civilians you can."
    labels = (*choices.LABELS, words.CALL_CHOICE.label)
    label_guide = f"{choices.LABEL_GUIDE} Say call to gather people."
    call_guide = words.CALL_GUIDE
    encodings: Mapping[str, Encoding] = {ENCODING.name: ENCODING}
    tile_legend: Mapping[str, Tile] = {p.STATUSES[status]: tile for status, tile in PEOPLE_TILES.items()}

    def parse_action(self, text: str) -> int | None:
        return words.parse_action(text)

    def action_text(self, action: int) -> str:
        return words.action_text(int(action))
