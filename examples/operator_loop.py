#!/usr/bin/env python3
"""An operator loop on banditd's socket: ask what to run, run it, and say that it is over.

It is for a loop that must start its agents itself; `banditd launch` does all this in one command.
AGENT is your own script. It is called as `AGENT MODEL HARNESS LESSON...`, runs one session, and
prints {"log": PATH} or {"session": ID}. pretend-agent.sh is one that costs nothing.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

NO_ARM_IS_FREE = -32001
REPLY_SECONDS = 120


class RefusalError(Exception):
    """An error reply, as docs/reference/protocol.md lists them."""

    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(error["message"])
        self.code: int = error["code"]
        self.data: dict[str, Any] = error.get("data") or {}


def default_socket() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
    return Path(os.environ.get("XDG_RUNTIME_DIR") or state) / "banditd/banditd.sock"


def call(address: Path, method: str, **params: object) -> dict[str, Any]:
    """Connects for each request, so that the daemon may restart while an agent runs."""
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    with socket.socket(socket.AF_UNIX) as link:
        # Under systemd the socket accepts even while the daemon cannot start.
        link.settimeout(REPLY_SECONDS)
        try:
            link.connect(str(address))
        except OSError as error:
            raise ConnectionError(f"no daemon answers at {address}: {error}") from error
        link.sendall(json.dumps(request).encode() + b"\n")
        with link.makefile("rb") as replies:
            line = replies.readline()
    if not line:
        raise ConnectionError("the daemon closed the connection")
    reply = json.loads(line)
    if "error" in reply:
        raise RefusalError(reply["error"])
    result: dict[str, Any] = reply["result"]
    return result


def select(options: argparse.Namespace, **params: object) -> tuple[int, list[str]]:
    """The selection's id and its picks. Waits while every candidate is out."""
    while True:
        try:
            selection = call(options.socket, "select", context=options.context, **params)
        except RefusalError as refusal:
            if refusal.code != NO_ARM_IS_FREE:
                raise
            print(f"waiting: {refusal}", file=sys.stderr)
            # A cooldown can end early, and a disabled arm has no time at which it is free.
            wait = refusal.data.get("retry_after")
            time.sleep(options.longest_wait if wait is None else min(wait, options.longest_wait))
        else:
            for warning in selection["warnings"]:
                print(warning, file=sys.stderr)
            return selection["id"], [pick["arm"] for pick in selection["picks"]]


def run_once(options: argparse.Namespace) -> None:
    arm_selection, [arm] = select(options, arms=options.arms.split(","))
    selections = [arm_selection]
    lessons: list[str] = []
    if options.lessons:
        selection, lessons = select(options, bandit="lessons", k=options.lessons)
        selections.append(selection)

    # A run that failed is still graded, by what its log shows.
    command = [options.agent, *reversed(arm.split(":", 1)), *lessons]
    ran = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if not ran.stdout.strip():
        call(options.socket, "finish", selection=selections, failure="no log")
        print(f"{arm} left no log, and cools down", file=sys.stderr)
        return
    record = call(options.socket, "finish", selection=selections, **json.loads(ran.stdout))
    print(arm, record["status"], record["reason"] or f"{record['grade']:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", metavar="RUNS", type=int)
    parser.add_argument("agent", metavar="AGENT")
    parser.add_argument("--arms", default="codex:gpt-5.5,codex:gpt-5.4", help="the candidates")
    parser.add_argument("--context", default="code", help="the kind of work")
    parser.add_argument("--lessons", type=int, default=0, help="how many from lessons.folders")
    parser.add_argument("--longest-wait", type=float, default=60, help="seconds between tries")
    parser.add_argument("--socket", type=Path, default=default_socket())
    options = parser.parse_args()
    try:
        for _ in range(options.runs):
            run_once(options)
    except (OSError, RefusalError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
