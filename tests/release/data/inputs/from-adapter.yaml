adapter: ../adapters/narrative-free
curriculum: {kind: mix, mix: {easy: 1}}
evaluation: {episodes: 0, validate_every: 0}
trainer: {max_steps: 3, num_generations: 4, per_device_train_batch_size: 8, learning_rate: 1e-2, warmup_steps: 0,
          beta: 0.1, bf16: false}
