# SmolLM2-135M-Instruct on the forest fire, by GRPO on a laptop's CPU: 300 updates of 16 decisions.
world: wildfire
fork:
  # A fire is mostly won or lost within six steps, and what follows adds only noise.
  horizon: 6
  discount: 0.8
  # One lucky ignition outweighs the choice of side, so many futures are needed to tell the sides apart.
  futures: 32
curriculum:
  # The run is too short for stages.
  kind: mix
  # A hard episode is about twice as long, so this gives the three about as many decisions each.
  mix: {easy: 2, medium: 2, hard: 1}
evaluation:
  episodes: 30
  validate_every: 0
trainer:
  # Its prompts are long, so a quarter of an hour holds few updates, and they are larger than usual.
  max_steps: 300
  learning_rate: 3e-4
  # The prompt is run once for a group, so more answers cost almost nothing.
  num_generations: 32
  per_device_train_batch_size: 512
