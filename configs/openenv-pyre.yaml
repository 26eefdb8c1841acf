# Pyre through `pyre-rl serve`, as if it were anyone's OpenEnv server: no forks, scripts or prompts of ours.
world: openenv:http://localhost:8000
environment:
  reset: {difficulty: easy}
  max_steps: 30
  observation_field: narrative
  actions:
    north: {action: move, direction: north}
    south: {action: move, direction: south}
    east: {action: move, direction: east}
    west: {action: move, direction: west}
prompt:
  answers: choice
  # The narrative tells of the last move itself.
  history: 0
grouping: gigpo
evaluation:
  episodes: 50
  validate_every: 0
lora:
  top_layers: 8
trainer:
  max_steps: 20
  learning_rate: 1e-3
  scale_rewards: group
  num_generations: 4
  per_device_train_batch_size: 8
