#!/bin/sh
# Drives a running master through steps of load, prints the results, and ends the cluster.
#   step-load.sh WORKERS SECONDS USERS...
#   THRONG_MASTER=lab1 THRONG_HOST=http://service:8080 step-load.sh 8 60 100 500 1000
set -eu

if [ $# -lt 3 ]; then
    echo "usage: $0 WORKERS SECONDS USERS..." >&2
    exit 2
fi
workers=$1 seconds=$2
shift 2

throng ctl wait --workers "$workers"
trap 'throng ctl quit' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

for users in "$@"; do
    throng ctl start --users "$users"
    throng ctl wait --state running
    sleep "$seconds"
done

throng ctl stop
throng ctl stats --json >summary.json
throng ctl stats
