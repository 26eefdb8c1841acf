"""What a run does with each of TRL's and PEFT's options. A test fails if the libraries have one that is not here."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


def _each(names: str, reason: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), reason)


class Table(NamedTuple):
    honoured: list[str]
    fixed: dict[str, tuple[Any, str]]
    """The one value that an option may have, and what to tell a user who gives another."""
    unsupported: dict[str, str]
    """Why an option must keep the library's default. Earlier releases let these through, so their runs may resume."""


_HONOURED = """
    per_device_train_batch_size gradient_accumulation_steps max_steps learning_rate lr_scheduler_type
    lr_scheduler_kwargs warmup_steps optim optim_args weight_decay adam_beta1 adam_beta2 adam_epsilon max_grad_norm
    bf16 fp16 tf32 use_cpu gradient_checkpointing gradient_checkpointing_kwargs torch_empty_cache_steps
    seed full_determinism model_init_kwargs trust_remote_code log_level log_level_replica log_on_each_node
    report_to run_name project trackio_space_id trackio_bucket_id trackio_static_space_id
    save_strategy save_steps save_total_limit push_to_hub hub_private_repo hub_model_id hub_revision
    ddp_find_unused_parameters ddp_bucket_cap_mb ddp_broadcast_buffers ddp_backend ddp_timeout
"""
_HONOURED_IN_GRPO = """
    num_generations max_completion_length generation_batch_size steps_per_generation num_iterations temperature
    disable_dropout beta use_bias_correction_kl loss_type epsilon epsilon_high delta importance_sampling_level
    sapo_temperature_neg sapo_temperature_pos vespo_k_pos vespo_lambda_pos vespo_k_neg vespo_lambda_neg
    multi_objective_aggregation scale_rewards mask_truncated_completions top_entropy_quantile off_policy_mask_threshold
    entropy_coef use_adaptive_entropy entropy_coef_min entropy_coef_max entropy_coef_delta entropy_target
    use_vllm vllm_mode vllm_model_impl vllm_enable_sleep_mode vllm_gpu_memory_utilization vllm_max_model_length
    vllm_server_base_url vllm_server_host vllm_server_port vllm_server_timeout vllm_importance_sampling_correction
    vllm_importance_sampling_mode vllm_importance_sampling_clip_max vllm_importance_sampling_clip_min
    vllm_importance_sampling_cap log_completions num_completions_to_print
"""
_ABOUT_THE_DATASET = """
    data_seed shuffle_dataset train_sampling_strategy dataloader_drop_last dataloader_num_workers dataloader_pin_memory
    dataloader_persistent_workers dataloader_prefetch_factor dataloader_multiprocessing_context dataloader_in_order
    remove_unused_columns
"""
_HONOURED_IN_SFT = """
    num_train_epochs ignore_data_skip average_tokens_across_devices label_smoothing_factor neftune_noise_alpha
    include_num_input_tokens_seen router_aux_loss_coef loss_type dataset_num_proc eos_token pad_token max_length
    truncation_mode packing packing_strategy padding_free pad_to_multiple_of completion_only_loss assistant_only_loss
    activation_offloading
"""
REFUSED_ELSEWHERE = ("hub_token", "fsdp", "fsdp_config", "deepspeed", "parallelism_config")
"""By the config's schema, and by `launcher.check_launcher`."""

_FIXED: dict[str, tuple[Any, str]] = {
    "output_dir": (None, "use --out"),
    "resume_from_checkpoint": (None, "use --resume"),
    "logging_steps": (1, "every update gets its row in metrics.jsonl"),
    "logging_strategy": ("steps", "every update gets its row in metrics.jsonl"),
    "eval_strategy": ("no", "use evaluation.validate_every"),
    "eval_steps": (None, "use evaluation.validate_every"),
    "eval_on_start": (False, "use evaluation.episodes"),
    "load_best_model_at_end": (False, "the best adapter is kept in best_adapter/"),
    "save_only_model": (False, "a checkpoint must be enough to resume from"),
}
_BIASED = "it would make the sampler's probabilities differ from the trainer's; temperature is supported"
_FIXED_IN_GRPO: dict[str, tuple[Any, str]] = {
    "top_p": (1.0, _BIASED),
    "top_k": (0, _BIASED),
    "min_p": (None, _BIASED),
    "repetition_penalty": (1.0, _BIASED),
    "generation_kwargs": (None, _BIASED),
    "vllm_structured_outputs_regex": (None, "prompt.answers decides the form of an answer"),
    "chat_template_kwargs": (None, "prompt.reasoning decides the thinking mode"),
    "use_transformers_continuous_batching": (False, "the samplers are transformers and vLLM"),
    "vllm_tensor_parallel_size": (1, "start a vLLM server with tensor parallelism and set vllm_mode to server"),
    "reward_weights": (None, "use reward.weights"),
    "num_train_epochs": (3.0, "episodes never run out; use trainer.max_steps"),
    "ignore_data_skip": (True, "the live episodes are restored from the checkpoint"),
    "router_aux_loss_coef": (0.0, "the router's loss is not computed over shared prompts"),
    "log_completions_hub_repo": (None, "use 'pyre-rl push'"),
    "sync_ref_model": (False, "TRL cannot move the reference of a LoRA adapter"),
}

