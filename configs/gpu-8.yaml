# Qwen3-1.7B on eight GPUs, reasoning before each action, with no teacher. --dry-run estimates the memory.
model: Qwen/Qwen3-1.7B
prompt:
  style: lean
  answers: free
  reasoning: true
  max_tokens: 1024
# The reward and the forks are narrative-cpu's.
reward:
  weights: {exploration_bonus: 15, danger_penalty: 0.1, strategic_door_bonus: 0.2, outcome: 0.5}
fork:
  continuation: stand-in
  horizon: 8
  discount: 0.7
  futures: 3
curriculum:
  kind: mix
  mix: {easy: 1, medium: 3, hard: 4}
evaluation:
  episodes: 300
  validation_episodes: 48
trainer:
  # Without a working GPU, the run stops and says why.
  use_cpu: false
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
