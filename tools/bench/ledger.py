#!/usr/bin/env python3
"""Time the ledger's commands beside pcl's, and its tree hash beside `git status`; and weigh it.

    ledger.py [--pcl PATH] [--events 10000] [--files 50000] [--verdicts 5000] MUSTER

pcl comes from `pip install project-loop-harness`; without it, only muster is timed. Its ledger is
new, while muster's holds --events events. Each figure is the median wall time of whole commands,
taken in turns. Exits 1 if a ratio misses its target.
"""

from __future__ import annotations

import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import Home, arguments

ROUNDS = 15
FILES_PER_FOLDER = 50
PCL_RATIO, GIT_RATIO = 1 / 20, 2.0
LEDGER_MIB = 64

Argv = Sequence[str]


def run(home: Home, cwd: Path, *argv: str) -> float:
    """Run a command that must succeed, and return its milliseconds."""
    began = time.perf_counter()
    done = subprocess.run(argv, cwd=cwd, env=home.env, capture_output=True, check=False)
    took = (time.perf_counter() - began) * 1000
    if done.returncode:
        sys.exit(f"{' '.join(argv)}: {(done.stderr + done.stdout).decode()[:500]}")
    return took


def medians(
    home: Home, rivals: list[tuple[Path, Argv]], prepare: Callable[[], None]
) -> list[float]:
    rounds = []
    for _ in range(ROUNDS + 1):
        prepare()
        rounds.append([run(home, cwd, *argv) for cwd, argv in rivals])
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


def commit(home: Home, root: Path) -> None:
    for step in ("init -q", "add -A", "commit -qm Save"):
        run(home, root, "git", *step.split())


def repository(home: Home, name: str, files: int) -> Path:
    for number in range(files):
        folder = number // FILES_PER_FOLDER
        home.write(f"{name}/src/{folder // 30}/{folder}/file{number}.txt", f"{number}\n" * 20)
    commit(home, home.path / name)
    return home.path / name


def set_up_muster(home: Home, root: Path, events: int) -> None:
    """An open goal with tasks, a change and a packet, after `events` pieces of evidence."""
    run(home, root, home.binary, "init", "--check", "true")
    commit(home, root)
    run(home, root, home.binary, "goal", "start", "Measure the ledger")
    for number in range(5):
        run(home, root, home.binary, "task", "add", f"Step {number}")
    (root / "change.txt").write_text("changed\n")
    home.run("verify", cwd=root)
    home.serve()
    address = next(home.path.rglob("muster.sock"))
    for number in range(events):
        params = {"cwd": str(root), "file": "change.txt", "summary": f"Note {number}"}
        request = {"id": "1", "method": "evidence.add", "params": params}
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(str(address))
            server.sendall(json.dumps(request).encode() + b"\n")
            if "result" not in (reply := json.loads(server.makefile().readline())):
                sys.exit(str(reply))
    home.run("server", "stop")


def report(name: str, times: list[float], rival: str, target: float) -> bool:
    line = f"{name:<26}{times[0]:8.1f} ms"
    ratio = times[0] / times[1] if len(times) > 1 else None
    if ratio is not None:
        line += f"   {rival} {times[1]:6.1f} ms   ratio {ratio:.3f}, target {target:.3f}"
    holds = ratio is None or ratio <= target
    print(line if holds else f"{line}   MISSED", flush=True)
    return holds


def commands(home: Home, pcl: str | None, events: int) -> list[bool]:
    ours, theirs = repository(home, "ours", 200), repository(home, "theirs", 200)
    set_up_muster(home, ours, events)
    if pcl:
        run(home, theirs, pcl, "init")
        run(home, theirs, pcl, "start", "Measure the ledger")

    def write_log() -> None:
        for root in (ours, theirs):
            (root / ".git/test.log").write_text(f"passed at {time.time_ns()}\n" * 100)

    add = ["evidence", "add", "--file", ".git/test.log", "--summary", "A log"]
    results = []
    for name, args, more in (
        ("next", ["next"], []),
        ("resume", ["resume"], []),
        ("evidence add", add, ["--copy"]),
    ):
        rivals: list[tuple[Path, Argv]] = [(ours, [home.binary, *args])]
        if pcl:
            rivals.append((theirs, [pcl, *args, *more]))
        results.append(report(name, medians(home, rivals, write_log), "pcl", PCL_RATIO))
    return results


def tree_hash(home: Home, files: int) -> list[bool]:
    """`muster next` hashes the tree, so its whole time is an upper bound."""
    root = repository(home, "large", files)
    # git reads a file again for as long as it is no older than the index.
    time.sleep(1.1)
    run(home, root, "git", "status")
    index = (root / ".git/index").stat()
    print(f"{'first tree hash':<26}{run(home, root, home.binary, 'next'):8.1f} ms")
    status = ["git", "--no-optional-locks", "status", "--porcelain"]
    rivals: list[tuple[Path, Argv]] = [(root, [home.binary, "next"]), (root, status)]

    def edit() -> None:
        (root / "src/0/0/file0.txt").write_text(f"{time.time_ns()}\n")
        time.sleep(0.05)

    results = [
        report(name, medians(home, rivals, prepare), "git status", GIT_RATIO)
        for name, prepare in (("tree hash", lambda: None), ("tree hash after an edit", edit))
    ]
    after = (root / ".git/index").stat()
    untouched = (after.st_ino, after.st_ctime_ns) == (index.st_ino, index.st_ctime_ns)
    print("the index is untouched" if untouched else "THE INDEX WAS WRITTEN")
    return [*results, untouched]


def size(home: Home, verdicts: int) -> list[bool]:
    """Each verdict is on another version of a 20 KB file, and has a 10 KB log."""
    root = repository(home, "busy", 200)
    run(home, root, home.binary, "init", "--check", "head -c 10000 src/0/0/file0.txt")
    commit(home, root)
    largest = 0.0
    for number in range(verdicts):
        (root / "src/0/0/file0.txt").write_text(os.urandom(10_000).hex("\n", 40))
        run(home, root, home.binary, "verify")
        if number % 10 == 9:
            blocks = sum(path.lstat().st_blocks for path in (root / ".git/muster").rglob("*"))
            largest = max(largest, blocks / 2048)
    run(home, root, home.binary, "validate")
    line = f"largest size in {verdicts} verdicts {largest:6.1f} MiB, target {LEDGER_MIB}"
    print(line if largest < LEDGER_MIB else f"{line}   MISSED")
    return [largest < LEDGER_MIB]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--pcl", default=shutil.which("pcl"))
    parser.add_argument("--events", type=int, default=10_000, help="0 leaves this part out")
    parser.add_argument("--files", type=int, default=50_000, help="0 leaves this part out")
    parser.add_argument("--verdicts", type=int, default=5000, help="0 leaves this part out")
    options = parser.parse_args()
    with Home(options.muster) as home:
        results = commands(home, options.pcl, options.events) if options.events else []
        results += tree_hash(home, options.files) if options.files else []
        results += size(home, options.verdicts) if options.verdicts else []
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
