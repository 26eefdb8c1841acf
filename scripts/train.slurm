#!/usr/bin/env bash
# From the checkout, with the environment active: sbatch scripts/train.slurm CONFIG RUN_FOLDER
# The run folder must be on a file system that all nodes share. A requeued or resubmitted job goes on from there.
#SBATCH --job-name=pyre-rl
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=32
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --signal=TERM@120
set -euo pipefail

export PYRE_CONFIG=${1:?name a config} PYRE_OUT=${2:?name a run folder}
MAIN_NODE=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
export MAIN_NODE
# The launcher would kill the ranks 30 s after the signal, perhaps before they have saved.
export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=110

# In single quotes, so that each node fills in its own rank.
srun bash -c 'exec accelerate launch --config_file configs/accelerate/multi_node.yaml \
    --num_machines "$SLURM_NNODES" --num_processes $((SLURM_NNODES * SLURM_GPUS_ON_NODE)) \
    --machine_rank "$SLURM_NODEID" --main_process_ip "$MAIN_NODE" \
    --no_python pyre-rl train "$PYRE_CONFIG" --out "$PYRE_OUT" --resume'
