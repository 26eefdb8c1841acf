# SmolLM2-135M-Instruct on the flood, by GRPO on a laptop's CPU: 250 updates of 16 decisions.
world: flood
reward:
  # These pay for effort, or charge for levels, whatever the grade does. Without them a return is the grade gained.
  weights:
    rescue_reward: 0
    food_reward: 0
    medical_reward: 0
    barrier_reward: 0
    evacuation_reward: 0
    flood_penalty: 0
    injury_penalty: 0
    idle_penalty: 0
fork:
  # The grade is the final state's, and barriers pay off slowly. The default horizon reaches the end of every task.
  discount: 0.99
  # Whether the one road closes decides much of a return.
  futures: 16
curriculum:
  # The run holds a few hundred episodes, too few for stages. On hard, only the first few steps of one decide anything.
  kind: mix
  mix: {easy: 1, medium: 1, hard: 2}
  # Once the roads are shut and the helicopters spent, every order scores alike. This replaces some of those groups.
  rounds: 2
evaluation:
  episodes: 30
  validate_every: 0
trainer:
  # Its prompts are long, so a quarter of an hour holds few updates, and they are larger than usual.
  max_steps: 250
  learning_rate: 3e-4
  # The prompt is run once for a group, so more answers cost almost nothing.
  num_generations: 32
  per_device_train_batch_size: 512
