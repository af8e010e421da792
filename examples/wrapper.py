#!/usr/bin/env python3
"""Reports a run of a harness that banditd cannot read, in its events format.

    wrapper.py HARNESS MODEL COMMAND...

The commands stand in for what a model would ask for; they run in the current folder. In a real
wrapper, call `record` from wherever the harness runs its tools.
"""

import json
import os
import subprocess
import sys
import uuid
from datetime import UTC, datetime
from pathlib import Path

harness, model, *commands = sys.argv[1:]
session = str(uuid.uuid4())
data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
log = data / "banditd/events" / f"{session}.jsonl"
log.parent.mkdir(parents=True, exist_ok=True)


def record(kind: str, **fields: object) -> None:
    line = json.dumps({"type": kind, "time": datetime.now(UTC).isoformat(), **fields})
    with log.open("a") as file:
        file.write(line + "\n")


record("session", banditd=1, harness=harness, session=session, cwd=os.getcwd(), mode="headless")
for command in commands:
    record("reply", model=model)
    ran = subprocess.run(
        ["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    output = ran.stdout.decode(errors="replace")
    record("command", command=command, exit_code=ran.returncode, output=output)
record("reply", model=model)
record("end", ending="completed")
print(log)
