# SmolLM2-135M-Instruct learns the forest fire from its sentences, with no teacher, on a CPU.
world: wildfire
prompt:
  style: lean
score_actions: all
final_entropy_share: 0.6
fork:
  continuation: stand-in
  # A fire is mostly won or lost within six steps, and what follows adds only noise.
  horizon: 4
  discount: 0.8
  # One lucky ignition outweighs the choice of side, so many futures are needed to tell the sides apart.
  futures: 8
curriculum:
  kind: mix
  mix: {easy: 1, medium: 3, hard: 1}
evaluation:
  episodes: 30
  validate_every: 0
  stand_in_every: 10
# The rest is as in narrative-cpu.
lora:
  top_layers: 8
trainer:
  max_steps: 200
  optim: muon
  learning_rate: 3.5e-3
  adam_beta1: 0.8
  scale_rewards: group
  temperature: 3
  entropy_coef: 0.7
  num_generations: 16
  per_device_train_batch_size: 192
