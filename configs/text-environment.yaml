# SmolLM2-135M-Instruct in a text environment from elsewhere: name one with --world. 100 updates of 32 whole episodes.
evaluation:
  episodes: 100
  validate_every: 0
trainer:
  max_steps: 100
  learning_rate: 5e-4
  scale_rewards: group
  # Four starts, played eight times each.
  num_generations: 8
  per_device_train_batch_size: 32
