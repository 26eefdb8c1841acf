"""TRL's `SFTTrainer`, made affordable on a CPU."""

from typing import Any

import torch
from trl import SFTTrainer

from pyre_sim.errors import UsageError
from rollout.sampling.prefix_tree import Tree
from rollout.sampling.tree_pass import can_share, tree_logits

NO_LABEL = -100


class ImitationTrainer(SFTTrainer):
    """Off a GPU, TRL scores every token of the prompt over the whole vocabulary, though only answers are learnt.

    For its plain loss, this runs shared starts once and the output layer only before an answer's tokens.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        args, rows = self.args, len(self.train_dataset)
        if not rows:
            raise UsageError(f"trainer.max_length ({args.max_length}) cuts every row's answer off")
        if args.dataloader_drop_last and rows < args.per_device_train_batch_size * args.world_size:
            raise UsageError(f"trainer.dataloader_drop_last drops all {rows} rows, which are less than a batch")

    def compute_loss(
        self, model: Any, inputs: dict[str, Any], return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        args = self.args
        plain = args.loss_type == "nll" and not (args.label_smoothing_factor or self.aux_loss_enabled or return_outputs)
        if args.device.type != "cpu" or not plain or "attention_mask" not in inputs:
            return super().compute_loss(model, inputs, return_outputs, num_items_in_batch)
        base, real = self.accelerator.unwrap_model(self.model), inputs["attention_mask"].bool()
        sequences = [tuple(ids[kept].tolist()[:-1]) for ids, kept in zip(inputs["input_ids"], real, strict=True)]
        tree = Tree(sequences, can_share(base.config, max(map(len, sequences))))
        labelled, wanted = inputs["labels"][:, 1:] != NO_LABEL, []
        for sequence, marks in zip(sequences, labelled.tolist(), strict=True):
            wanted += [node for node, marked in zip(tree.paths[sequence], marks, strict=False) if marked]
        logprobs = tree_logits(model, base, tree, wanted).float().log_softmax(-1)
        targets = inputs["labels"][:, 1:][labelled]
        self._log_batch(logprobs.detach(), targets, int(real.sum()))
        loss = torch.nn.functional.nll_loss(logprobs, targets, reduction="sum")
        if num_items_in_batch is None:
            return loss / len(targets)
        return loss / num_items_in_batch * (self.accelerator.num_processes if args.average_tokens_across_devices else 1)

    def count_tokens_from(self, count: int) -> None:
        """TRL's checkpoint leaves out `num_tokens`."""
        self._total_train_tokens = count

    def _log_batch(self, logprobs: torch.Tensor, targets: torch.Tensor, tokens: int) -> None:
        """The metrics that TRL's own loss logs."""
        mine = [-(logprobs.exp() * logprobs).sum(), (logprobs.argmax(-1) == targets).sum(), len(targets), tokens]
        entropy, correct, answered, read = self.accelerator.reduce(torch.tensor(mine), "sum").tolist()
        self._total_train_tokens += round(read)
        self._metrics["train"]["entropy"].append(entropy / answered)
        self._metrics["train"]["mean_token_accuracy"].append(correct / answered)
        self._metrics["train"]["num_tokens"] = [self._total_train_tokens]
