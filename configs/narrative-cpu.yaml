# SmolLM2-135M-Instruct learns from the narrative's sentences, with no teacher, on a CPU.
prompt:
  style: lean
score_actions: all
reward:
  # Where the exit is unseen, progress toward it is luck, and new ground is the steady signal.
  weights: {exploration_bonus: 15, outcome: 0.5}
fork:
  continuation: stand-in
  horizon: 12
  discount: 0.8
  futures: 2
curriculum:
  kind: mix
  mix: {medium: 2, hard: 3}
evaluation:
  episodes: 30
  untrained_episodes: 10
  validate_every: 0
lora:
  top_layers: 8
trainer:
  max_steps: 400
  learning_rate: 7e-4
  scale_rewards: group
  # Trained warm and evaluated at 1, so it explores while it learns and is decisive after.
  temperature: 3
  entropy_coef: 0.3
  num_generations: 24
  per_device_train_batch_size: 384
