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

for _ in $(seq "$runs"); do
    arm=$(banditd select --arms "$arms" --context code)
    # A run that failed is still graded, by what its log shows.
    log=$("$agent" "${arm%%:*}" "${arm#*:}") || true
    banditd finish "$log" --category code
done
banditd arms
