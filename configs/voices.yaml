# SmolLM2-135M-Instruct learns to read signs and remarks, with no teacher, on a CPU. 'voices-map' goes on from it.
world: voices
prompt:
  style: lean
  # Given the map's distances, the model settles on those and hardly reads.
  memory: none
score_actions: all
reward:
  # What is left pays for a step toward the exit. The rest would be noise, in a single step.
  weights:
    danger_penalty: 0
    strategic_door_bonus: 0
    health_drain_penalty: 0
    self_survive_bonus: 0
    health_survival_bonus: 0
    time_bonus: 0
    self_death_penalty: 0
    near_miss_bonus: 0
    timeout_penalty: 0
    outcome: 0
fork:
  continuation: none
  horizon: 1
curriculum:
  kind: mix
  mix: {hard: 1}
  # A new building for each decision. Left to wander, the model hears the same few sentences again and again.
  restart_after: 1
evaluation:
  episodes: 30
  untrained_episodes: 10
  validate_every: 0
lora:
  top_layers: 20
trainer:
  max_steps: 400
  optim: muon
  learning_rate: 2e-3
  adam_beta1: 0.8
  temperature: 3
  entropy_coef: 0.15
  num_generations: 16
  per_device_train_batch_size: 512
