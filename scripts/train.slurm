#!/usr/bin/env bash
# With the environment active: sbatch scripts/train.slurm CONFIG RUN_FOLDER [more for `pyre-rl train`: --set ...]
# The run folder must be on a file system that all nodes share. A requeued or resubmitted job goes on from there.
# sbatch's own options, such as --nodes and --gpus-per-node, override those below. These variables are optional:
#   PYRE_LAUNCHER            accelerate's config: a file, or a shipped name such as fsdp (default: multi_node)
#   PYRE_PROCESSES_PER_NODE  default: one for each GPU
#   PYRE_PORT                where the nodes meet (default: made from the job's id)
# To stop and save: scancel --signal=TERM JOB_ID
#SBATCH --job-name=pyre-rl
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=32
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=TERM@120
set -euo pipefail

refuse() {
    echo "train.slurm: $1" >&2
    exit 2
}

[ $# -ge 2 ] || refuse "name a config and a run folder"
[ -n "${SLURM_JOB_ID:-}" ] || refuse "submit this script with sbatch"
command -v pyre-rl >/dev/null || refuse "pyre-rl is not on the path: activate its environment before sbatch"

PYRE_LAUNCHER=${PYRE_LAUNCHER:-multi_node}
if [ ! -f "$PYRE_LAUNCHER" ]; then
    # Slurm runs a copy of this script, so only the package knows where the shipped files are.
    shipped=$(python -P -c 'from train.config.loading import shipped_configs
print(shipped_configs()["quickstart"].parent / "accelerate")')
    [ -f "$shipped/$PYRE_LAUNCHER.yaml" ] || refuse "PYRE_LAUNCHER=$PYRE_LAUNCHER is no file, and not one in $shipped"
    PYRE_LAUNCHER=$shipped/$PYRE_LAUNCHER.yaml
fi
MAIN_NODE=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
# Jobs that share a node need different ports. These lie below the ones that Linux hands out itself.
PYRE_PORT=${PYRE_PORT:-$((20000 + SLURM_JOB_ID % 10000))}
export PYRE_LAUNCHER MAIN_NODE PYRE_PORT
# The launcher would kill the ranks 30 s after the signal, perhaps before they have saved.
export TORCH_ELASTIC_SHUTDOWN_TIMEOUT=${TORCH_ELASTIC_SHUTDOWN_TIMEOUT:-110}

on_each_node() {
    local processes=${PYRE_PROCESSES_PER_NODE:-${SLURM_GPUS_ON_NODE:-}}
    # Slurm counts GPUs only where it allots them.
    [ -n "$processes" ] || processes=$(python -P -c 'import torch; print(torch.cuda.device_count())')
    [ "$processes" -gt 0 ] || refuse "node $SLURM_NODEID has no GPU. To train on CPUs, set PYRE_PROCESSES_PER_NODE"
    exec accelerate launch --config_file "$PYRE_LAUNCHER" --rdzv_backend static \
        --num_machines "$SLURM_NNODES" --num_processes $((SLURM_NNODES * processes)) \
        --machine_rank "$SLURM_NODEID" --main_process_ip "$MAIN_NODE" --main_process_port "$PYRE_PORT" \
        --no_python pyre-rl train "$@"
}

# If this shell ended on a signal, Slurm would kill the ranks. So would srun, which is why scancel passes it on.
trap 'scancel --signal=TERM "$SLURM_JOB_ID" || true' TERM
# When one node ends, the others get time to finish saving, but not to wait for it until the job's limit.
# Some releases of srun do not inherit --cpus-per-task.
srun --ntasks="$SLURM_NNODES" --ntasks-per-node=1 ${SLURM_CPUS_PER_TASK:+--cpus-per-task="$SLURM_CPUS_PER_TASK"} \
    --export=ALL --kill-on-bad-exit=0 --wait=120 \
    bash -c "$(declare -f refuse on_each_node)"'; on_each_node "$@"' pyre-rl "$1" --out "$2" --resume "${@:3}" &
step=$!
# A signal cuts a wait short.
while kill -0 $step 2>/dev/null; do
    wait $step || true
done
wait $step
