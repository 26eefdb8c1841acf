# SmolLM2-135M-Instruct learns to look back in its conversation. With `--set prompt.history=0` it can only guess.
world: recall.py:Recall
prompt:
  answers: choice
grouping: gigpo
evaluation:
  episodes: 200
  validate_every: 0
lora:
  top_layers: 12
trainer:
  max_steps: 30
  learning_rate: 1e-3
  scale_rewards: group
  num_generations: 8
  per_device_train_batch_size: 64
