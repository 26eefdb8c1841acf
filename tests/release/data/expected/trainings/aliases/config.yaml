format_version: 1
algorithm: grpo
model: __DATA__/model
adapter:
dataset:
world: pyre
scenario:
seed: 11
prompt:
  style: brief
  memory: map
  answers: free
  reasoning: false
  max_tokens: 2
reward:
  weights: {}
  custom: {}
  format_penalty: 1.0
fork:
  continuation: explorer
  horizon: 20
  discount: 0.9
  futures: 1
curriculum:
  kind: mix
  stages:
  mix:
    Easy: 1.0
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
guard:
  window: 10
  flat_share: 0.95
  unreadable_rise: 0.4
trainer:
  learning_rate: 0.01
  warmup_steps: 0
  gradient_checkpointing: false
  save_steps: 25
  save_total_limit: 2
  report_to: none
  max_steps: 2
  num_generations: 4
  per_device_train_batch_size: 8
  scale_rewards: true
  entropy_coef: 0.05
  disable_dropout: true
  loss_type: DR_GRPO
  logging_steps: 1
  generation_batch_size: 16
  bf16: false
lora:
  r: 2
  lora_alpha: 32
  target_modules:
  - q_proj
  - v_proj
  task_type: CAUSAL_LM
