# SmolLM2-135M-Instruct learns the rescue from its sentences, with no teacher, on a CPU.
world: rescue
prompt:
  style: lean
score_actions: all
final_entropy_share: 0.6
reward:
  # At full weight the last few steps of an episode would drown out every decision before them.
  weights: {all_saved_bonus: 0.1, abandonment_penalty: 0.2, fire_penalty: 0.3}
fork:
  continuation: stand-in
  horizon: 12
  discount: 0.8
  futures: 6
curriculum:
  kind: mix
  mix: {easy: 2, medium: 2, hard: 1}
evaluation:
  episodes: 30
  untrained_episodes: 10
  validate_every: 0
  stand_in_every: 10
# The rest is as in narrative-cpu.
lora:
  top_layers: 8
trainer:
  max_steps: 400
  optim: muon
  learning_rate: 3.5e-3
  adam_beta1: 0.8
  scale_rewards: group
  temperature: 3
  entropy_coef: 0.7
  num_generations: 16
  per_device_train_batch_size: 192
