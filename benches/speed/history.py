"""What a long history costs: a year of sessions, against ten times as many."""

import os
import random
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import logs
import rig

YEAR = int(os.environ.get("SESSIONS", "70000"))
COMMANDS = [
    "status",
    "finish",
    "arms",
    "sessions",
    "sessions --json",
    "report",
    "metrics",
    "audit",
    "lessons",
    "lessons --outcomes",
    "dashboard",
    "verify",
]


@dataclass
class Figures:
    ingest_mb: float
    daemon_mb: float
    bytes_per_session: float
    commands: dict[str, rig.Cost]


def repository(home: Path) -> Path:
    """Its reflog and its branch reach back before the first session."""
    long_ago = (datetime.now(UTC) - timedelta(days=400)).isoformat()
    variables = rig.environment(home) | {
        "GIT_COMMITTER_DATE": long_ago,
        "GIT_AUTHOR_DATE": long_ago,
    }
    git = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.com"]
    subprocess.run([*git, "init", "-qb", "main", home / "project"], env=variables, check=True)
    commit = [*git, "commit", "-qm", "start", "--allow-empty"]
    subprocess.run(commit, cwd=home / "project", env=variables, check=True)
    return home / "project"


def fill(home: Path, sessions: int) -> list[Path]:
    """Short sessions of 30 models over the last year, each with an edit, a commit and lessons."""
    project, start = str(repository(home)), datetime.now(UTC) - timedelta(days=365)
    writer = logs.ClaudeCode(home)
    hook = {"type": "hook_additional_context", "content": ["## Matched Lessons\nLESSONS"]}
    records = [*writer.head(), writer.record("attachment", "") | {"attachment": hook}]
    records += writer.step(*next(islice(logs.steps(), 1, None)))
    records += writer.step(None, "git commit -am fix", f"[main {logs.MARK}0] fix\n") + writer.tail()
    text = logs.lines([record | {"timestamp": "TIME"} for record in records])
    template, paths = text.replace(logs.PROJECT, project), []
    for number in range(sessions):
        mark, ended = f"{number:06x}", start + timedelta(days=365 * number / sessions)
        lessons = (f"*Source: lessons/{name}.md*\\n" for name in random.sample(range(100), 3))
        text = template.replace(logs.MARK, mark).replace("TIME", ended.isoformat())
        text = text.replace("claude-sonnet-4-6", f"model-{number % 30}")
        name = writer.path.name.replace(logs.MARK, mark)
        paths.append(home / f".claude/projects/p{number // 1000}/{name}")
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        paths[-1].write_text(text.replace("LESSONS", "".join(lessons)))
    return paths


def append_turn(log: Path) -> None:
    writer = logs.ClaudeCode(log.parent)
    writer.id = log.stem
    with log.open("a") as file:
        file.write(logs.lines(writer.head() + writer.step(None, "ls", "src") + writer.tail()))


def finish(home: Path, log: Path) -> rig.Cost:
    append_turn(log)
    return rig.run([rig.BANDITD, "finish", str(log)], rig.environment(home))


def measure(home: Path, sessions: int) -> Figures:
    home.mkdir()
    paths = fill(home, sessions)
    with rig.Daemon(home) as daemon:
        daemon.call("sync")
        ingest_mb = rig.peak_mb(daemon.process.pid)
    size = (home / ".local/state/banditd/banditd.db").stat().st_size
    with rig.Daemon(home) as daemon:
        append_turn(paths[0])
        daemon.call("sync")
        # The store is read through once after the start, to look for damage.
        before = 0.0
        while daemon.cpu() - before > 0.05:
            before = daemon.cpu()
            time.sleep(1)
        costs = {}
        for command in COMMANDS:
            words = [rig.BANDITD, *command.split()]
            words += ["-o", str(home / "page.html")] if command == "dashboard" else []
            times = 15 if command in ("status", "finish") else 2
            runs = (
                finish(home, log) if command == "finish" else rig.run(words, rig.environment(home))
                for log in paths[-times:]
            )
            costs[command] = min(runs, key=lambda cost: cost.wall)
        return Figures(ingest_mb, rig.peak_mb(daemon.process.pid), size / sessions, costs)


def history(scratch: Path) -> Iterator[tuple[str, str]]:
    year, more = (measure(scratch / str(count), count) for count in (YEAR, 10 * YEAR))
    yield (
        "store, for each session",
        f"{year.bytes_per_session:.0f}, {more.bytes_per_session:.0f} bytes",
    )
    yield "the daemon, reading them all", f"{year.ingest_mb:.0f} MB, {more.ingest_mb:.0f} MB"
    yield "the daemon, resuming the oldest", f"{year.daemon_mb:.0f} MB, {more.daemon_mb:.0f} MB"
    for command, few in year.commands.items():
        many = more.commands[command]
        peaks = f"{few.peak_mb:.0f} MB, {many.peak_mb:.0f} MB"
        yield f"`{command}`", f"{many.wall / few.wall:.1f}× the time; {peaks}"
