"""Adds opencode sessions to the live database that its argument names, one for each line of input."""

import json
import sqlite3
import sys
import time

database = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=0)
for line in sys.stdin:
    name, now = f"ses_{line.strip()}", time.time_ns() // 1_000_000
    row = (name, '[{"permission": "question", "action": "deny"}]', now, now)
    database.execute("INSERT INTO session VALUES (?, 'p', NULL, '/p', '1', ?, ?, ?)", row)
    info = {"role": "assistant", "modelID": "m", "time": {"created": now}}
    row = (name, name, now, now, json.dumps(info))
    database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", row)
    for step, status in enumerate(["running", "completed"]):
        state = {"status": status, "input": {"command": "git commit -am work"}}
        if status == "completed":
            state |= {"output": f"[main {int(line):07x}] work", "metadata": {"exit": 0}}
            info |= {"finish": "stop", "time": {"created": now, "completed": now}}
        part = json.dumps({"type": "tool", "tool": "bash", "state": state})
        database.execute("BEGIN IMMEDIATE")
        database.execute("REPLACE INTO part VALUES (?, ?, ?, ?, ?)", (name, name, name, now, part))
        database.execute("UPDATE message SET data = ? WHERE id = ?", (json.dumps(info), name))
        database.execute("REPLACE INTO event_sequence VALUES (?, ?)", (name, step + 1))
        database.execute("COMMIT")
    print(name, flush=True)
