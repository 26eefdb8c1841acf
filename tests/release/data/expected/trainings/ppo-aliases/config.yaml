format_version: 1
algorithm: ppo
world: flood
scenario:
seed: 5
reward:
  weights: {}
  custom: {}
  format_penalty: 1.0
curriculum:
  kind: patience
  stages:
  mix:
  window: 30
  gate: 0.65
  patience: 15
  replay: 0.25
  floor: 0.05
  rounds: 1
evaluation:
  episodes: 0
  difficulties:
  validate_every: 0
  validation_episodes: 20
ppo:
  encoding:
  shaping: false
  envs: 2
  trunk: []
  reward_scale: 1.0
  final_learning_rate_share: 1.0
  max_episodes: 0
trainer:
  save_steps: 25
  save_total_limit: 2
  report_to: none
  max_steps: 2
  n_steps: 8
  batch_size: 8
  n_epochs: 4
  gamma: 0.97
  learning_rate: 0.01
  policy_kwargs:
    net_arch:
      pi:
      - 4
      vf:
      - 4
    activation_fn: relu
