# SmolLM2-135M-Instruct on the epidemic by GRPO, on a laptop's CPU: 900 updates of 16 decisions.
world: epidemic
curriculum:
  # Medium and hard almost never end in the success that opens a stage.
  kind: mix
  mix: {easy: 1, medium: 1, hard: 1}
evaluation:
  episodes: 30
  validate_every: 0
trainer:
  max_steps: 900
  # The prompt is run once for a group, so more answers cost almost nothing.
  num_generations: 32
  per_device_train_batch_size: 512
