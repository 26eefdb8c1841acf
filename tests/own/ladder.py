"""A user's file, with a world and rewards of both kinds."""

from pyre_rl import Ending, SimpleWorld


class Ladder(SimpleWorld):
    """The way out is the one that the view names, three times running. The other way is death."""

    actions = ("north", "south")
    goal = "Get out."
    max_steps = 6

    def reset(self):
        self.climbed = []
        self.way = self.random.choice(self.actions)

    def view(self):
        return f"Exit {self.way}"

    def step(self, action):
        if action != self.way:
            return -1, Ending.DEATH
        self.climbed.append(action)
        self.way = self.random.choice(self.actions)
        return 0.5, Ending.SUCCESS if len(self.climbed) == 3 else None


def letters(completions, **kwargs):
    return [len(text) for text in completions]


def only_moves(prompts, completions, actions, **kwargs):
    return [1.0 if action and action.startswith("move") else None for action in actions]


def smoke(facts):
    return -facts["smoke"] - 0.25 * facts["tried_move"]
