# SmolLM2 learns to write an action in call form, on a CPU. It shows the format being learnt, not the escape.
prompt:
  answers: free
  memory: none
  max_tokens: 14
curriculum:
  kind: mix
  mix: {easy: 1}
evaluation:
  episodes: 0
  validate_every: 0
trainer:
  max_steps: 40
  per_device_train_batch_size: 32
  learning_rate: 3e-4
  # A bonus on every token would pay for unreadable text.
  entropy_coef: 0
