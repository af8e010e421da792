"""What a long history costs: a year of sessions, against ten times as many."""

import os
import random
import statistics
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
class Home:
    """A home whose logs a daemon has read."""

    path: Path
    logs: list[Path]
    ingest_mb: float
    bytes_per_session: float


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


def prepare(home: Path, sessions: int) -> Home:
    home.mkdir()
    paths = fill(home, sessions)
    with rig.Daemon(home) as daemon:
        daemon.call("sync")
        ingest_mb = rig.peak_mb(daemon.process.pid)
    size = (home / ".local/state/banditd/banditd.db").stat().st_size
    return Home(home, paths, ingest_mb, size / sessions)


def resume_oldest(home: Home, daemon: rig.Daemon) -> None:
    append_turn(home.logs[0])
    daemon.call("sync")
    # The store is read through once after the start, to look for damage.
    before = 0.0
    while daemon.cpu() - before > 0.05:
        before = daemon.cpu()
        time.sleep(3)


def run(home: Home, command: str) -> rig.Cost:
    words = [rig.BANDITD, *command.split()]
    if command == "dashboard":
        words += ["-o", str(home.path / "page.html")]
    if command == "finish":
        words.append(str(home.logs.pop()))
        append_turn(Path(words[-1]))
    return rig.run(words, rig.environment(home.path))


def compare(command: str, year: Home, more: Home) -> str:
    """The two sizes take turns of about equal length, so that a busy machine slows both alike.
    Each one's median turn counts, after a first run that fills the page cache."""
    first = [run(home, command) for home in (year, more)]
    turns, repeats = (15, 1) if first[1].wall < 1 else (3, 5)
    large: list[float] = []
    small: list[float] = []
    for _ in range(turns):
        large.append(run(more, command).wall)
        small.extend(run(year, command).wall for _ in range(repeats))
    few, many = statistics.median(small), statistics.median(large)
    peaks = ", ".join(f"{cost.peak_mb:.0f} MB" for cost in first)
    return f"{many / few:.1f}× the time ({few:.3f} s, {many:.3f} s); {peaks}"


def history(scratch: Path) -> Iterator[tuple[str, str]]:
    year, more = (prepare(scratch / str(count), count) for count in (YEAR, 10 * YEAR))
    sizes = f"{year.bytes_per_session:.0f}, {more.bytes_per_session:.0f} bytes"
    yield "store, for each session", sizes
    yield "the daemon, reading them all", f"{year.ingest_mb:.0f} MB, {more.ingest_mb:.0f} MB"
    yield from queries(year, more)


def queries(year: Home, more: Home) -> Iterator[tuple[str, str]]:
    with rig.Daemon(year.path) as small, rig.Daemon(more.path) as large:
        resume_oldest(year, small)
        resume_oldest(more, large)
        for command in COMMANDS:
            yield f"`{command}`", compare(command, year, more)
        peaks = (f"{rig.peak_mb(daemon.process.pid):.0f} MB" for daemon in (small, large))
        yield "the daemon, resuming the oldest and answering these", ", ".join(peaks)
