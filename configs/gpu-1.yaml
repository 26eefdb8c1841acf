# narrative-cpu's recipe for Qwen3-1.7B on one GPU. It has never run there; --dry-run estimates the memory.
model: Qwen/Qwen3-1.7B
prompt:
  style: lean
score_actions: all
final_entropy_share: 0.6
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
  validation_episodes: 100
  stand_in_every: 10
trainer:
  # Without a working GPU, the run stops and says why.
  use_cpu: false
  bf16: true
  max_steps: 1000
  optim: muon
  # Lower than on a CPU, since every layer is adapted.
  learning_rate: 1e-3
  adam_beta1: 0.8
  scale_rewards: group
  temperature: 3
  entropy_coef: 0.7
  # Enough for every label. 16 decisions a pass, 64 an update.
  num_generations: 16
  per_device_train_batch_size: 256
  gradient_accumulation_steps: 4
  gradient_checkpointing: true
  vllm_gpu_memory_utilization: 0.35
  vllm_max_model_length: 2048
