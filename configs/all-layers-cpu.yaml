# SmolLM2-135M-Instruct with an adapter on every layer: 200 updates of 16 decisions.
reward:
  # Where the exit is unseen, progress toward it is luck, and new ground is the steady signal.
  weights: {exploration_bonus: 3}
fork:
  # At 0.9, waiting outscores a young policy's average move, and a short run can settle there.
  discount: 0.8
  futures: 4
curriculum:
  # The run holds under 200 episodes, and the stages would use up most of them.
  kind: mix
  mix: {easy: 1, medium: 3, hard: 2}
evaluation:
  episodes: 30
  validate_every: 0
trainer:
  # The prompt is run once for a group, so more answers cost almost nothing.
  num_generations: 32
  per_device_train_batch_size: 512
