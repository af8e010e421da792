"""Generates logs in three harnesses' formats: ordinary sessions of reading, editing and committing."""

import json
import random
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Record = dict[str, Any]
# Every id begins with this, so that a stretch of log can be repeated under new ids.
MARK = "abcdef"
STRETCH = 2_000_000
PROJECT = "/home/dev/project"
SOURCE = (
    '    if request.path == "/health":\n        return respond(200, {"ok": True})  # liveness\n'
)


def new_id() -> str:
    return MARK + str(uuid.UUID(int=random.getrandbits(128), version=4))[len(MARK) :]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def steps() -> Iterator[tuple[str | None, str, str]]:
    """Endless (file written or None, command or content, output)."""
    while True:
        file = f"src/module{random.randrange(40)}.py"
        yield None, f"sed -n 1,200p {file}", SOURCE * random.randrange(5, 60)
        yield file, SOURCE * random.randrange(2, 20), ""
        yield None, "python -m pytest -q 2>&1 | tail -20", "tests/test_app.py ....\n" * 12
        if random.random() < 0.1:
            line = f"[main {MARK}{random.getrandbits(24):06x}] fix: health\n 1 file changed\n"
            yield None, f'git add {file} && git commit -m "fix: health"', line


class ClaudeCode:
    def __init__(self, home: Path) -> None:
        self.id = new_id()
        self.path = home / f".claude/projects/-home-dev-p{random.randrange(20)}/{self.id}.jsonl"

    def record(self, role: str, content: object, **message: object) -> Record:
        if role == "assistant":
            usage = {"input_tokens": 10, "cache_read_input_tokens": 12000, "output_tokens": 50}
            message |= {"id": f"msg_{new_id()}", "model": "claude-sonnet-4-6", "usage": usage}
        return {
            "parentUuid": new_id(),
            "isSidechain": False,
            "type": role,
            "message": {"role": role, "content": content, **message},
            "uuid": new_id(),
            "timestamp": now(),
            "entrypoint": "sdk-cli",
            "cwd": PROJECT,
            "sessionId": self.id,
            "version": "2.1.358",
        }

    def head(self) -> list[Record]:
        return [self.record("user", "Fix the health check.")]

    def step(self, file: str | None, text: str, output: str) -> list[Record]:
        call: Record = {"type": "tool_use", "id": f"toolu_{new_id()}"}
        if file:
            call |= {"name": "Write", "input": {"file_path": f"{PROJECT}/{file}", "content": text}}
            output = f"File created successfully at: {PROJECT}/{file}"
        else:
            call |= {"name": "Bash", "input": {"command": text}}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
        details = {"toolUseResult": {"stdout": output, "stderr": "", "interrupted": False}}
        asked = self.record("assistant", [call], stop_reason="tool_use")
        return [asked, self.record("user", [result]) | ({} if file else details)]

    def tail(self) -> list[Record]:
        text = [{"type": "text", "text": "Done."}]
        return [self.record("assistant", text, stop_reason="end_turn")]


