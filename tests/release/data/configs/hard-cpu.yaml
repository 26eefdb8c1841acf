# SmolLM2-135M-Instruct by GRPO alone, for the generated buildings: 200 updates of 16 decisions.
prompt:
  memory: routes
reward:
  weights: {exploration_bonus: 3}
fork:
  discount: 0.85
  futures: 8
curriculum:
  kind: adaptive
  mix: {easy: 1, medium: 3, hard: 3}
  # Late in a run, three groups in four are flat.
  rounds: 3
evaluation:
  episodes: 30
  validate_every: 0
trainer:
  entropy_coef: 0.03
  num_generations: 32
  per_device_train_batch_size: 512
