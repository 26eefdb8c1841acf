# Imitates a dataset. Make it first:
#   pyre-rl rollout --policy explorer --format sft --successful-only --out runs/explorer-sft
algorithm: sft
dataset: runs/explorer-sft
evaluation:
  validate_every: 0
trainer:
  max_steps: 100
