#!/usr/bin/env python3
"""Let GitHub have the last word on sessions that opened pull requests. Run it daily."""

import json
import subprocess


def run(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout.strip()


for session in json.loads(run("banditd", "sessions", "--json", "--since", "14d")):
    view = ("gh", "pr", "view", "--json", "state", "--jq", ".state", "--")
    states = [run(*view, url) for url in session["pull_requests"]]
    # One that is still open, or cannot be seen, decides nothing.
    if states and set(states) <= {"MERGED", "CLOSED"}:
        kept = states.count("MERGED") / len(states)
        print(run("banditd", "outcome", f"--session={session['session']}", f"--kept={kept}"))
