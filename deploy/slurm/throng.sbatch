#!/bin/bash
# One load test as a Slurm job: a master on the first node, and a worker for each task. The job's
# exit code is the verdict, and the results are throng-JOB.json and .html beside its log.
#   sbatch --ntasks 32 throng.sbatch shop.lua -H http://service:8080 -u 10000 -t 10m
#SBATCH --job-name=throng
#SBATCH --output=throng-%j.log
set -euo pipefail

# A token and port of the job's own keep jobs that share a node apart.
THRONG_TOKEN=$(head -c 24 /dev/urandom | base64)
export THRONG_TOKEN
port=$((20000 + SLURM_JOB_ID % 10000))
node=$(scontrol show node "$SLURMD_NODENAME" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')

srun --export=ALL throng worker --master "$node:$port" --processes 1 --quiet &
workers=$!

# At scancel or the time limit Slurm signals the master too, which then writes its reports.
trap : TERM
verdict=0
throng master --headless --master-bind-port "$port" \
    --expect-workers "${SLURM_NTASKS:-1}" \
    --summary "throng-$SLURM_JOB_ID.json" --html "throng-$SLURM_JOB_ID.html" "$@" || verdict=$?

# The workers get a moment to quit. Slurm ends any that are left.
timeout 5 tail --pid="$workers" --follow /dev/null || true
exit "$verdict"
