import numpy as np

from pyre_sim.kit import ArrayWorld, Ending, Tile, draws, read_call

VERBS = ("wait", "pump", "mend")
BURST_CHANCE = {"easy": 0.1, "medium": 0.2, "hard": 0.3}
DROWNED, STEPS = 6, 12
TILES = {"air": Tile("  ", "#000000", "#202020"), "water": Tile("~~", "#ffffff", "#005fd7")}


def deep_water(facts):
    return -0.2 * facts["depth"]


class Cellar(ArrayWorld):
    name, goal = "cellar", "Keep the cellar from flooding."
    labels, label_guide, choice_cue = VERBS, "Wait, pump or mend.", "I"
    call_guide, call_example = "The actions are wait(), pump() and mend().", "pump()"
    idle_action, action_limit = 0, len(VERBS)
    rubrics = (deep_water,)
    perceived = (("depth", np.int8), ("leaking", bool))
    hidden = (("burst_chance", float),)
    tile_legend = TILES

    def start(self, states, difficulty):
        states["depth"], states["leaking"] = 3, True
        states["burst_chance"] = BURST_CHANCE[difficulty] * (0.5 + draws(states))

    def advance(self, states, actions):
        states["leaking"] &= actions != VERBS.index("mend")
        pumped = actions == VERBS.index("pump")
        states["depth"] = np.maximum(0, states["depth"] + 2 * states["leaking"] - pumped)
        states["leaking"] |= draws(states) < states["burst_chance"]
        states["ending"][states["steps"] == STEPS] = Ending.TIMEOUT
        states["ending"][states["depth"] == 0] = Ending.SUCCESS
        states["ending"][states["depth"] >= DROWNED] = Ending.DEATH
        return {"depth": states["depth"]}

    def offers(self, percepts):
        return range(len(VERBS)), True

    def describe(self, percept, style, memory, labelled):
        return f"Water: {percept['depth']} of {DROWNED}. The pipe {'leaks' if percept['leaking'] else 'holds'}."

    def explore(self, percepts, luck):
        return np.where(percepts["leaking"], VERBS.index("mend"), VERBS.index("pump"))

    def draw(self, state):
        air, water = self.tile_legend.values()
        return [[water if height < state["depth"] else air] * 4 for height in reversed(range(DROWNED))]

    def parse_action(self, text):
        call = read_call(text, dict.fromkeys(VERBS, ()))
        return None if call is None else VERBS.index(call.verb)

    def action_text(self, action):
        return f"{VERBS[action]}()"
