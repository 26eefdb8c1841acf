#!/usr/bin/env bash
# With the environment active: sbatch --array=0-5 scripts/sweep.slurm CONFIG FOLDER [more for `pyre-rl sweep`: --over ...]
# Each task trains its share of the runs on one GPU, and the last to finish writes the report.
# The folder must be on a file system that all nodes share. A requeued or resubmitted array goes on from there.
# To stop and save: scancel --batch --signal=TERM JOB_ID
#SBATCH --job-name=pyre-rl-sweep
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:TERM@120
set -euo pipefail

refuse() {
    echo "sweep.slurm: $1" >&2
    exit 2
}

[ $# -ge 2 ] && [[ $2 != -* ]] || refuse "name a config and a folder, before any options"
[ -n "${SLURM_JOB_ID:-}" ] || refuse "submit this script with sbatch"
command -v pyre-rl >/dev/null || refuse "pyre-rl is not on the path: activate its environment before sbatch"

first=${SLURM_ARRAY_TASK_MIN:-0}
tasks=${SLURM_ARRAY_TASK_COUNT:-1}
if [ $((${SLURM_ARRAY_TASK_MAX:-0} - first + 1)) -eq "$tasks" ]; then
    shard=$((${SLURM_ARRAY_TASK_ID:-0} - first))/$tasks
else
    # With gaps, as in --array=1,4, a task cannot know its place. It takes whichever runs no other task holds.
    shard=0/1
fi
# In place of this shell, so that Slurm's signal reaches the sweep.
exec pyre-rl sweep "$1" --out "$2" --shard "$shard" "${@:3}"
