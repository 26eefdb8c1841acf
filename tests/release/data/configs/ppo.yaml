# A small network on what the agent has perceived, by PPO: about ten minutes of one CPU core.
algorithm: ppo
ppo:
  encoding: egocentric
  envs: 256
  reward_scale: 0.1
  final_learning_rate_share: 0.02
reward:
  # A step toward the exit earns what a step away costs, so pacing earns nothing.
  weights: {progress_reward: 0.6, safe_progress_bonus: 0, danger_penalty: 0.2, near_miss_bonus: 0}
curriculum:
  kind: mix
  mix: {easy: 1, medium: 1, hard: 14}
evaluation:
  episodes: 1000
  validate_every: 100
  validation_episodes: 500
trainer:
  max_steps: 850
  save_steps: 100
  n_steps: 32
  batch_size: 1024
  n_epochs: 3
  learning_rate: 1.5e-3
  gamma: 0.98
  gae_lambda: 0.9
  ent_coef: 0.01
  policy_kwargs: {net_arch: [128, 64], activation_fn: relu}
