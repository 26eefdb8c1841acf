# SmolLM2-135M-Instruct learns the rescue from its sentences, with no teacher, on a CPU.
world: rescue
prompt:
  style: lean
score_actions: all
final_entropy_share: 0.6
reward:
  # At full weight the last few steps of an episode would drown out every decision before them.
  # Fire must still cost enough to pay for checking a door.
  weights: {all_saved_bonus: 0.1, abandonment_penalty: 0.2, fire_penalty: 1.5}
fork:
  continuation: stand-in
  # Hot doors and long routes are rare, and a quick fit forgets them.
  stand_in_fit: close
  # A fork that stops short of a far exit scores every move alike.
  horizon: 24
  discount: 0.92
  futures: 6
curriculum:
  kind: mix
  mix: {easy: 2, medium: 2, hard: 1}
evaluation:
  episodes: 30
  untrained_episodes: 10
  validate_every: 0
  stand_in_every: 10
lora:
  top_layers: 8
trainer:
  max_steps: 600
  optim: muon
  learning_rate: 3.5e-3
  adam_beta1: 0.8
  # Checking a door mostly costs a little and sometimes saves much. Dividing by each group's spread would hide that.
  scale_rewards: none
  temperature: 3
  entropy_coef: 0.4
  num_generations: 16
  per_device_train_batch_size: 192
