# SmolLM2-135M-Instruct reads the narrative and writes its actions as calls, sampled by vLLM, with no teacher.
# It goes on from a choosing adapter. Make that first:
#   pyre-rl train narrative-cpu
adapter: runs/narrative-cpu
prompt:
  style: lean
  answers: free
  max_tokens: 18
  # The fixed words come first, where a batch pays for them once.
  template: "{instructions}\n{observation}"
score_actions: all
reward:
  # As in narrative-cpu.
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
  episodes: 30
  untrained_episodes: 2
  validate_every: 0
  stand_in_every: 10
trainer:
  use_vllm: true
  vllm_gpu_memory_utilization: 0.1
  vllm_max_model_length: 512
  vllm_importance_sampling_mode: token_truncate
  max_steps: 200
  optim: muon
  learning_rate: 2e-3
  adam_beta1: 0.8
  scale_rewards: group
  # A bonus on every token would pay for unreadable text.
  entropy_coef: 0
  num_generations: 4
  per_device_train_batch_size: 48
