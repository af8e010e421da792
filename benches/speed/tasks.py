"""What tasks cost: planning an attempt, starting one, and a long history of them."""

import json
import random
import sqlite3
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

import rig
from history import repository

Rows = Iterator[tuple[str, str]]
STORE = ".local/state/banditd/banditd.db"


def arms(count: int) -> list[str]:
    return [f"codex:model-{number}" for number in range(count)]


def with_attempts(home: Path, count: int, names: list[str]) -> Path:
    """Playing them all would take too long, so one task's row is copied, and verdicts are added."""
    with rig.Daemon(home) as daemon:
        selection = daemon.call("select", arms=names, task="first")
        told = {"selection": selection["id"], "passed": True, "cost": 1.0}
        daemon.call("reward", arm=selection["picks"][0]["arm"], reward=0.6, **told)
    verdicts = (
        {
            "passed": random.random() < 0.7,
            "failed_before": random.sample(names, random.choice([0, 0, 0, 1])),
            "cost": random.random(),
        }
        for _ in range(count)
    )
    store = sqlite3.connect(home / STORE)
    store.executemany(
        "INSERT INTO observations (bandit, arm, step, revision, kind, context, reward, at, verdict)"
        " VALUES ('harness', ?, ?, 0, 'reward', '', 0.6, 0, ?)",
        ((random.choice(names), step, json.dumps(it)) for step, it in enumerate(verdicts, 2)),
    )
    store.executescript(
        f"""UPDATE bandits SET steps = {count + 1};
        DELETE FROM totals;
        INSERT INTO totals SELECT bandit, arm, context, count(*), count(*), sum(reward),
            sum(reward * reward), 0, 0, 0, 0, 0, 0, 0 FROM observations GROUP BY arm;
        INSERT INTO tasks SELECT NULL, step, step, solved, json_set(task, '$.key', '' || step)
            FROM tasks, observations WHERE step > 1;
        UPDATE task_totals SET tasks = {count + 1} WHERE state = 'solved'"""
    )
    store.close()
    rig.run([rig.BANDITD, "verify"], rig.environment(home))
    return home


def play(daemon: rig.Daemon, names: list[str], tasks: int) -> list[float]:
    """The median times of a task's `select` and a plain one, with and without a new verdict."""
    rounds = []
    for number in range(tasks):
        times = []
        for task in (f"task-{number}", None):
            fresh, _ = daemon.timed("select", arms=names, task=task)
            again, selection = daemon.timed("select", arms=names, task=task)
            told = {"selection": selection["id"], "passed": random.random() < 0.7, "cost": 0.5}
            daemon.call("reward", arm=selection["picks"][0]["arm"], reward=0.6, **told)
            times += [fresh, again]
        rounds.append(times)
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def planning(scratch: Path) -> Rows:
    with rig.Daemon(with_attempts(scratch / "20", 10_000, arms(20))) as daemon:
        fresh, again, plain_fresh, plain_again = play(daemon, arms(20), 300)
    ratios = f"{again / plain_again:.1f}×, {fresh / plain_fresh:.1f}×"
    yield "a task's `select` among 20 arms against a plain one, and after a new verdict", ratios
    with rig.Daemon(with_attempts(scratch / "200", 100_000, arms(200))) as daemon:
        fresh = play(daemon, arms(200), 100)[0]
    yield "a task's `select` among 200 arms, after a new verdict", f"{fresh * 1000:.1f} ms"


def many_attempts(scratch: Path) -> Rows:
    peaks = []
    for count in (70_000, 700_000):
        home = with_attempts(scratch / str(count), count, arms(20))
        with rig.Daemon(home) as daemon:
            play(daemon, arms(20), 300)
            listing = rig.run([rig.BANDITD, "tasks", "--json"], rig.environment(home))
            peaks.append((rig.peak_mb(daemon.process.pid), listing.peak_mb))
    for name, both in zip(("the daemon", "`tasks --json`"), zip(*peaks, strict=True), strict=True):
        measure = f"peak memory of {name} at 70,000 and 700,000 attempts"
        yield measure, "{:.0f} MB, {:.0f} MB".format(*both)


AGENT = """
log=$HOME/$1.jsonl
echo "$1" > work.txt
cat > "$log" <<END
{"type":"session","banditd":1,"harness":"agent","session":"$1","cwd":"$PWD"}
{"type":"reply","model":"m"}
{"type":"write","path":"work.txt","outcome":"ok"}
{"type":"end","ending":"completed"}
END
echo "{\\"log\\":\\"$log\\"}"
"""
BY_HAND = """
git worktree add -qb "by-hand-$$" ../by-hand && cd ../by-hand && sh -c "$1" agent "$$" &&
git add -A && git commit -qm work && cd - && git worktree remove --force ../by-hand
"""


def attempting(scratch: Path) -> Rows:
    """An attempt against the same agent and the least that git must do for it."""
    project, variables = repository(scratch), rig.environment(scratch)
    for setting in (["user.name", "dev"], ["user.email", "dev@example.com"]):
        subprocess.run(["git", "config", *setting], cwd=project, env=variables, check=True)
    agent = json.dumps(["sh", "-c", AGENT, "agent", "{session}"])
    launch = [rig.BANDITD, "launch", "--arms=agent:m", f"--dir={project}", "--check=true", "Work."]
    by_hand = ["sh", "-c", f'cd "$0" && {BY_HAND.strip()}', str(project), AGENT]
    with rig.Daemon(scratch, f"launch.commands.agent = {agent}"):
        turns = [[rig.run(words, variables).wall for words in (launch, by_hand)] for _ in range(40)]
    ours, alone = (statistics.median(times) for times in zip(*turns, strict=True))
    added = f"{ours / alone:.1f}×, or {(ours - alone) * 1000:.0f} ms more"
    yield "a checked attempt against its agent and git alone", added
