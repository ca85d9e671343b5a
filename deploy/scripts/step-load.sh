#!/bin/sh
# Drives a running master through steps of load, prints the results, ends the cluster, and exits
# with the verdict.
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
trap 'throng ctl quit || true' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

read_state() {
    status=$(throng ctl status --json)
    state=$(printf '%s\n' "$status" | sed 's/^{"state": "\([a-z]*\)".*/\1/')
}

for users in "$@"; do
    throng ctl start --users "$users"
    state=hatching
    while [ "$state" = hatching ]; do
        sleep 0.1
        read_state
    done
    [ "$state" != running ] || sleep "$seconds"
    # A run can end by itself, as when a threshold aborts it. Another start would begin a new one.
    read_state
    case $state in stop*) break ;; esac
done

throng ctl stop
throng ctl result --summary summary.json
