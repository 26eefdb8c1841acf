# SmolLM2 learns to write an action in call form, on a CPU. It shows the format being learnt, not the escape.
prompt:
  answers: free
  memory: none
  max_tokens: 10
curriculum:
  kind: mix
  mix: {easy: 1}
evaluation:
  episodes: 0
  validate_every: 0
trainer:
  max_steps: 20
  # Readable answers are rare at first, so the groups are large.
  num_generations: 16
  per_device_train_batch_size: 32
  learning_rate: 3e-4
  warmup_steps: 0
  # A bonus on every token would pay for unreadable text.
  entropy_coef: 0