_EVALUATED_BY_PLAYING = "a run is evaluated by playing episodes, as evaluation.* says"
_UNSUPPORTED = {
    **_each(
        "do_eval do_predict eval_delay per_device_eval_batch_size prediction_loss_only eval_do_concat_batches "
        "eval_use_gather_object eval_accumulation_steps include_for_metrics batch_eval_metrics bf16_full_eval "
        "fp16_full_eval metric_for_best_model greater_is_better",
        _EVALUATED_BY_PLAYING,
    ),
    **_each("torch_compile torch_compile_backend torch_compile_mode", "nearly every batch has a shape of its own"),
    **_each("use_liger_kernel liger_kernel_config", "TRL has deprecated Liger, whose layers the sampler does not use"),
    **_each(
        "do_train logging_first_step logging_nan_inf_filter skip_memory_metrics disable_tqdm debug",
        "the run shows its own progress, and writes every update as it was to metrics.jsonl",
    ),
    **_each(
        "save_on_each_node enable_jit_checkpoint restore_callback_states_from_checkpoint",
        "the run writes its own checkpoints, from the main process, and on SIGTERM too",
    ),
    **_each("hub_strategy hub_always_push", "a run is pushed once, at its end"),
    **_each("accelerator_config local_rank ddp_static_graph", "the launcher and the run divide the work"),
    **_each("label_names length_column_name", "the run makes its own rows"),
    "optim_target_modules": "the optimizer trains the whole adapter; use lora.target_modules",
    "auto_find_batch_size": "a run keeps its batch size, and --dry-run estimates its memory",
    "use_cache": "sampling always has a cache, and an update never",
}
_UNSUPPORTED_IN_GRPO = {
    **_each(_ABOUT_THE_DATASET, "GRPO has no dataset: its prompts come from episodes, which 'seed' decides"),
    **_each(
        "label_smoothing_factor average_tokens_across_devices include_num_input_tokens_seen",
        "only SFT uses it",
    ),
    **_each(
        "cache_implementation use_transformers_paged transformers_continuous_batching_config ds3_gather_for_generation "
        "vllm_group_port max_tool_calling_iterations",
        "it belongs to TRL's own sampling, which a run does not use",
    ),
    **_each("ref_model_mixup_alpha ref_model_sync_steps", _FIXED_IN_GRPO["sync_ref_model"][1]),
    **_each("log_multimodal log_unique_prompts", "the logged completions are all of the batch's, as text"),
    "neftune_noise_alpha": "its noise would make the trainer's probabilities differ from the sampler's",
    "cast_lm_head_to_fp32": "autocast would undo it; set trainer.bf16=false for float32 throughout",
    "pad_to_multiple_of": "rows are run as a tree of shared prompts, without padding",
    "num_generations_eval": _EVALUATED_BY_PLAYING,
}
_UNSUPPORTED_IN_SFT = {
    **_each("dataset_text_field dataset_kwargs", "the dataset's rows are prompts and completions"),
    "chat_template_path": "prompts are written with the model's own template; save the model with the one you want",
    "eval_packing": _EVALUATED_BY_PLAYING,
}

TRAINER = {
    "grpo": Table(
        (_HONOURED + _HONOURED_IN_GRPO).split(), _FIXED | _FIXED_IN_GRPO, _UNSUPPORTED | _UNSUPPORTED_IN_GRPO
    ),
    "sft": Table(
        (_HONOURED + _HONOURED_IN_SFT + _ABOUT_THE_DATASET).split(), _FIXED, _UNSUPPORTED | _UNSUPPORTED_IN_SFT
    ),
}

