"""The commands that made the data, which the tests run again. Paths are relative to a copy of `data/`."""

from itertools import product

PLACEHOLDER = "__DATA__"
"""Stands in the stored files for the folder that they were made in."""

FLOAT32 = "--precision float32"
MIX = "wildfire+rescue+flood+epidemic"

RUNS = ("grpo", "sft", "ppo")
"""Kept whole, with checkpoints after updates 2 and 4. Each name here and below is that of a config in `inputs/`."""

ADAPTERS = {
    "brief-choice": "prompt={style: brief, memory: routes}",
    "narrative-choice": "prompt={style: narrative, memory: trail}",
    "brief-free": "prompt={style: brief, memory: none, answers: free, max_tokens: 3}",
    "narrative-free": "prompt={style: narrative, memory: map, answers: free, max_tokens: 3}",
    "brief-reasoning": "prompt={style: brief, memory: map, answers: free, reasoning: true, max_tokens: 4}",
    "narrative-reasoning": "prompt={style: narrative, memory: none, answers: free, reasoning: true, max_tokens: 4}",
}

_FREE = "prompt={answers: free, max_tokens: 3}"
TRAININGS = {
    **{name: [f"inputs/{name}.yaml"] for name in RUNS},
    **{
        name: ["inputs/short.yaml", "--set", *settings]
        for name, settings in {
            "choice": ["seed=0"],
            "free": [_FREE, "reward.format_penalty=0.5", "trainer.temperature=0.8"],
            "scale-by-group": ["trainer.scale_rewards=group"],
            "scale-by-batch": ["trainer.scale_rewards=batch"],
            "normalize-then-sum": ["trainer.multi_objective_aggregation=normalize_then_sum"],
            "beta": ["trainer.beta=0.5"],
            "iterations": ["trainer={num_iterations: 2, gradient_accumulation_steps: 2, max_steps: 4}"],
            "rounds": [
                "world=flood+epidemic",
                "curriculum={kind: adaptive, rounds: 4, mix: {flood-easy: 1, epidemic-easy: 1, epidemic-hard: 1}}",
                "trainer={num_generations: 2, per_device_train_batch_size: 12, max_steps: 8}",
                "fork.horizon=3",
            ],
            "policy-continuation": ["fork={continuation: policy, horizon: 3, futures: 2}"],
        }.items()
    },
    "from-adapter": ["inputs/from-adapter.yaml"],
    "aliases": ["inputs/aliases.yaml"],
    "ppo-aliases": ["inputs/ppo-aliases.yaml"],
}
"""The arguments of `pyre-rl train`."""

_ROOM = "--scenario inputs/room.yaml --episodes 6"
DATASETS = {
    "steps": "--policy explorer --difficulty easy,hard --episodes 3",
    "steps-flood": "--policy random --world flood --difficulty easy --episodes 5 --answers free --style narrative",
    "sft": "--policy explorer --format sft --successful-only --difficulty easy --episodes 6",
    "preference": f"--policy explorer --format preference {_ROOM} --min-margin 0.1 --answers free --horizon 4",
    "groups": f"--policy explorer --format groups {_ROOM} --discount 0.7 --futures 2",
    "groups-free": f"--policy adapters/brief-free --format groups {_ROOM} --group-size 4 {FLOAT32}",
    "groups-of-run": f"--policy runs/grpo --format groups {_ROOM} --group-size 4 {FLOAT32}",
}
"""The arguments of `pyre-rl rollout`. Each has two parts."""

_TWO = f"--scenario inputs/room.yaml --episodes 2 {FLOAT32}"
EVALUATIONS = {
    **{name: f"--policy runs/{name} {_TWO}" for name in RUNS},
    **{name: f"--policy adapters/{name} {_TWO}" for name in ADAPTERS},
    "best-adapter": f"--policy runs/grpo/best_adapter {_TWO} --validation --temperature 0.5",
    "best-policy": f"--policy runs/ppo/best_policy {_TWO} --seed 3",
    "explorer": "--policy explorer --difficulty easy,hard --episodes 1",
    "flood-choice": f"--policy adapters/brief-choice --world flood --difficulty easy --episodes 1 {FLOAT32}",
    "mix-free": "--policy adapters/brief-free --world flood+epidemic --difficulty flood-easy,epidemic-easy "
    f"--episodes 1 {FLOAT32}",
}
"""The arguments of `pyre-rl eval`."""

COMPARISONS = {
    "pyre": f"explorer oracle runs/grpo runs/sft runs/ppo adapters/brief-free {_TWO}",
    "epidemic": "explorer random --world epidemic --difficulty easy --episodes 6",
}
"""The arguments of `pyre-rl compare`."""

PROMPT_PLAYERS = {
    "pyre": "--policy explorer --difficulty easy,medium,hard,extreme",
    "wildfire": "--policy explorer",
    "rescue": "--policy explorer",
    "flood": "--policy explorer",
    "epidemic": "--policy random",
    MIX: "--policy random --difficulty wildfire-easy,rescue-easy,flood-medium,epidemic-hard",
}
PROMPT_SETTINGS = [
    f"--style {style} --memory {memory} --answers {answers}"
    for style, memory, answers in product(
        ("brief", "narrative"), ("none", "trail", "map", "routes"), ("choice", "free", "free --reasoning")
    )
]


def shrinking(config):
    """The `--set` that makes one quick update of a shipped config, given as its text."""
    common = ["trainer.max_steps=1", "evaluation.episodes=0", "evaluation.validate_every=0"]
    if "algorithm: ppo" in config:
        return [*common, "ppo.envs=2", "trainer={n_steps: 4, batch_size: 8}", *["ppo.trunk=[4]"] * ("trunk" in config)]
    common += ["model=model", "trainer.bf16=false", "trainer.per_device_train_batch_size=2"]
    if "algorithm: sft" in config:
        return [*common, "dataset=datasets/sft"]
    return [*common, "trainer={num_generations: 2, use_vllm: false}", *["prompt.max_tokens=2"] * ("free" in config)]
