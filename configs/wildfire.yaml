# SmolLM2-135M-Instruct on the forest fire, by GRPO on a laptop's CPU: 200 updates of 16 decisions.
world: wildfire
fork:
  horizon: 8
  futures: 8
curriculum:
  # The run is too short for stages.
  kind: mix
evaluation:
  episodes: 30
  validate_every: 0
trainer:
  # The prompt is run once for a group, so more answers cost almost nothing.
  num_generations: 32
  per_device_train_batch_size: 512
