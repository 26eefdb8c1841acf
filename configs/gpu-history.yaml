# Qwen3-1.7B in Pyre with its own history and no remembered map, by GiGPO. It has never run on a GPU.
model: Qwen/Qwen3-1.7B
prompt:
  style: lean
  memory: none
  history: all
grouping: gigpo
reward:
  # Summed over an episode, the rubrics pay for pacing, so the outcome must outweigh them.
  weights: {outcome: 10}
curriculum:
  kind: mix
  mix: {easy: 1, medium: 3, hard: 4}
evaluation:
  episodes: 300
  validation_episodes: 100
trainer:
  use_cpu: false
  bf16: true
  learning_rate: 1e-4
  max_steps: 500
  scale_rewards: group
  # On each GPU, four starts, played eight times each.
  num_generations: 8
  per_device_train_batch_size: 32
  gradient_checkpointing: true
  vllm_gpu_memory_utilization: 0.5
  # Past this, an episode's older turns are dropped.
  vllm_max_model_length: 8192
