# SmolLM2-135M-Instruct by GRPO alone, on a laptop's CPU: 150 updates of 16 decisions.
reward:
  # Where the exit is unseen, progress toward it and the ending are luck, and new ground is the steady signal.
  weights: {exploration_bonus: 3, outcome: 0.5}
fork:
  # At 0.9, waiting outscores a young policy's average move, and a short run can settle there.
  discount: 0.8
  futures: 4
curriculum:
  # The run holds under 200 episodes, and the stages would use up most of them.
  kind: mix
  mix: {easy: 1, medium: 6, hard: 2}
evaluation:
  episodes: 30
  # The untrained model wanders, so its episodes are five times as long.
  untrained_episodes: 10
  validate_every: 0
lora:
  # The layers below them need no backward pass.
  top_layers: 8
trainer:
  max_steps: 150
  learning_rate: 7e-4
  # With less, the policy settles on an order of directions after a dozen episodes.
  entropy_coef: 0.1
  # The prompt is run once for a group, so more answers cost almost nothing.
  num_generations: 32
  per_device_train_batch_size: 512