class Codex:
    def __init__(self, home: Path) -> None:
        self.id = new_id()
        day = f"2026/{random.randrange(1, 13):02}/{random.randrange(1, 29):02}"
        self.path = home / f".codex/sessions/{day}/rollout-2026-12-25T09-00-00-{self.id}.jsonl"

    def record(self, kind: str, **payload: object) -> Record:
        return {"timestamp": now(), "type": kind, "payload": payload}

    def head(self) -> list[Record]:
        meta = {"originator": "codex_exec", "source": "exec", "cli_version": "0.125.0"}
        prompt = [{"type": "input_text", "text": "Fix the health check."}]
        return [
            self.record("session_meta", id=self.id, cwd=PROJECT, **meta),
            self.record("turn_context", model="gpt-5.5", cwd=PROJECT),
            self.record("event_msg", type="task_started"),
            self.record("response_item", type="message", role="user", content=prompt),
        ]

    def step(self, file: str | None, text: str, output: str) -> list[Record]:
        if file:
            body = "".join(f"+{line}\n" for line in text.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {file}\n{body}*** End Patch\n"
            call = {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
            done = f"Success. Updated the following files:\nA {file}\n"
            output = json.dumps({"output": done, "metadata": {"exit_code": 0}})
        else:
            arguments = json.dumps({"cmd": text, "workdir": PROJECT})
            call = {"type": "function_call", "name": "exec_command", "arguments": arguments}
            output = f"Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n{output}"
        call_id, result = f"call_{new_id()}", f"{call['type']}_output"
        return [
            self.record("response_item", call_id=call_id, **call),
            self.record("response_item", call_id=call_id, type=result, output=output),
        ]

    def tail(self) -> list[Record]:
        return [self.record("event_msg", type="task_complete", last_agent_message="Done.")]


class Gptme:
    def __init__(self, home: Path) -> None:
        self.id = f"2026-12-25-{new_id()}"
        self.path = home / f".local/share/gptme/logs/{self.id}/conversation.jsonl"

    def record(self, role: str, content: str, **more: object) -> Record:
        stamp = datetime.now(UTC).replace(tzinfo=None).isoformat()
        return {"role": role, "content": content, "timestamp": stamp, **more}

    def reply(self, tool: str, fence: str, body: str) -> Record:
        usage = {"input_tokens": 10, "output_tokens": 50}
        timings = {"tool_ms_by_name": {tool: 1.0}}
        metadata = {"model": "openai/gpt-5.5", "usage": usage, "timings": timings}
        return self.record("assistant", f"```{fence}\n{body}\n```", metadata=metadata)

    def head(self) -> list[Record]:
        prompt = f"You are gptme v0.35.1, an assistant.\n**Working Directory:** {PROJECT}"
        system = self.record("system", prompt, hide=True, pinned=True)
        return [system, self.record("user", f"Fix the health check in {self.id}.")]

    def step(self, file: str | None, text: str, output: str) -> list[Record]:
        if file:
            saved = self.record("system", f"Saved to {file}")
            return [self.reply("save", f"save {file}", text), saved]
        ran = self.record("system", f"Ran command: `{text}`\n\n```stdout\n{output}\n```\n")
        return [self.reply("shell", "shell", text), ran]

    def tail(self) -> list[Record]:
        done = self.record("system", "Task complete. Autonomous session finished.")
        return [self.reply("complete", "complete", ""), done]


Writer = ClaudeCode | Codex | Gptme
WRITERS: list[Callable[[Path], Writer]] = [ClaudeCode, Codex, Gptme]


class Opencode:
    """A live database whose sessions repeat a recorded one."""

    def __init__(self, home: Path, sessions: int) -> None:
        fixtures = Path(__file__).resolve().parents[2] / "tests/fixtures/opencode"
        self.messages = json.loads(next(fixtures.glob("edit-commit/**/*.json")).read_text())[
            "messages"
        ]
        (home / ".local/share/opencode").mkdir(parents=True)
        self.database = sqlite3.connect(home / ".local/share/opencode/opencode.db")
        self.database.execute("PRAGMA journal_mode = wal")
        self.database.executescript((fixtures / "schema.sql").read_text())
        self.count = 0
        for session in range(sessions):
            row = "'p', NULL, '/home/dev/project', '1', NULL, 0, 0"
            self.database.execute(f"INSERT INTO session VALUES (?, {row})", [f"ses_{session}"])
            for message in self.messages:
                self.insert(f"ses_{session}", message)
        self.database.commit()

    def insert(self, session: str, message: Record) -> None:
        self.count += 1
        row = (f"{self.count:09}", session, json.dumps(message["info"]))
        self.database.execute("INSERT INTO message VALUES (?, ?, 0, 0, ?)", row)
        for at, part in enumerate(message["parts"]):
            values = (f"{row[0]}.{at}", row[0], session, json.dumps(part))
            self.database.execute("INSERT INTO part VALUES (?, ?, ?, 0, ?)", values)
        self.database.execute("REPLACE INTO event_sequence VALUES (?, ?)", (session, self.count))

    def add_message(self, session: int) -> None:
        self.insert(f"ses_{session}", self.messages[-1])
        self.database.commit()


def lines(records: list[Record]) -> str:
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def write(writer: Writer, size: int) -> Path:
    """One finished session of about `size` bytes."""
    writer.path.parent.mkdir(parents=True, exist_ok=True)
    head, stretch, endless = lines(writer.head()), "", steps()
    while len(stretch) < min(size, STRETCH):
        stretch += lines(writer.step(*next(endless)))
    with writer.path.open("w") as log:
        log.write(head + stretch)
        for number in range(1, size // STRETCH):
            mark = f"{number:06x}"
            log.write(stretch.replace(MARK, mark).replace(mark + writer.id[len(MARK) :], writer.id))
        log.write(lines(writer.tail()))
    return writer.path


def fill(home: Path, sessions: int, size: int) -> Path:
    for number in range(sessions):
        write(WRITERS[number % len(WRITERS)](home), size)
    return home
