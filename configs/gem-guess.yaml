# SmolLM2-135M-Instruct in GEM's guessing game: four guesses at a number from 1 to 10, with hints. It needs the gem extra.
world: gem:game:GuessTheNumber-v0-easy
prompt:
  # The game ends at any reply without a boxed number, and left to itself this model only chats.
  system: Reply with one guess and nothing else, in the form \boxed{number}.
  max_tokens: 8
grouping: gigpo
evaluation:
  episodes: 100
  validate_every: 0
lora:
  top_layers: 12
trainer:
  max_steps: 25
  learning_rate: 1e-3
  scale_rewards: group
  entropy_coef: 0.02
  num_generations: 8
  per_device_train_batch_size: 32
