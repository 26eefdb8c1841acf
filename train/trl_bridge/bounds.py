"""The values that TRL's and PEFT's numeric options can have. The libraries type them as plain numbers."""

from typing import Annotated, Any, Literal

from pydantic import Field

MAX_ROWS_PER_PROCESS = 2**18
MAX_PLACEHOLDERS = 2**24
"""For each pass of an update, TRL holds a placeholder for every answer that is sampled at once."""
MAX_GROUP_SIZE = 4096
MAX_LAYERS = 1024


def _whole(**limits: Any) -> Any:
    return Annotated[int, Field(**limits)]


def _number(**limits: Any) -> Any:
    # A whole number stays one: a count of warmup steps is not a share of the run.
    return Annotated[int | float, Field(**limits)]


_COUNT = Annotated[int, Field(ge=1)]
_RANK = Annotated[int, Field(ge=1, le=4096)]
_INDEX = Annotated[int, Field(ge=0)]
_INDICES = list[_INDEX]
_POSITIVE = Annotated[int | float, Field(gt=0)]
_NOT_NEGATIVE = _number(ge=0)
_AS_LONG_AS_FITS = Literal[-1]

_OPTIONS_BY_BOUND: list[tuple[Any, str]] = [
    (
        _COUNT,
        "max_steps per_device_eval_batch_size num_iterations save_steps save_total_limit ref_model_sync_steps "
        "ddp_timeout qalora_group_size",
    ),
    (_whole(ge=1, le=65_536), "per_device_train_batch_size gradient_accumulation_steps"),
    (_RANK, "r"),
    (
        _COUNT | None,
        "steps_per_generation generation_batch_size num_generations_eval max_completion_length max_length "
        "torch_empty_cache_steps eval_accumulation_steps ddp_bucket_cap_mb",
    ),
    (_whole(ge=0, le=256), "dataloader_num_workers"),
    (_whole(ge=1, le=256) | None, "dataloader_prefetch_factor dataset_num_proc"),
    (_INDEX | None, "max_tool_calling_iterations num_completions_to_print"),
    (
        _POSITIVE,
        "temperature num_train_epochs adam_epsilon sapo_temperature_neg sapo_temperature_pos vllm_server_timeout "
        "lora_alpha",
    ),
    (
        _NOT_NEGATIVE,
        "learning_rate beta epsilon weight_decay warmup_steps max_grad_norm eval_delay "
        "entropy_coef entropy_coef_min entropy_coef_max entropy_coef_delta entropy_target "
        "vespo_k_pos vespo_k_neg vespo_lambda_pos vespo_lambda_neg",
    ),
    (_NOT_NEGATIVE | None, "epsilon_high off_policy_mask_threshold neftune_noise_alpha router_aux_loss_coef"),
    (Annotated[float, Field(ge=0, lt=1)], "lora_dropout adam_beta1 adam_beta2 label_smoothing_factor"),
    (_number(ge=0, le=1), "top_entropy_quantile ref_model_mixup_alpha"),
    # A limit on a ratio of probabilities must let 1 through, or it would cut answers that are exactly on policy.
    (_number(ge=1) | None, "delta vllm_importance_sampling_clip_max vllm_importance_sampling_cap"),
    (_number(ge=0, le=1) | None, "vllm_importance_sampling_clip_min"),
    # The trainer needs the rest of the card.
    (_number(gt=0, lt=1), "vllm_gpu_memory_utilization"),
    (_whole(ge=1, le=65_535), "vllm_server_port vllm_group_port"),
    (_whole(ge=0, lt=2**32) | None, "seed data_seed"),
    (_whole(ge=2, le=MAX_GROUP_SIZE), "num_generations"),
    (_whole(ge=-1), "local_rank"),
    (_AS_LONG_AS_FITS | _COUNT | None, "vllm_max_model_length"),
    (Literal["auto", "none"] | _whole(ge=1, le=4096) | None, "pad_to_multiple_of"),
    (_INDICES | _INDEX | None, "layers_to_transform"),
    (_INDICES | None, "alora_invocation_tokens"),
    (dict[str, _INDICES] | _INDICES | None, "trainable_token_indices"),
    (list[tuple[_INDEX, _COUNT]] | None, "layer_replication"),
    (dict[str, _RANK] | None, "rank_pattern"),
    (dict[str, _POSITIVE] | None, "alpha_pattern"),
]
BOUNDS = {option: bound for bound, options in _OPTIONS_BY_BOUND for option in options.split()}
"""A type for pydantic, by the option's name."""
