# Pyre's published PPO run: its encoder, network, settings, shaping and stages. The inputs are privileged.
algorithm: ppo
ppo:
  encoding: published
  shaping: true
  # The published run updates every 8 episodes. MaskablePPO counts steps, so: 8 episodes, 96 steps of each.
  envs: 8
  trunk: [512, 256, 128]
  final_learning_rate_share: 0.1
  max_episodes: 600
reward:
  weights: {outcome: 0}
curriculum:
  stages: [easy, medium, hard]
  gate: 0.7
  patience: 20
  mix: {easy: 0.2, medium: 0.4, hard: 0.4}
evaluation:
  episodes: 300
  validate_every: 0
trainer:
  # Enough for 600 episodes of the greatest length, so it is the episodes that end the run.
  max_steps: 160
  n_steps: 96
  batch_size: 256
  n_epochs: 6
  learning_rate: 3e-4
  gamma: 0.99
  gae_lambda: 0.95
  clip_range: 0.2
  ent_coef: 0.05
  vf_coef: 0.5
  max_grad_norm: 0.5
  policy_kwargs: {net_arch: []}
