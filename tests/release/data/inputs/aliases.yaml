# TRL's names for our settings, other letter cases, an empty section, and a fixed option at its one value.
format_version: 1
Model: ../model
World: Pyre
guard:
Prompt: {Answers: FREE}
curriculum: {kind: mix, mix: {Easy: 1}}
evaluation: {episodes: 0, validate_every: 0}
Trainer:
  seed: 11
  max_completion_length: 2
  scale_rewards: true
  loss_type: DR_GRPO
  logging_steps: 1
  max_steps: 2
  num_generations: 4
  per_device_train_batch_size: 8
  generation_batch_size: 16
  Learning_Rate: 1e-2
  warmup_steps: 0
  bf16: false
lora: {r: 2, target_modules: [q_proj, v_proj]}
