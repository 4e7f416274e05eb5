"""Black-box pieces for checking a multiplexer: a scratch home and an outer terminal."""

from __future__ import annotations

import argparse
import fcntl
import json
import os
import pty
import re
import select
import shutil
import signal
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

# What an xterm-like terminal answers; clients wait for these at start-up.
REPLIES = {
    rb"\x1b\[0?c": b"\x1b[?62;22c",
    rb"\x1b\[>0?c": b"\x1b[>41;390;0c",
    rb"\x1b\[6n": b"\x1b[1;1R",
    rb"\x1b\[14t": b"\x1b[4;1000;2000t",
    rb"\x1b\[16t": b"\x1b[6;20;10t",
    rb"\x1b\]10;\?": b"\x1b]10;rgb:dddd/dddd/dddd\x1b\\",
    rb"\x1b\]11;\?": b"\x1b]11;rgb:1111/1111/1111\x1b\\",
}
HERDR_CONFIG = "onboarding = false\n[update]\nversion_check = false\nmanifest_check = false\n"
GIT_SETTINGS = "[user]\nname = Test\nemail = test@example.invalid\n[gc]\nauto = 0\n"


def until(check: Callable[[], Any], what: str, seconds: float = 10) -> Any:
    """Return the first true value of `check`, or raise TimeoutError naming `what`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if value := check():
            return value
        time.sleep(0.02)
    raise TimeoutError(f"no {what} within {seconds} s")


def arguments(description: str | None) -> argparse.ArgumentParser:
    """A benchmark's command line, which begins with the binary."""
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=description, formatter_class=layout)
    parser.add_argument("muster")
    return parser


class Home:
    """A scratch HOME. Leaving it ends every process that was started under it."""

    def __init__(self, binary: str) -> None:
        self.binary = os.path.realpath(shutil.which(binary) or binary)
        self.path = Path(tempfile.mkdtemp(prefix="mx"))
        (self.path / "run").mkdir(mode=0o700)
        (self.path / "bin").mkdir()
        self.write(".gitconfig", GIT_SETTINGS)
        self.env = {
            "HOME": str(self.path),
            "XDG_RUNTIME_DIR": str(self.path / "run"),
            "PATH": f"{self.path}/bin:/usr/local/bin:/usr/bin:/bin",
            "SHELL": "/bin/sh",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "LANG": "C.UTF-8",
        }
        self.write(".config/herdr/config.toml", HERDR_CONFIG)
        self.write(".config/muster/config.toml", "onboarding = false\n")

    def __enter__(self) -> Home:
        return self

    def __exit__(self, *_exception: object) -> None:
        for _ in range(3):  # a supervisor may restart what the first pass ended
            for pid in self.pids():
                try:
                    os.kill(pid, signal.SIGKILL)
                except ProcessLookupError:
                    pass
            time.sleep(0.05)
        shutil.rmtree(self.path, ignore_errors=True)

    def write(self, name: str, text: str, mode: int = 0o644) -> Path:
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(mode)
        return file

    def run(
        self, *args: str, cwd: Path | None = None, stdin: str = "", timeout: float = 30
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.binary, *args],
            env=self.env,
            cwd=cwd or self.path,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )

    def json(self, *args: str, cwd: Path | None = None) -> Any:
        """Run a command that must succeed, and return its `result`."""
        done = self.run(*args, cwd=cwd)
        if done.returncode:
            raise RuntimeError(
                f"{' '.join(args)}: exit {done.returncode}: {done.stderr.strip()[:200]}"
            )
        return json.loads(done.stdout)["result"]

    def serve(self) -> None:
        """Start a headless muster or herdr server and wait until it answers."""
        subprocess.Popen(
            [self.binary, "server"],
            env=self.env,
            cwd=self.path,
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        until(lambda: self.run("workspace", "list").returncode == 0, "server")

    def pids(self, of_binary: bool = False) -> list[int]:
        """Processes started under this home; with `of_binary`, the multiplexer's own."""
        mark = f"HOME={self.path}\0".encode()
        found = []
        for proc in Path("/proc").glob("[0-9]*"):
            try:
                if mark in (proc / "environ").read_bytes() and (
                    not of_binary or os.readlink(proc / "exe") == self.binary
                ):
                    found.append(int(proc.name))
            except OSError:
                continue
        return found

    def cpu_seconds(self) -> float:
        # (~pid << 3) | 2 is Linux's id for the CPU clock of a whole process.
        return sum(time.clock_gettime((~pid << 3) | 2) for pid in self.pids(of_binary=True))

    def memory_mib(self) -> float:
        rollups = (
            Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in self.pids(of_binary=True)
        )
        return sum(int(text.split("Pss:")[1].split()[0]) for text in rollups) / 1024


class Terminal:
    """The outer terminal: runs a client in a PTY, types, and reads what it draws."""

    def __init__(self, home: Home, argv: Sequence[str], cols: int = 200, rows: int = 50) -> None:
        self.fd, child = pty.openpty()
        self.resize(cols, rows)
        self.received = 0
        self.on_output: Callable[[bytes], None] = lambda _: None
        self.process = subprocess.Popen(
            argv,
            env=home.env,
            cwd=home.path,
            stdin=child,
            stdout=child,
            stderr=child,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(child)

    def resize(self, cols: int, rows: int) -> None:
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, cols, 0, 0))

    def type(self, text: str | bytes) -> None:
        os.write(self.fd, text.encode() if isinstance(text, str) else text)

    def read(self, seconds: float, answer: bool = True) -> bytes:
        if not select.select([self.fd], [], [], max(seconds, 0))[0]:
            return b""
        data = os.read(self.fd, 1 << 16)
        self.received += len(data)
        self.on_output(data)
        if answer:
            for query, reply in REPLIES.items():
                for _ in re.finditer(query, data):
                    self.type(reply)
        return data

    def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.read(left)

    def expect(self, glyph: str, seconds: float = 20, answer: bool = True) -> None:
        """Wait until one character is drawn. Renderers may split anything longer."""
        wanted, tail = glyph.encode(), b""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            tail = tail[-4:] + self.read(left, answer)
            if wanted in tail:
                return
        raise TimeoutError(f"{glyph!r} was not drawn within {seconds} s")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.fd)
