#!/bin/sh
# An operator loop: ask banditd what to run, run it, and say that it is over.
#
#   operator-loop.sh RUNS AGENT
#
# AGENT is your own script. It is called as `AGENT HARNESS MODEL`, runs one session, and prints
# the path of its log or its session id. pretend-agent.sh is one that costs nothing.
set -eu

runs=${1:?usage: operator-loop.sh RUNS AGENT}
agent=${2:?usage: operator-loop.sh RUNS AGENT}
arms=${ARMS:-codex:gpt-5.5,codex:gpt-5.4}
id=$(mktemp)
trap 'rm -f "$id"' EXIT

for _ in $(seq "$runs"); do
    until arm=$(banditd select --arms "$arms" --context code --id-file "$id"); do
        # 75 means that every arm is cooling down or disabled.
        [ $? -eq 75 ] || exit 1
        sleep 60
    done
    # A run that failed is still graded, by what its log shows.
    log=$("$agent" "${arm%%:*}" "${arm#*:}") || true
    # One that left no log teaches nothing, and its selection expires.
    banditd finish "$log" --selection "$(cat "$id")" || echo "$arm left no log to grade" >&2
done
banditd arms