_HONOURED_IN_LORA = """
    r lora_alpha lora_dropout use_rslora use_dora init_lora_weights target_modules exclude_modules target_parameters
    layers_to_transform layers_pattern rank_pattern alpha_pattern bias lora_bias modules_to_save
    trainable_token_indices layer_replication fan_in_fan_out ensure_weight_tying
"""
NEEDS_PREPARING = "that start needs a pass over data, or other base weights, which a run does not prepare"
LORA = Table(
    _HONOURED_IN_LORA.split(),
    {
        "inference_mode": (False, "the adapter would be frozen"),
        "alora_invocation_tokens": (None, "an aLoRA adapter cannot be run over shared prompts"),
        "arrow_config": (None, "Arrow routes between adapters that are trained already"),
        "megatron_config": (None, "Megatron-LM is not supported"),
    },
    {
        **_each("loftq_config eva_config corda_config astra_config lora_ga_config", NEEDS_PREPARING),
        **_each(
            "velora_config monteclora_config kasa_config use_bdlora use_qalora qalora_group_size",
            "the supported variants are LoRA, rsLoRA, DoRA and QLoRA",
        ),
        **_each("task_type peft_type auto_mapping peft_version", "the adapter is a LoRA on a causal language model"),
        "megatron_core": "Megatron-LM is not supported",
        "runtime_config": "the whole adapter stays on the model's device",
        "base_model_name_or_path": "use 'model'",
        "revision": "use trainer.model_init_kwargs.revision",
    },
)

ALSO_TRUE: dict[str, Any] = {
    "do_train": True,
    "logging_first_step": True,
    "logging_nan_inf_filter": False,
    "disable_tqdm": False,
    "enable_jit_checkpoint": True,
    "hub_strategy": "end",
    "dataloader_pin_memory": False,
    "task_type": "CAUSAL_LM",
    "peft_type": "LORA",
}
"""Values of unsupported options that say what a run does anyway."""

NO_OP_STARTS = (True, "gaussian", "orthogonal", "mica", "nora")
"""The values of `lora.init_lora_weights` with which the model is the same with a new adapter on or off."""

UNSUPPORTED_VALUES = {
    "init_lora_weights": _each("corda astra loftq", NEEDS_PREPARING)
    | {"pissa_niter_": "that start is random, so the adapter could not be loaded again; use pissa"},
    "lr_scheduler_type": _each("reduce_lr_on_plateau greedy", "it follows an evaluation loss, and a run has none"),
    "optim": {
        **_each("galore apollo", "it is for training whole weights, and an adapter has a low rank already"),
        **_each("lomo adalomo", "it updates during the backward pass, which a run's checks and checkpoints rule out"),
        **_each("schedule_free", "the weights that it trains are not those that should be sampled and saved"),
        **_each("adamw_torch_xla adamw_torch_npu", "a run trains on CUDA or on the CPU"),
    },
}
"""Of honoured options, by how the value starts."""


def _loss_is(*kinds: str) -> Callable[[Mapping[str, Any]], bool]:
    return lambda options: options["loss_type"] in kinds


_CLIPPED = ("dapo", "grpo", "bnpo", "dr_grpo", "luspo")
PREREQUISITES: list[tuple[str, str, Callable[[Mapping[str, Any]], Any]]] = [
    ("sapo_temperature_neg sapo_temperature_pos", "'trainer.loss_type: sapo'", _loss_is("sapo")),
    ("vespo_k_pos vespo_lambda_pos vespo_k_neg vespo_lambda_neg", "'trainer.loss_type: vespo'", _loss_is("vespo")),
    ("epsilon delta", f"a trainer.loss_type that clips ({', '.join(_CLIPPED)})", _loss_is(*_CLIPPED)),
    ("epsilon_high", "a trainer.loss_type other than sapo and vespo", _loss_is(*_CLIPPED, "cispo")),
    ("label_smoothing_factor", "'trainer.loss_type: nll'", _loss_is("nll", "chunked_nll")),
    (
        "entropy_coef_min entropy_coef_max entropy_coef_delta entropy_target",
        "trainer.use_adaptive_entropy",
        lambda options: options["use_adaptive_entropy"],
    ),
    (
        "vllm_server_base_url vllm_server_host vllm_server_port vllm_server_timeout",
        "'trainer.vllm_mode: server'",
        lambda options: options["vllm_mode"] == "server",
    ),
    ("num_completions_to_print", "trainer.log_completions", lambda options: options["log_completions"]),
    (
        "gradient_checkpointing_kwargs",
        "trainer.gradient_checkpointing",
        lambda options: options["gradient_checkpointing"],
    ),
    ("packing_strategy", "trainer.packing", lambda options: options["packing"]),
    (
        "lr_scheduler_kwargs",
        "a trainer.lr_scheduler_type that is not constant",
        lambda options: not options["lr_scheduler_type"].startswith("constant"),
    ),
    (
        "warmup_steps",
        "a trainer.lr_scheduler_type that warms up, such as constant_with_warmup",
        lambda options: options["lr_scheduler_type"] != "constant",
    ),
]
"""Honoured options that do nothing by themselves: their names, what they need, and a test for that."""
