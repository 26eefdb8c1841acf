# One machine with eight GPUs, with the frozen weights sharded over them. It needs vLLM as the sampler.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
mixed_precision: bf16
num_machines: 1
num_processes: 8
fsdp_config:
  fsdp_version: 2
  fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP
  fsdp_reshard_after_forward: true
  fsdp_cpu_ram_efficient_loading: false
  # Either type works: only the adapter and its optimizer state are ever saved.
  fsdp_state_dict_type: FULL_STATE_DICT
