"""Runs banditd in a scratch home, and measures processes."""

import json
import os
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

BANDITD = str(Path(os.environ.get("BANDITD", "target/release/banditd")).resolve())


def environment(home: Path) -> dict[str, str]:
    runtime = str(home / "run")
    return {"PATH": os.environ["PATH"], "HOME": str(home), "XDG_RUNTIME_DIR": runtime, "TZ": "UTC"}


def peak_mb(pid: int) -> float:
    """`ru_maxrss` would not do: a child inherits it from this process."""
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith("VmHWM:"):
            return int(line.split()[1]) / 1000
    return 0.0


@dataclass
class Cost:
    wall: float
    cpu: float
    peak_mb: float


def run(command: list[str], variables: dict[str, str]) -> Cost:
    began, peak = time.perf_counter(), 0.0
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, env=variables, stdout=quiet, stderr=quiet)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = peak_mb(process.pid) or peak
        time.sleep(0.002)
    process.returncode = ended[1]
    if process.returncode:
        raise RuntimeError(f"{command[:2]} failed")
    return Cost(time.perf_counter() - began, ended[2].ru_utime + ended[2].ru_stime, peak)


class Daemon:
    """A daemon that has answered its first request. Each run in a home shares one store."""

    def __init__(self, home: Path, config: str = 'settle = "0s"\nidle = "0s"\n') -> None:
        (home / ".config/banditd").mkdir(parents=True, exist_ok=True)
        (home / ".config/banditd/config.toml").write_text("backfill = true\n" + config)
        self.began = time.perf_counter()
        with (home / "stderr").open("w") as log:
            self.process = subprocess.Popen([BANDITD, "run"], env=environment(home), stderr=log)
        self.link = socket.socket(socket.AF_UNIX)
        while self.link.connect_ex(str(home / "run/banditd/banditd.sock")):
            if self.process.poll() is not None:
                raise RuntimeError((home / "stderr").read_text())
            time.sleep(0.0002)
        self.replies = self.link.makefile("rb")
        self.call("select", arms=["a:b"])
        self.start_up = self.age()

    def age(self) -> float:
        return time.perf_counter() - self.began

    def timed(self, method: str, **params: object) -> tuple[float, Any]:
        """Only the round trip is timed, not Python's handling of JSON."""
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        line = request.encode() + b"\n"
        began = time.perf_counter()
        self.link.sendall(line)
        reply = self.replies.readline()
        return time.perf_counter() - began, json.loads(reply)["result"]

    def call(self, method: str, **params: object) -> Any:
        return self.timed(method, **params)[1]

    def cpu(self) -> float:
        """Seconds on a core so far, over all threads."""
        return time.clock_gettime((~self.process.pid << 3) | 2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.link.close()
        self.process.terminate()
        self.process.wait()
