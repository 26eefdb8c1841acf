# The settings of narrative-cpu, which explains them, in the world crowd.
world: crowd
prompt:
  style: lean
score_actions: all
final_entropy_share: 0.6
reward:
  weights:
    exploration_bonus: 15
    danger_penalty: 0.1
    strategic_door_bonus: 0.2
    outcome: 0.5
fork:
  continuation: stand-in
  horizon: 8
  discount: 0.7
  futures: 3
curriculum:
  kind: mix
  mix: {easy: 1, medium: 3, hard: 4}
evaluation:
  episodes: 30
  untrained_episodes: 10
  validate_every: 0
  stand_in_every: 10
lora:
  top_layers: 8
trainer:
  max_steps: 500
  optim: muon
  learning_rate: 3.5e-3
  adam_beta1: 0.8
  scale_rewards: group
  temperature: 3
  entropy_coef: 0.7
  num_generations: 32
  per_device_train_batch_size: 384
