#!/usr/bin/env bash
# The loop, with each line of standard input as a task. It ends with a report.
#
#   operator-loop.sh --check 'cargo test' [OTHER OPTIONS OF banditd launch] < tasks.txt
set -u
trap 'exit 130' INT TERM

next-task() {
    local line
    IFS= read -r line || [[ -n $line ]] || return
    printf '%s' "${line%$'\r'}"
}

while task=$(next-task); do
    banditd launch "$@" "$task" </dev/null
done
banditd report
