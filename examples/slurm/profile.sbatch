#!/bin/bash
# Runs one shard in each task, then merges them. Submit it from a folder that all nodes share:
#   sbatch profile.sbatch --url my-server:8000 --session-concurrency 1000 --duration 10m --preset chat
# The arguments are those of "parley profile", and describe the whole run.
# PARLEY names the binary, if it is not on the PATH of every node.
#SBATCH --job-name=parley
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=2
#SBATCH --output=parley-%j.log
set -euo pipefail

parley=${PARLEY:-parley}
results=artifacts/slurm-$SLURM_JOB_ID
# Time for every task to launch, read its input and probe the server.
start=$(date -u -d "+${START_IN_SECONDS:-30} seconds" +%Y-%m-%dT%H:%M:%SZ)

# A shard with failed turns exits with 1. The others must still finish, and the merge must still run.
# From Slurm 22.05, srun does not take --cpus-per-task from the job.
status=0
srun --kill-on-bad-exit=0 --wait=0 --cpus-per-task="$SLURM_CPUS_PER_TASK" --label \
	"$parley" profile "$@" --shard auto --start-at "$start" --artifact-dir "$results" >/dev/null || status=$?

"$parley" report "$results"
exit "$status"
