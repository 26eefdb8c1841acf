# SmolLM2-135M-Instruct by GRPO alone, on a laptop's CPU.
fork:
  futures: 4
curriculum:
  kind: mix
  mix: {easy: 1, medium: 1, hard: 2}
evaluation:
  validate_every: 0
trainer:
  num_generations: 16
  per_device_train_batch_size: 256
