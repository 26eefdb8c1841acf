# Qwen3-1.7B on eight GPUs, reasoning before each action. docs/cluster.md estimates the memory.
model: Qwen/Qwen3-1.7B
prompt:
  style: narrative
  answers: free
  reasoning: true
  max_tokens: 1024
fork:
  futures: 4
evaluation:
  episodes: 300
  validation_episodes: 48
trainer:
  bf16: true
  learning_rate: 2e-5
  max_steps: 500
  # On each GPU, one decision a pass and 8 an update.
  per_device_train_batch_size: 8
  gradient_accumulation_steps: 8
  gradient_checkpointing: true
  # A bonus on every token of a thought would pay for rambling.
  entropy_coef: 0
  vllm_gpu_memory_utilization: 0.35
  vllm_max_model_length: 2048
  vllm_importance_sampling_mode: token_truncate
