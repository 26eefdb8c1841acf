"""TRL's training arguments, from the user's checked options."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from transformers import Trainer, get_scheduler

from pyre_sim.errors import UsageError
from rollout.output.display import say
from rollout.sampling.models import has_native_bf16
from train.config.schema import Config
from train.preflight.gpu import require_gpu
from train.preflight.packages import check_packages
from train.trl_bridge.loader_options import precision_for
from train.trl_bridge.options import TRL_CONFIGS


@contextmanager
def _blaming(settings: str) -> Iterator[None]:
    """Around a library's first use of the user's values, where it may fail in any way."""
    try:
        yield
    except Exception as error:
        raise UsageError(f"{settings}: {error}") from error


def _try_schedule(args: Any, optimizer: torch.optim.Optimizer) -> None:
    steps = max(args.max_steps, 10)
    schedule = get_scheduler(args.lr_scheduler_type, optimizer, 1, steps, args.lr_scheduler_kwargs)
    for rate in schedule.lr_lambdas:
        for step in (0, 1, steps // 2, steps - 1):
            float(rate(step))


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
    with _blaming("trainer"):
        args = TRL_CONFIGS[config.algorithm](**{**suggested, **precision_for(options), **options, **handled})
    # The trainer makes these only once it runs, which is after the model has loaded.
    layer = torch.nn.Linear(1, 1)
    with _blaming("trainer.optim and trainer.optim_args"):
        kind, settings = Trainer.get_optimizer_cls_and_kwargs(args, layer)
        kind(layer.parameters(), **settings)
    with _blaming("trainer.lr_scheduler_type and trainer.lr_scheduler_kwargs"):
        _try_schedule(args, torch.optim.SGD(layer.parameters(), args.learning_rate))
    if args.n_gpu > 1:
        # Without a launcher the trainer would try DataParallel, which TRL refuses.
        say(f"Using one of the {args.n_gpu} GPUs. 'accelerate launch' uses them all.")
        args._n_gpu = 1
    return args
