"""What it costs to pick lessons for a long prompt from a large catalogue."""

import json
import random
import statistics
from collections.abc import Iterator
from pathlib import Path

import rig

WORDS = [
    "".join(random.Random(number).choices("abcdefghilmnoprstu", k=7)) for number in range(9000)
]
# As in real text, a few words are common and most are rare.
WEIGHTS = [1 / rank for rank in range(20, len(WORDS) + 20)]


def text(words: int) -> str:
    return " ".join(random.choices(WORDS, WEIGHTS, k=words))


def lesson(number: int) -> str:
    """One in five has a wildcard, and one in ten a pattern."""
    keywords = [text(2) for _ in range(6)] + [f"{text(1)} * {text(1)}"] * (number % 5 == 0)
    patterns = [rf"{text(1)}.{{0,80}}\d+"] * (number % 10 == 0)
    front = {"match": {"keywords": keywords, "patterns": patterns}, "description": text(20)}
    return f"---\n{json.dumps(front)}\n---\n{text(400)}\n"


def lessons(scratch: Path) -> Iterator[tuple[str, str]]:
    (scratch / "lessons").mkdir()
    for number in range(1500):
        (scratch / f"lessons/{number}.md").write_text(lesson(number))
    with rig.Daemon(scratch, 'lessons.folders = ["~/lessons"]') as daemon:
        daemon.call("sync")
        picks = []
        for number in range(5300):
            # The first runs fill the history that each pick learns from.
            prompt = text(1250 if number >= 5000 else 200)
            took, selection = daemon.timed("select", bandit="lessons", prompt=prompt, k=3)
            picks.append(took)
            records = [
                {"type": "session", "banditd": 1, "harness": "agent", "session": str(number)},
                {"type": "reply", "model": "m"},
                {"type": "write", "path": "a", "outcome": random.choice(["ok", "failed"])},
            ]
            log = scratch / f"{number}.jsonl"
            log.write_text("".join(json.dumps(record) + "\n" for record in records))
            daemon.call("finish", log=str(log), selection=selection["id"])
        ping = statistics.median(daemon.timed("ping")[0] for _ in range(300))
    pick = statistics.median(picks[5000:])
    measure = "a pick among 1,500 lessons for a prompt of 10 KB, after a new run, against `ping`"
    yield measure, f"{pick / ping:.0f}×, or {pick * 1000:.1f} ms"
