# SmolLM2-135M-Instruct by GRPO in the rescue gridworld, on a laptop's CPU: 600 updates of 16 decisions.
world: rescue
reward:
  # At full weight the last few steps of an episode would drown out every decision before them.
  weights: {all_saved_bonus: 0.1, abandonment_penalty: 0.2, fire_penalty: 0.3}
fork:
  # On hard the way out can take more than 20 steps, and a fork that stops short of it scores every move alike.
  horizon: 30
  # People wander, so one future would credit a move with its luck.
  futures: 4
curriculum:
  # The run holds about 300 episodes, too few for stages.
  kind: mix
  mix: {easy: 2, medium: 2, hard: 1}
evaluation:
  episodes: 30
  validate_every: 0
trainer:
  max_steps: 600
  # The prompt is run once for a group, so more answers cost almost nothing.
  num_generations: 32
  per_device_train_batch_size: 512
  # A wasted step costs about 1.5 here. At 0.05 a policy can stop trying one of the turns before it has read the brief.
  entropy_coef: 0.2
