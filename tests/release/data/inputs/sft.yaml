algorithm: sft
model: ../model
dataset: ../datasets/sft
scenario: room.yaml
# Imitation plays no forks, but the release accepted these.
fork: {continuation: policy, horizon: 7, discount: 0.5, futures: 3}
evaluation: {episodes: 2, validate_every: 2, validation_episodes: 2}
trainer: {max_steps: 4, save_steps: 2, per_device_train_batch_size: 4, learning_rate: 1e-2, warmup_steps: 1,
          bf16: false}
lora: {r: 2, lora_alpha: 4}
