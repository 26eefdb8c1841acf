# PPO on a world's first encoding and its own reward: 'pyre-rl train any-world-ppo --world NAME'.
algorithm: ppo
ppo:
  envs: 256
  reward_scale: 0.1
  final_learning_rate_share: 0.02
curriculum:
  kind: mix
evaluation:
  episodes: 300
  validate_every: 50
  validation_episodes: 100
trainer:
  max_steps: 100
  save_steps: 50
  batch_size: 1024
  n_epochs: 3
  learning_rate: 1.5e-3
  gae_lambda: 0.9
  ent_coef: 0.01
  policy_kwargs: {net_arch: [128, 64], activation_fn: relu}
