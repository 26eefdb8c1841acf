format_version: 1
algorithm: grpo
model: __DATA__/model
adapter:
dataset:
world: pyre
scenario: __DATA__/inputs/room.yaml
seed: 3
prompt:
  style: brief
  memory: map
  answers: choice
  reasoning: false
  max_tokens: 32
reward:
  weights:
    restless: 2.0
    progress_reward: 3.0
    outcome: 0.5
  custom:
    restless: __DATA__/inputs/rubrics.py:restless
  format_penalty: 1.0
fork:
  continuation: explorer
  horizon: 5
  discount: 0.6
  futures: 2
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
  max_steps: 4
  num_generations: 4
  per_device_train_batch_size: 16
  scale_rewards: none
  entropy_coef: 0.05
  disable_dropout: true
  bf16: false
lora:
  r: 2
  lora_alpha: 4
  target_modules: all-linear
  task_type: CAUSAL_LM
