# GiGPO in Pyre, with the quickstart's model, prompts and decisions. `--set grouping=episode` makes it textbook GRPO.
grouping: gigpo
max_decisions: 2400
reward:
  # Summed over an episode, the rubrics pay for pacing, so the outcome must outweigh them.
  weights: {outcome: 10}
curriculum:
  kind: mix
  mix: {easy: 1, medium: 3, hard: 4}
evaluation:
  episodes: 30
  untrained_episodes: 10
  validate_every: 0
lora:
  top_layers: 8
trainer:
  optim: muon
  learning_rate: 4e-3
  adam_beta1: 0.8
  lr_scheduler_type: constant
  warmup_steps: 0
  scale_rewards: group
  # One start, played four times: an episode is some 60 decisions, and more would leave only a few updates.
  num_generations: 4
  per_device_train_batch_size: 4
