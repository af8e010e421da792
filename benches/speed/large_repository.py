"""The outcome of one session in a large repository, against `git log -p` over the same commits."""

import json
import random
import subprocess
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import rig

FILES, COMMITS, DAY = 30_000, 600, 86_400
LAYOUTS: dict[str, Callable[[int], str]] = {
    "900 folders": lambda file: f"src/{file % 30}/{file // 30 % 30}/file_{file}.py",
    "30 folders": lambda file: f"src/{file % 30}/file_{file}.py",
}


def code(name: str, lines: int) -> str:
    return "".join(f"{name}_{line} = load_setting('{name}', {line})\n" for line in range(lines))


def commit(second: int, files: dict[str, str]) -> str:
    """In the language of `git fast-import`."""
    head = f"commit refs/heads/main\ncommitter Dev <dev@example.com> {second} +0000\ndata 0\n"
    return head + "".join(
        f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()
    )


def make_repository(folder: Path, path_of: Callable[[int], str], start: int) -> None:
    texts = {path_of(file): code(f"old{file}", 40) for file in range(FILES)}
    stream = [commit(start - DAY, texts), commit(start + 60, {"new.py": code("new", 24)})]
    for number in range(COMMITS - 1):
        path = path_of(random.randrange(FILES))
        texts[path] += code(f"more{number}", 3)
        stream.append(commit(start + 120 + 400 * number, {path: texts[path]}))
    variables = rig.environment(folder)
    subprocess.run(["git", "init", "-qb", "main", str(folder)], env=variables, check=True)
    git = ["git", "-C", str(folder)]
    imported = "".join(stream).encode()
    subprocess.run([*git, "fast-import", "--quiet"], input=imported, env=variables, check=True)
    subprocess.run([*git, "repack", "-adfq"], env=variables, check=True)


def write_log(log: Path, folder: Path, start: int) -> None:
    records: list[dict[str, object]] = [
        {"type": "session", "banditd": 1, "harness": "h", "session": "s", "cwd": str(folder)},
        {"type": "write", "path": "new.py", "content": code("new", 24), "outcome": "ok"},
        {"type": "reply", "model": "m"},
        {"type": "end", "ending": "completed"},
    ]
    when = {"time": datetime.fromtimestamp(start, UTC).isoformat()}
    log.write_text("".join(json.dumps(record | when) + "\n" for record in records))


def large_repository(scratch: Path) -> Iterator[tuple[str, str]]:
    start, variables = int(time.time()) - 6 * DAY, rig.environment(scratch)
    for layout, path_of in LAYOUTS.items():
        folder, log = scratch / layout, scratch / f"{layout}.jsonl"
        make_repository(folder, path_of, start)
        write_log(log, folder, start)
        grade = [rig.BANDITD, "grade", "--json", "--outcomes", str(log)]
        outcome = json.loads(subprocess.check_output(grade, env=variables))["outcome"]
        if outcome["kept"] != 1:
            raise RuntimeError(f"the outcome is wrong: {outcome}")
        git = ["git", "-C", str(folder), "log", "-p", f"-{COMMITS}"]
        turns = [[rig.run(command, variables).cpu for command in (grade, git)] for _ in range(9)]
        ratios = sorted(ours / theirs for ours, theirs in turns)
        measure = f"an outcome over {COMMITS} commits, with {FILES:,} files in {layout}"
        yield measure, f"{ratios[4]:.1f}× the CPU time of `git log -p`"
