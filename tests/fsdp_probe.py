"""Runs several `pyre-rl train` commands on one rank, some under FSDP2 over gloo, and reports what each gathered."""

import json
import os
import sys
from pathlib import Path
from unittest.mock import patch

import torch
from accelerate import DistributedType
from accelerate.state import AcceleratorState, PartialState
from torch.distributed.tensor import DTensor

from pyre_rl.cli import main
from train.runs import driver

real_state, real_run, real_gather = AcceleratorState.__init__, driver.run_training, DTensor.full_tensor


def keep_fsdp_on_a_cpu(state, *arguments, fsdp_plugin=None, **options):
    """Accelerate drops the plugin unless there is a GPU."""
    real_state(state, *arguments, fsdp_plugin=fsdp_plugin, **options)
    if fsdp_plugin is not None:
        state.distributed_type = PartialState._shared_state["distributed_type"] = DistributedType.FSDP
        state.fsdp_plugin = fsdp_plugin
        if state.mixed_precision != "no":
            fsdp_plugin.set_mixed_precision(state.mixed_precision)


def gather(tensor, **options):
    report["largest_gather"] = max(report["largest_gather"], tensor.numel())
    return real_gather(tensor, **options)


def run_training(*arguments, **options):
    learner = real_run(*arguments, **options)
    weights = list(learner.trainer.model.parameters())
    held = sum((weight.to_local() if isinstance(weight, DTensor) else weight).numel() for weight in weights)
    report["share_held"] = held / sum(weight.numel() for weight in weights)
    report["largest_trained"] = max(weight.numel() for weight in weights if weight.requires_grad)
    return learner


DTensor.full_tensor, driver.run_training = gather, run_training
if not torch.cuda.is_available():
    AcceleratorState.__init__ = keep_fsdp_on_a_cpu
plan, reports = Path(sys.argv[1]), {}
for name, (environment, arguments) in json.loads(plan.read_text()).items():
    report = reports[name] = {"largest_gather": 0}
    with patch.dict(os.environ, environment):
        main(["train", *arguments])
if os.environ["RANK"] == "0":
    plan.with_name("reports.json").write_text(json.dumps(reports))
