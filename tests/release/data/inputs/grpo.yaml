model: ../model
scenario: room.yaml
seed: 3
reward:
  custom: {restless: "rubrics.py:restless"}
  weights: {restless: 2, progress_reward: 3, outcome: 0.5}
fork: {discount: 0.6, horizon: 5, futures: 2}
evaluation: {episodes: 2, validate_every: 2, validation_episodes: 2}
trainer: {max_steps: 4, save_steps: 2, num_generations: 4, per_device_train_batch_size: 16, learning_rate: 1e-2,
          warmup_steps: 1, bf16: false}
lora: {r: 2, lora_alpha: 4}
