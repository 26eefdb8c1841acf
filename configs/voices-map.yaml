# The model that reads learns to use its map and to survive the fire too, with no teacher. Make its adapter first:
#   pyre-rl train voices
adapter: runs/voices
world: voices
prompt:
  style: lean
  memory: map
score_actions: all
final_entropy_share: 0.6
reward:
  # narrative-cpu says why. New ground pays less here, since the sentences tell which way is progress.
  weights: {exploration_bonus: 8, danger_penalty: 0.1, strategic_door_bonus: 0.2, outcome: 0.5}
fork:
  continuation: stand-in
  horizon: 6
  discount: 0.65
  futures: 3
curriculum:
  kind: mix
  mix: {medium: 1, hard: 5}
evaluation:
  episodes: 30
  untrained_episodes: 10
  validate_every: 0
trainer:
  max_steps: 300
  optim: muon
  learning_rate: 2e-3
  adam_beta1: 0.8
  scale_rewards: group
  temperature: 3
  entropy_coef: 0.7
  num_generations: 32
  per_device_train_batch_size: 512
