"""A world, a reward on the text and a system prompt of your own, trained and evaluated."""

import pyre_rl


class Corridor(pyre_rl.SimpleWorld):
    actions, max_steps = ("left", "right"), 1

    def reset(self):
        self.exit = self.random.choice(self.actions)

    def view(self):
        return f"The corridor is on fire. An exit sign points {self.exit}."

    def step(self, action):
        return 0.0, pyre_rl.Ending.SUCCESS if action == self.exit else pyre_rl.Ending.DEATH


def brevity(completions, **kwargs):
    return [-len(text) / 50 for text in completions]


if __name__ == "__main__":
    prompt = {"answers": "free", "max_tokens": 6, "system": "Flee the fire. Answer in one word."}
    config = {"prompt": prompt, "trainer": {"max_steps": 30, "entropy_coef": 0}}
    run = pyre_rl.train(config, out="runs/corridor", world=Corridor, rewards=[brevity])
    print(pyre_rl.evaluate(Corridor, run, episodes=200)["success_rate"])
