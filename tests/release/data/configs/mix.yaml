# One adapter for four worlds, by GRPO on a laptop's CPU: 120 updates of 16 decisions.
world: wildfire+rescue+flood+epidemic
reward:
  # As in each world's own config.
  weights:
    rescue-all_saved_bonus: 0.1
    rescue-abandonment_penalty: 0.2
    rescue-fire_penalty: 0.3
    flood-rescue_reward: 0
    flood-food_reward: 0
    flood-medical_reward: 0
    flood-barrier_reward: 0
    flood-evacuation_reward: 0
    flood-flood_penalty: 0
    flood-injury_penalty: 0
    flood-idle_penalty: 0
fork:
  horizon: 30
  futures: 16
curriculum:
  kind: mix
  # These are shares of episodes, so a world of short episodes needs more to get its share of the decisions.
  mix:
    wildfire-easy: 3
    wildfire-medium: 3
    wildfire-hard: 2
    rescue-easy: 1.5
    rescue-medium: 0.5
    rescue-hard: 0.2
    flood-easy: 1
    flood-medium: 1
    flood-hard: 1
    epidemic-easy: 1
    epidemic-medium: 1
    epidemic-hard: 1
evaluation:
  episodes: 10
  validate_every: 0
trainer:
  max_steps: 120
  learning_rate: 3e-4
  num_generations: 32
  per_device_train_batch_size: 512
  # The untrained model says 'ahead' in the rescue once in fifty. With a quarter of the decisions and a temperature
  # of 1, it stops saying it before it has learnt when that pays.
  temperature: 2
  entropy_coef: 0.2
