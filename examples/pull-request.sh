#!/bin/sh
# Has a task solved, and opens a pull request from the branch that passed. It needs python3 and gh.
#
#   pull-request.sh CHECK PROMPT
set -eu
check=${1:?usage: pull-request.sh CHECK PROMPT}
prompt=${2:?usage: pull-request.sh CHECK PROMPT}

result=$(banditd launch --json --check "$check" -- "$prompt")
branch=$(printf '%s' "$result" | python3 -c 'import json, sys; print(json.load(sys.stdin)["branch"])')
title=$(printf '%s\n' "$prompt" | head -n 1)
git push origin "$branch"
gh pr create --head "$branch" --title "$title" --body "It passed \`$check\`."
