"""banditd's speed and memory, as ratios from one run.

    cargo build --release && python3 benches/speed [MEASURE...]

It needs about 12 GB in the temporary folder, and `history` takes an hour. Set AGENTSVIEW to that
program's path to compare with it, and EARLIER to that of another build of banditd.
"""

import argparse
import json
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import logs
import rig
from history import history
from large_repository import large_repository
from lessons import lessons
from tasks import attempting, many_attempts, planning

Rows = Iterator[tuple[str, str]]
MB = 1_000_000
SCAN_SHARE = 400
ARMS = [f"codex:model-{number}" for number in range(20)]
PARSE_ONLY = """
import json, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in path.open("rb"):
        try:
            json.loads(line)
        except ValueError:
            pass
"""


def median_cost(costs: Sequence[rig.Cost]) -> rig.Cost:
    return sorted(costs, key=lambda cost: cost.cpu)[len(costs) // 2]


def median_run(command: list[str], home: Path, times: int = 3) -> rig.Cost:
    return median_cost([rig.run(command, rig.environment(home)) for _ in range(times)])


def grade(home: Path, times: int = 3) -> rig.Cost:
    return median_run([rig.BANDITD, "grade", "--json", str(home)], home, times)


def cold_ingest(home: Path) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    shutil.rmtree(home / ".local/state", ignore_errors=True)
    with rig.Daemon(home) as daemon:
        daemon.call("sync")
        return daemon.age(), rig.peak_mb(daemon.process.pid)


def agentsview_sync(program: str, home: Path, scratch: Path) -> float:
    variables = rig.environment(scratch) | {
        "AGENTSVIEW_DATA_DIR": str(scratch / "agentsview"),
        "AGENTSVIEW_TELEMETRY_ENABLED": "0",
        "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
        "AGENTSVIEW_NO_DAEMON": "1",
        "CLAUDE_PROJECTS_DIR": str(home / ".claude/projects"),
        "CODEX_SESSIONS_DIR": str(home / ".codex/sessions"),
        "GPTME_DIR": str(home / ".local/share/gptme/logs"),
    }
    return rig.run([program, "sync"], variables).wall


def reading(scratch: Path, given: Path | None = None) -> Rows:
    home = given or logs.fill(scratch / "logs", 600, MB // 2)
    # They take turns, so that a busy machine slows both alike.
    parse = [sys.executable, "-c", PARSE_ONLY, str(home)]
    turns = [(grade(home, 1), median_run(parse, home, 1)) for _ in range(9)]
    ours, python = (median_cost(costs) for costs in zip(*turns, strict=True))
    yield "CPU time of `grade` against `json.loads`", f"{python.cpu / ours.cpu:.1f}× faster"
    seconds, peak = sorted(cold_ingest(home) for _ in range(3))[1]
    if program := os.environ.get("AGENTSVIEW"):
        theirs = agentsview_sync(program, home, scratch / "theirs")
        yield "cold ingest against `agentsview sync`", f"{theirs / seconds:.0f}× faster"
    yield "peak memory of `grade`, and of the daemon", f"{ours.peak_mb:.0f} MB, {peak:.0f} MB"
    if earlier := os.environ.get("EARLIER"):
        theirs = median_run([earlier, "grade", "--json", str(home)], home).cpu
        yield "CPU time of `grade` against an earlier build's", f"{ours.cpu / theirs:.2f}×"
    if not given:
        tenth = logs.fill(scratch / "tenth", 60, MB // 2)
        ingest = statistics.median(cold_ingest(tenth)[0] for _ in range(3))
        ratios = ours.cpu / grade(tenth).cpu, seconds / ingest
        yield "ten times the logs: `grade`, and ingest", "{:.1f}×, {:.1f}× the time".format(*ratios)


def outcomes(scratch: Path, repository: Path, published: Path) -> Rows:
    """Real sessions, and the repository that they worked in."""
    plain = [rig.BANDITD, "grade", "--json", str(published)]
    listed = subprocess.check_output(plain, env=rig.environment(scratch), text=True)
    records = [json.loads(line) for line in listed.splitlines()]
    last = datetime.fromisoformat(max(record["ended"] for record in records)) + timedelta(days=3)
    period = [f"--since={min(record['started'] for record in records)}", f"--until={last}"]
    git = median_run(["git", "--git-dir", str(repository), "log", "-p", *period], scratch)
    ours = median_run([*plain, "--repository", str(repository)], scratch)
    yield "grades and outcomes against `git log -p`", f"{ours.cpu / git.cpu:.1f}× the CPU time"
    yield "their peak memory", f"{ours.peak_mb:.0f} MB"


def huge(scratch: Path) -> Rows:
    logs.write(logs.ClaudeCode(scratch), 3000 * MB)
    peaks = grade(scratch, 1).peak_mb, cold_ingest(scratch)[1]
    yield "peak memory on one 3 GB log, likewise", "{:.0f} MB, {:.0f} MB".format(*peaks)


def append(scratch: Path) -> Rows:
    writer = logs.ClaudeCode(scratch)
    logs.write(writer, 200 * MB)
    with rig.Daemon(scratch) as daemon:
        daemon.call("sync")
        full, appends = daemon.cpu(), []
        for _ in range(9):
            before = daemon.cpu()
            with writer.path.open("a") as log:
                log.write(logs.lines(writer.step(None, "ls", "src") + writer.tail()))
            daemon.call("sync")
            appends.append(daemon.cpu() - before)
    share = statistics.median(appends) / full
    yield "a small append to a 200 MB log", f"{share:.1%} of a full read"


def select_times(daemon: rig.Daemon, times: int) -> list[float]:
    return [daemon.timed("select", arms=ARMS)[0] for _ in range(times)]


def with_observations(home: Path, count: int) -> Path:
    """A million synced rewards would take too long, so the rows go straight into the store."""
    with rig.Daemon(home):
        pass
    rows = ((ARMS[step % len(ARMS)], step + 1, random.random()) for step in range(count))
    store = sqlite3.connect(home / ".local/state/banditd/banditd.db")
    store.executemany(
        "INSERT INTO observations (bandit, arm, step, revision, kind, context, reward, at)"
        " VALUES ('harness', ?, ?, 0, 'reward', '', ?, 0)",
        rows,
    )
    store.executescript(
        f"""INSERT INTO bandits VALUES ('harness', {count});
        INSERT INTO totals SELECT bandit, arm, context, count(*), sum(reward > 0.5), sum(reward),
            sum(reward * reward), 0, 0, 0, 0, 0, 0, 0 FROM observations GROUP BY arm"""
    )
    store.close()
    rig.run([rig.BANDITD, "verify"], rig.environment(home))
    return home


def selecting(scratch: Path) -> Rows:
    homes = [with_observations(scratch / str(count), count) for count in (1000, 1_000_000)]
    pings: list[float] = []
    selects: tuple[list[float], ...] = ([], [])
    start_ups: tuple[list[float], ...] = ([], [])
    for _ in range(9):
        for size, home in enumerate(homes):
            with rig.Daemon(home) as daemon:
                start_ups[size].append(daemon.start_up)
                selects[size].extend(select_times(daemon, 300))
                pings.extend(daemon.timed("ping")[0] for _ in range(300))
    with rig.Daemon(homes[0]) as daemon:
        fresh = []
        for number in range(300):
            daemon.call("reward", arm=ARMS[number % len(ARMS)], reward=random.random())
            fresh.append(select_times(daemon, 1)[0] / daemon.timed("ping")[0])
    ping, few, many, quick, slow = map(statistics.median, (pings, *selects, *start_ups))
    yield "median `select` among 20 arms against `ping`", f"{few / ping:.1f}×"
    yield "the same, right after a new observation", f"{statistics.median(fresh):.1f}×"
    ratios = f"{many / few:.1f}×, {slow / quick:.1f}×"
    yield "`select` and start-up with 1,000,000 observations against 1,000", ratios


def launching(scratch: Path) -> Rows:
    """The time that `launch` adds to a pretend agent that ends at once."""
    agent = [str(Path(__file__).resolve().parents[2] / "examples/pretend-agent.sh"), "gpt-5.5"]
    variables = rig.environment(scratch) | {"TMPDIR": str(scratch)}
    with rig.Daemon(scratch, f"launch.commands.codex = {json.dumps(agent)}"):
        launch = [rig.BANDITD, "launch", "--arms", "codex:gpt-5.5", "Work."]
        ours, alone = (
            statistics.median(rig.run(command, variables).wall for _ in range(40))
            for command in (launch, agent)
        )
    added = f"{ours / alone:.1f}×, or {(ours - alone) * 1000:.0f} ms more"
    yield "`launch` against its pretend agent alone", added


def database(scratch: Path) -> Rows:
    """One new message among 10,000 of opencode's sessions, against reading them all."""
    writer = logs.Opencode(scratch, 10_000)
    with rig.Daemon(scratch) as daemon:
        daemon.call("sync")
        full, costs = daemon.cpu(), []
        for session in range(5):
            before = daemon.cpu()
            writer.add_message(session)
            # A database that has just changed is looked at once more, a second later.
            time.sleep(3)
            costs.append(daemon.cpu() - before)
    share = f"{statistics.median(costs) / full:.2%} of the CPU time of reading them all"
    yield "one new message in a database of 10,000 sessions", share


def backlog(scratch: Path) -> Rows:
    waiting = logs.fill(scratch / "waiting", 1200, MB // 2)
    with rig.Daemon(with_observations(scratch / "home", 1000)) as daemon:
        idle, busy = select_times(daemon, 5000), []
        (scratch / "home/.local/share").mkdir()
        for folder in (".claude", ".codex", ".local/share/gptme"):
            (waiting / folder).rename(scratch / "home" / folder)
        while not daemon.call("status")["backlog"]:
            time.sleep(0.002)
        while daemon.call("status")["backlog"]:
            busy += select_times(daemon, 200)
    slow, usual = (statistics.quantiles(times, n=100)[98] for times in (busy, idle))
    yield "`select` during a backlog against idle, 99th percentile", f"{slow / usual:.1f}×"


def many_logs(scratch: Path) -> Rows:
    cold_ingest(logs.fill(scratch, 100_000, 0))
    with rig.Daemon(scratch, config="") as daemon:
        daemon.call("sync")
        scanned, scan = daemon.age(), daemon.timed("sync")[0]
        # Scans are spaced by how long they take, so this spans one whole cycle.
        before, cycle = daemon.cpu(), max(60, SCAN_SHARE * scan) + 2 * scan
        time.sleep(cycle)
        idle = (daemon.cpu() - before) / cycle
    share = f"{daemon.start_up / scanned:.1%} of the way to the end of `sync`"
    yield "restart with 100,000 unchanged logs: the first `select` is answered", share
    yield "idle with 100,000 logs", f"{idle:.2%} of a core"


MEASURES: dict[str, Callable[[Path], Rows]] = {
    measure.__name__: measure
    for measure in (
        reading,
        huge,
        append,
        database,
        selecting,
        planning,
        lessons,
        launching,
        attempting,
        many_attempts,
        backlog,
        many_logs,
        large_repository,
        history,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="speed", description=__doc__)
    parser.add_argument("measure", nargs="*", help=", ".join(MEASURES))
    parser.add_argument("--logs", type=Path, help="measure reading on this scratch home instead")
    parser.add_argument("--repository", type=Path, help="measure their outcomes in this git folder")
    arguments = parser.parse_args()
    given = arguments.logs and [lambda scratch: reading(scratch, arguments.logs.resolve())]
    if given and arguments.repository:
        folders = arguments.repository.resolve(), arguments.logs.resolve()
        given = [lambda scratch: outcomes(scratch, *folders)]
    random.seed(1)
    print("| measure | result |\n|---|---|")
    for measure in given or [MEASURES[name] for name in arguments.measure or MEASURES]:
        with tempfile.TemporaryDirectory() as scratch:
            for name, result in measure(Path(scratch)):
                print(f"| {name} | {result} |", flush=True)


main()
