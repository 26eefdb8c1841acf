format_version: 1
algorithm: sft
model: __DATA__/model
adapter:
dataset: __DATA__/datasets/sft
world: pyre
scenario: __DATA__/inputs/room.yaml
seed: 0
prompt:
  style: brief
  memory: map
  answers: choice
  reasoning: false
  max_tokens: 32
reward:
  weights: {}
  custom: {}
  format_penalty: 1.0
fork:
  continuation: policy
  horizon: 7
  discount: 0.5
  futures: 3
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
  episodes: 2
  difficulties:
  validate_every: 2
  validation_episodes: 2
guard:
  window: 10
  flat_share: 0.95
  unreadable_rise: 0.4
trainer:
  learning_rate: 0.01
  warmup_steps: 1
  gradient_checkpointing: false
  save_steps: 2
  save_total_limit: 2
  report_to: none
  num_train_epochs: 1
  per_device_train_batch_size: 4
  max_steps: 6
  bf16: false
lora:
  r: 2
  lora_alpha: 4
  target_modules: all-linear
  task_type: CAUSAL_LM
