# SmolLM2-135M-Instruct learns to read signs and remarks, with no teacher, on a CPU.
world: voices
prompt:
  style: lean
score_actions: all
final_entropy_share: 0.4
reward:
  # Those of narrative-cpu, which says why.
  weights: {exploration_bonus: 10, danger_penalty: 0.1, strategic_door_bonus: 0.2, outcome: 0.5}
fork:
  continuation: stand-in
  horizon: 6
  discount: 0.6
  futures: 3
curriculum:
  kind: mix
  mix: {medium: 1, hard: 5}
evaluation:
  episodes: 30
  untrained_episodes: 10
  validate_every: 0
  stand_in_every: 10
lora:
  # Twice narrative-cpu's, since a verdict must be tied to the right one of two directions.
  top_layers: 16
trainer:
  max_steps: 800
  optim: muon
  learning_rate: 2.5e-3
  adam_beta1: 0.8
  scale_rewards: group
  temperature: 3
  entropy_coef: 0.6
  num_generations: 32
  per_device_train_batch_size: 512
