format_version: 1
algorithm: ppo
world: pyre
scenario:
seed: 0
reward:
  weights:
    progress_reward: 0.6
  custom: {}
  format_penalty: 1.0
curriculum:
  kind: patience
  stages:
  - extreme
  - hard
  mix:
  window: 1
  gate: 0.0
  patience: 1
  replay: 0.25
  floor: 0.05
  rounds: 1
evaluation:
  episodes: 2
  difficulties:
  - extreme
  validate_every: 2
  validation_episodes: 2
ppo:
  encoding:
  shaping: false
  envs: 4
  trunk:
  - 4
  reward_scale: 0.1
  final_learning_rate_share: 0.5
  max_episodes: 0
trainer:
  save_steps: 2
  save_total_limit: 2
  report_to: none
  max_steps: 4
  n_steps: 24
  batch_size: 48
  n_epochs: 2
  gamma: 0.97
  learning_rate: 0.01
  ent_coef: 0.01
  policy_kwargs:
    net_arch:
    - 8
