# SmolLM2-135M-Instruct by GRPO with no teacher, on a laptop's CPU: 200 updates of 12 decisions.
score_actions: all
final_entropy_share: 0.45
reward:
  # Where the exit is unseen, progress toward it is luck, and new ground is the steady signal.
  weights: {exploration_bonus: 15, outcome: 0.5}
fork:
  continuation: stand-in
  horizon: 8
  discount: 0.7
  futures: 3
curriculum:
  # The run holds about 100 episodes, and the stages would use up most of them.
  kind: mix
  mix: {easy: 1, medium: 3, hard: 4}
evaluation:
  episodes: 30
  # The untrained model wanders, so its episodes are five times as long.
  untrained_episodes: 10
  validate_every: 0
  stand_in_every: 10
lora:
  # The layers below them need no backward pass.
  top_layers: 8
trainer:
  max_steps: 200
  optim: muon
  learning_rate: 4e-3
  adam_beta1: 0.8
  scale_rewards: group
  # Trained at 2 and evaluated at 1, so it explores while it learns and is decisive after.
  temperature: 2
  # With less, the policy settles on an order of directions before it has learnt to read.
  entropy_coef: 0.6
  # Enough for every label. The prompt is run once for a group, so more answers cost almost nothing.
  num_generations: 32
  per_device_train_batch_size: 384
