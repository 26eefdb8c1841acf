# A start for GRPO in a world that has no config of its own: 'pyre-rl train --world NAME'.
fork:
  futures: 4
curriculum:
  kind: mix
evaluation:
  episodes: 30
  validate_every: 0
trainer:
  num_generations: 32
  per_device_train_batch_size: 512
