"""How banditd does on real sessions that repositories publish as Entire checkpoints.

    python3 benches/published.py FOLDER REPOSITORY...

Each repository is a mirror (`git clone --mirror`). Its logs are unpacked below FOLDER. They hold
their authors' names and code, so keep that folder to yourself.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

BANDITD = str(Path(os.environ.get("BANDITD", "target/release/banditd")).resolve())
Record = dict[str, Any]


def git(repository: str, *arguments: str) -> bytes:
    command = ["git", "-C", repository, *arguments]
    return subprocess.run(command, capture_output=True, check=False).stdout


def unpack(repository: str, folder: Path) -> dict[Path, set[str]]:
    """Each checkpoint has a copy of its session's log so far. Returns each log's checkpoints."""
    folder.mkdir(parents=True, exist_ok=True)
    checkpoints: dict[Path, set[str]] = defaultdict(set)
    sizes: Counter[Path] = Counter()
    refs = git(repository, "for-each-ref", "--format=%(refname)").decode().split()
    for ref in (ref for ref in refs if "entire/checkpoints" in ref):
        listing = git(repository, "ls-tree", "-rl", ref).decode()
        for blob, size, place in re.findall(r"(\w+) +(\d+)\t(.*)full\.jsonl\n", listing):
            about = json.loads(git(repository, "show", f"{ref}:{place}metadata.json") or "{}")
            if not (about.get("session_id") and int(size)):
                continue
            log = folder / (re.sub(r"\W", "-", about["session_id"]) + ".jsonl")
            checkpoints[log].add(about.get("checkpoint_id", ""))
            if int(size) > sizes[log]:
                sizes[log] = log.write_bytes(git(repository, "cat-file", "blob", blob))
    return checkpoints


def named_by_commits(repository: str, revision: str) -> set[str]:
    messages = git(repository, "log", "--format=%B", revision).decode(errors="replace")
    return set(re.findall(r"Entire-Checkpoint: *(\w+)", messages))


def graded(repository: str, folder: Path) -> list[Record]:
    command = [BANDITD, "grade", "--json", "--repository", repository, str(folder)]
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(command, env={"HOME": home}, stdout=subprocess.PIPE, check=False)
    return [json.loads(line) for line in done.stdout.splitlines()]


def area_under_curve(cases: list[tuple[bool, float]]) -> float:
    """The chance that a merged session scores above one that was not."""
    merged, others = ([score for label, score in cases if label == side] for side in (True, False))
    wins = sum((one > other) + (one == other) / 2 for one in merged for other in others)
    return wins / (len(merged) * len(others))


def main(folder: str, *repositories: str) -> None:
    fates: Counter[str] = Counter()
    states: Counter[str] = Counter()
    labelled: list[tuple[bool, Record]] = []
    for number, repository in enumerate(repositories):
        logs = Path(folder, str(number)).resolve()
        checkpoints = unpack(repository, logs)
        merged, anywhere = (
            named_by_commits(repository, revision) for revision in ("HEAD", "--all")
        )
        fates["logs"] += len(checkpoints)
        for record in graded(repository, logs):
            hidden = {place["kind"] for place in record["unread_examples"] if place["work"]}
            lacks_logs = hidden == {"missing:sub-agent-log"}
            fates["held for unpublished sub-agents" if lacks_logs else record["status"]] += 1
            states[record["outcome"]["state"]] += 1
            if own := checkpoints[Path(record["log"])] & anywhere:
                labelled.append((bool(own & merged), record))
    print("sessions:", dict(fates), "\noutcomes:", dict(states))
    known = [(label, record) for label, record in labelled if record["outcome"]["kept"] is not None]
    were_merged = sum(label for label, _ in known)
    print(f"{len(known)} of {len(labelled)} with a commit are known; {were_merged} were merged")
    kept = area_under_curve([(label, it["outcome"]["kept"]) for label, it in known])
    grade = area_under_curve([(label, it["grade"]) for label, it in known if it["grade"]])
    print(f"area under the curve: kept {kept:.2f}, grade {grade:.2f}")


main(*sys.argv[1:])
