#!/bin/sh
# Stands in for a coding agent: writes a generated Codex log to a temporary folder and prints its
# path as JSON.
#
# On a task's own branch it reads the prompt from standard input, and writes "done" to answer.txt.
# It gets a task wrong that calls itself tricky, until it is told that an attempt has failed.
# Anywhere else it changes nothing: its log says that gpt-5.5 commits, and other models look around.
#
#   [TOOL=NAME] pretend-agent.sh MODEL      TOOL renames its shell tool, as a new release might
set -eu

model=${1:?usage: pretend-agent.sh MODEL}
folder=$(mktemp -d)
id=pretend-${folder##*.}
case $(git branch --show-current 2>/dev/null):$model in
    banditd/*)
        case $(cat) in
            *'An earlier attempt'*) command='echo done > answer.txt' ;;
            *tricky*) command='echo oops > answer.txt' ;;
            *) command='echo done > answer.txt' ;;
        esac
        sh -c "$command"
        cwd=$(pwd | sed 's/["\\]/\\&/g') output=
        ;;
    *:gpt-5.5) cwd=/project command='git commit -am work' output='[main 1a2b3c4] work' ;;
    *) cwd=/project command=ls output=src ;;
esac

record() {
    printf '{"timestamp":"%s","type":"%s","payload":%s}\n' "$(date -u +%FT%T.%NZ)" "$1" "$2"
}
{
    record session_meta '{"id":"'"$id"'","cwd":"'"$cwd"'","originator":"codex_exec","source":"exec","cli_version":"0.125.0"}'
    record turn_context '{"model":"'"$model"'","cwd":"'"$cwd"'"}'
    record response_item '{"type":"function_call","name":"'"${TOOL:-exec_command}"'","call_id":"1","arguments":"{\"cmd\":\"'"$command"'\"}"}'
    record response_item '{"type":"function_call_output","call_id":"1","output":"Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n'"$output"'"}'
    record event_msg '{"type":"token_count","info":{"total_token_usage":{"input_tokens":40000,"output_tokens":2000}}}'
    record event_msg '{"type":"task_complete","last_agent_message":"Done."}'
} >"$folder/rollout-$id.jsonl"
printf '{"log":"%s"}\n' "$folder/rollout-$id.jsonl"
