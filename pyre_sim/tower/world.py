"""The burning tower behind the world interface."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pyre_sim.building.step import burn_all
from pyre_sim.building.world import BuildingEpisodes, BuildingWorld
from pyre_sim.limits import check_batch
from pyre_sim.pyre.sense_arrays import MAP, MEMORIES, recalled_array
from pyre_sim.pyre.start import start_all
from pyre_sim.pyre.state import DIRECTIONS, FAR, State, state_type
from pyre_sim.pyre.step import change_futures
from pyre_sim.records import copies, overwrite
from pyre_sim.tower.difficulty import DESIGNS, LEVELS
from pyre_sim.tower.encoding import ENCODING, FEATURES_AT, tower_features
from pyre_sim.tower.hazard import list_burning_floors, rise_all
from pyre_sim.tower.memory import NOTICED, notice_all
from pyre_sim.tower.paths import report_all, true_walks_all
from pyre_sim.tower.picture import LEGEND, picture
from pyre_sim.tower.scripted import POLICIES, explorer_walks, follow_all
from pyre_sim.tower.start import stack_all
from pyre_sim.tower.state import MOST_FLOORS, OTHER_FLOORS, SIDE, TOWER, TOWER_FACTS
from pyre_sim.tower.text import notices, on_floor, remark
from pyre_sim.tower.travel import travel_all
from pyre_sim.world import SEED_LIMIT, Actions, Encoded, Encoding, Facts, Memory, Rows, Style, Tile, View


def _slots(rows: Rows, count: int = OTHER_FLOORS) -> Rows:
    """The first `count` rows of `others` for each episode."""
    return (rows[:, None] * OTHER_FLOORS + np.arange(count)).ravel()


def _words(records: NDArray[Any]) -> NDArray[np.uint64]:
    return records.view(np.uint64).reshape(len(records), records.itemsize // 8)


class TowerEpisodes(BuildingEpisodes):
    def __init__(self, world: BuildingWorld, states: NDArray[Any], own: NDArray[Any]) -> None:
        super().__init__(world, states, own)
        self.others = np.zeros(len(states) * OTHER_FLOORS, states.dtype)

    @property
    def _records(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
        return self.states, self.others, self.own, self.scratch

    def floors(self, row: int) -> list[State]:
        """Pyre's record of each floor, from the ground up."""
        first, tower = row * OTHER_FLOORS, self.own[row]
        floors = list(self.others[first : first + tower["floor_count"] - 1])
        floors.insert(tower["floor"], self.states[row])
        return floors

    def start(self, rows: Rows, difficulty: str) -> None:
        level, design = self._world.levels[difficulty], DESIGNS[difficulty]
        lower = _slots(rows, design.floors - 1)
        # No episode has a seed this high, so no two floors anywhere are drawn from the same numbers.
        self.others["seed"][lower] = (self.seeds[rows, None] + SEED_LIMIT * np.arange(1, design.floors)).ravel()
        for records, places in ((self.states, rows), (self.others, lower)):
            records["width"][places] = records["height"][places] = SIDE
            start_all(records, self.scratch, places, level._replace(fires=(0, 0)), self._world.layouts)
        stack_all(*self._records, rows, level.fires, design)

    def act(self, rows: Rows, actions: Actions) -> None:
        super().act(rows, actions)
        travel_all(*self._records, rows, _words(self.states), _words(self.others))

    def spread(self, rows: Rows, damage: NDArray[np.float64]) -> None:
        super().spread(rows, damage)
        listed = np.empty(len(rows) * OTHER_FLOORS, np.int64)
        count = list_burning_floors(self.states, self.others, self.own, rows, listed)
        burn_all(self.others, self.scratch, listed[:count], np.empty(count))
        rise_all(self.states, self.others, self.own, rows, damage)

    def step(self, rows: Rows, actions: Actions) -> Facts:
        facts = super().step(rows, actions).view(TOWER_FACTS)
        report_all(*self._records, np.ascontiguousarray(rows, np.int64), facts)
        return facts

    @property
    def bytes_each(self) -> int:
        return super().bytes_each + OTHER_FLOORS * self.others.itemsize

    def fork(self, rows: Rows, futures: NDArray[np.int64] | None = None) -> Self:
        forks = super().fork(rows, futures)
        forks.others = copies(self.others, _slots(self._checked(rows)))
        if futures is not None:
            change_futures(forks.others, np.broadcast_to(futures, len(forks)).astype(np.int64).repeat(OTHER_FLOORS))
        return forks

    def put(self, rows: Rows, others: Self) -> None:
        super().put(rows, others)
        overwrite(self.others, _slots(self._checked(rows)), others.others)

    def noticed(self, rows: Rows) -> NDArray[Any]:
        noticed = np.zeros(len(rows), NOTICED)
        notice_all(self.states, self.own, self.scratch, self._checked(rows), noticed)
        return noticed

    def remarks(self, rows: Rows, style: Style, memory: Memory) -> list[str]:
        told = notices(self.noticed(rows))
        if MEMORIES.index(memory) < MAP:
            return [remark(notice.without_memory(), style, False) for notice in told]
        recalled = recalled_array(self.states, self.scratch, rows, "map")
        cornered = np.minimum(recalled["to_exit"], recalled["to_unseen"]).min(axis=1) == FAR
        return [remark(notice, style, stuck) for notice, stuck in zip(told, cornered.tolist(), strict=True)]

    def views(self, rows: Rows, style: Style, memory: Memory, labelled: bool = False) -> list[View]:
        views, rows = super().views(rows, style, memory, labelled), self._checked(rows)
        floors, came_by = self.own["floor"][rows].tolist(), self.own["came_by"][rows].tolist()
        return [
            View(on_floor(text, floor, way), choices)
            for (text, choices), floor, way in zip(views, floors, came_by, strict=True)
        ]

    def encode(self, encoding: str, rows: Rows) -> Encoded:
        encoded = super().encode(encoding, rows)
        encoded.observations[:, FEATURES_AT:] = tower_features(self.noticed(rows))
        return encoded

    def _true_walks(self, rows: Rows) -> NDArray[np.int16]:
        walks = np.empty((len(rows), len(DIRECTIONS)), np.int16)
        true_walks_all(*self._records, rows, walks)
        return walks

    def scripted(self, policy: str, rows: Rows) -> Actions:
        rows = self._checked(rows)
        if policy == "explorer":
            walks = explorer_walks(self.noticed(rows), recalled_array(self.states, self.scratch, rows, "map"))
        elif policy == "oracle":
            walks = self._true_walks(rows)
        else:
            return super().scripted(policy, rows)
        actions = np.empty(len(rows), np.int64)
        follow_all(self.states, rows, walks, actions)
        return actions

    def observation(self, row: int) -> dict[str, Any]:
        """`map_state` is that of the agent's floor."""
        fields, floor = super().observation(row), int(self.own["floor"][row])
        [walks] = self._true_walks(np.array([row]))
        out, has_route = fields["agent_evacuated"], walks.min() < FAR
        fields["metadata"] |= {
            "floor_count": int(self.own["floor_count"][row]),
            "lift_broken": bool(self.own["lift_broken"][row]),
            "nearest_exit_distance": 0 if out else int(walks.min()) if has_route else None,
            "nearest_exit_direction": DIRECTIONS[walks.argmin()] if has_route and not out else None,
        }
        for thing in fields["visible_objects"]:
            thing |= {name: on_floor(thing[name], floor, 0) for name in ("id", "type")}
        return fields | {
            "floor": floor,
            "blocked_exit_ids": [on_floor(name, floor, 0) for name in fields["blocked_exit_ids"]],
            "last_action_feedback": on_floor(fields["last_action_feedback"], floor, 0),
        }

    def picture(self, row: int) -> list[list[Tile]]:
        return picture(self.floors(row), self.own[row])


class TowerWorld(BuildingWorld):
    name = "tower"
    episodes_type = TowerEpisodes
    own_type = TOWER
    levels = LEVELS
    scripted_policies = POLICIES
    encodings: Mapping[str, Encoding] = {ENCODING.name: ENCODING}
    tile_legend = LEGEND
    goal = "Escape the burning building. Its exits are on the ground floor. The lift is quick, but it can stall."

    def reset(self, seeds: Sequence[int] | NDArray[np.int64], difficulty: str | Sequence[str]) -> BuildingEpisodes:
        check_batch(len(seeds), MOST_FLOORS * state_type(self.capacity).itemsize + TOWER.itemsize)
        return super().reset(seeds, difficulty)
