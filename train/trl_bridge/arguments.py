"""TRL's training arguments, from the user's checked options."""

from collections.abc import Mapping
from typing import Any

import torch
from transformers import Trainer, get_scheduler

from pyre_sim.errors import UsageError
from rollout.output.display import say
from rollout.sampling.models import has_native_bf16
from train.config.schema import Config
from train.preflight.gpu import require_gpu
from train.preflight.packages import check_packages
from train.trl_bridge.options import TRL_CONFIGS


def training_arguments(config: Config, options: Mapping[str, Any], scratch: str) -> Any:
    """`options` override what suits this machine, but not what the run handles itself."""
    check_packages(options)
    if options.get("use_cpu") is False:
        require_gpu()
    suggested = {
        "use_cpu": not torch.cuda.is_available(),
        "bf16": has_native_bf16() and not options.get("fp16"),
        "dataloader_pin_memory": False,
        "ddp_find_unused_parameters": False,
    }
    handled = {
        "output_dir": scratch,
        "seed": config.seed,
        "model_init_kwargs": None,
        "save_strategy": "no",
        "push_to_hub": False,
        "disable_tqdm": True,
        # The filter would log a made-up loss in place of one that is not finite.
        "logging_nan_inf_filter": False,
    }
    if options.get("optim") == "muon":
        # Transformers has no name for it. See `muon.use_muon`.
        handled["optim"] = "sgd"
    try:
        args = TRL_CONFIGS[config.algorithm](**{**suggested, **options, **handled})
        # The trainer makes these only once it runs, which is after an old run has been overwritten.
        layer = torch.nn.Linear(1, 1)
        Trainer.get_optimizer_cls_and_kwargs(args, layer)
        get_scheduler(
            args.lr_scheduler_type,
            torch.optim.SGD(layer.parameters(), args.learning_rate),
            1,
            10,
            args.lr_scheduler_kwargs,
        )
    except (ValueError, TypeError, ImportError) as error:
        raise UsageError(f"trainer: {error}") from error
    if args.n_gpu > 1:
        # Without a launcher the trainer would try DataParallel, which TRL refuses.
        say(f"Using one of the {args.n_gpu} GPUs. 'accelerate launch' uses them all.")
        args._n_gpu = 1
    return args
