#!/bin/sh
# An operator loop: runs each line of standard input as a task, and goes on after a failed run.
#
#   operator-loop.sh [OPTIONS OF banditd launch] < tasks.txt
set -u
trap 'exit 130' INT TERM
while IFS= read -r task; do
    banditd launch "$@" -- "$task" </dev/null || echo "failed: $task" >&2
done
banditd report
