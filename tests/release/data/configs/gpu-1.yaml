# Qwen3-1.7B on one GPU, choosing from the full narrative. docs/cluster.md estimates the memory.
model: Qwen/Qwen3-1.7B
prompt:
  style: narrative
fork:
  futures: 4
evaluation:
  episodes: 300
  validation_episodes: 100
trainer:
  bf16: true
  learning_rate: 1e-4
  max_steps: 1000
  # 16 decisions a pass, 64 an update.
  gradient_accumulation_steps: 4
  gradient_checkpointing: true
  vllm_gpu_memory_utilization: 0.35
  vllm_max_model_length: 2048
