#!/usr/bin/env python3
"""Measure `muster --remote` beside `ssh -t host tmux` on a slow link, and a fleet on loopback.

    remote.py [--only echo,interrupt,flood,background,fleet] [--hosts 20] [--agents 500] MUSTER TMUX

Both go through the real ssh and sshd at 200x50. The slow link is a relay that adds 100 ms of round
trip and passes 1 Mbit/s each way; bytes are counted there, as encrypted. Linux only.
"""

from __future__ import annotations

import argparse
import contextlib
import queue
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Event, Thread

from harness import Home, Terminal, until
from race import DONE, READY, Figures, Mux, keystrokes, log_text
from scale import print_table

ROUND_TRIP = 0.1
BYTES_PER_SECOND = 125_000
PACKET_BYTES = 1448
# What the link holds before the sender has to wait: about one round trip's worth.
QUEUED_PACKETS = 10
FLOOD_SECONDS = 5
IDLE_SECONDS = 10
BACKGROUND_AGENTS = 30
ENDLESS_LOG = 'while cat "$HOME/log"; do :; done'
# A spinner four times a second. perl, because 500 copies of Python would measure the machine.
WORKING_AGENT = (
    r"""exec "$HOME/bin/claude" -e '$| = 1; for (;;) { $n++; """
    r"""print qq(\rcrunching $n); select undef, undef, undef, 0.25 }'"""
)
AGENT_RULES = """id = "claude"
[[rules]]
id = "busy"
state = "working"
region = "bottom_non_empty_lines(1)"
contains = ["crunching"]
"""


class Host:
    """An sshd for a far home, behind a relay on a loopback port."""

    def __init__(self, near: Home, far: Home, name: str, slow: bool) -> None:
        self.far, self.slow, self.bytes = far, slow, 0
        self.flowing = Event()
        self.flowing.set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        port = self.listener.getsockname()[1]
        with contextlib.suppress(OSError):  # only root's sshd needs it
            Path("/run/sshd").mkdir()
        far.write("authorized_keys", key(near, "key"))
        host_key = key(far, "host_key")
        variables = " ".join(f'"{name}={value}"' for name, value in far.env.items())
        far.write(
            "sshd_config",
            f"HostKey {far.path}/host_key\nAuthorizedKeysFile {far.path}/authorized_keys\n"
            f"StrictModes no\nUsePAM no\nPasswordAuthentication no\nSetEnv {variables}\n",
        )
        near.write(f"{name}.known", f"[127.0.0.1]:{port} {host_key}")
        near.write(
            f"{name}.host",
            f"Host {name}\nHostName 127.0.0.1\nPort {port}\nIdentityFile {near.path}/key\n"
            f"UserKnownHostsFile {near.path}/{name}.known\n",
        )
        near.write("ssh_config", f"Include {near.path}/*.host\n")
        near.write("bin/ssh", '#!/bin/sh\nexec /usr/bin/ssh -F "$HOME/ssh_config" "$@"\n', 0o755)
        (far.path / "bin/muster").symlink_to(far.binary)
        Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        while True:
            client, _ = self.listener.accept()
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server, its_end = socket.socketpair()
            with its_end:
                subprocess.Popen(
                    ["/usr/sbin/sshd", "-i", "-e", "-f", self.far.path / "sshd_config"],
                    env=self.far.env,
                    stdin=its_end.fileno(),
                    stdout=its_end.fileno(),
                    stderr=subprocess.DEVNULL,
                )
            for source, sink in ((client, server), (server, client)):
                packets: queue.Queue[tuple[float, bytes]] = queue.Queue(QUEUED_PACKETS)
                Thread(target=self.take, args=(source, packets), daemon=True).start()
                Thread(target=self.deliver, args=(packets, sink), daemon=True).start()

    def take(self, source: socket.socket, packets: queue.Queue[tuple[float, bytes]]) -> None:
        free_at = 0.0
        with contextlib.suppress(OSError):
            while data := source.recv(PACKET_BYTES):
                free_at = max(free_at, time.monotonic()) + len(data) / BYTES_PER_SECOND
                packets.put((free_at + ROUND_TRIP / 2 if self.slow else 0, data))
        packets.put((0, b""))

    def deliver(self, packets: queue.Queue[tuple[float, bytes]], sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            for due, data in iter(packets.get, (0, b"")):
                time.sleep(max(due - time.monotonic(), 0))
                self.flowing.wait()
                sink.sendall(data)
                self.bytes += len(data)
            sink.shutdown(socket.SHUT_RDWR)


def key(home: Home, name: str) -> str:
    path = home.path / name
    if not path.exists():
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


class FarMux(Mux):
    """A multiplexer in a far home, attached to over the slow link."""

    def __init__(self, kind: str, near: Home, far: Home) -> None:
        super().__init__(kind, far)
        # sshd sets SHELL to the account's own.
        shell = f'onboarding = false\n[terminal]\ndefault_shell = "{far.env["SHELL"]}"\n'
        far.write(".config/muster/config.toml", shell)
        self.near, self.host = near, Host(near, far, "far", slow=True)

    def attach(self) -> Terminal:
        if self.kind == "muster":
            return Terminal(self.near, [self.near.binary, "--remote", "far"])
        compression = ["-C"] if self.kind.endswith("-C") else []
        tmux = ["env", f"SHELL={self.home.env['SHELL']}", self.home.binary, "-u", *self.tmux]
        return Terminal(self.near, ["ssh", "-t", *compression, "far", *tmux, "new-session"])


def echo(mux: FarMux) -> Figures:
    with closing(mux.start("exec cat")) as terminal:
        return keystrokes(terminal, "echo")


def interrupt(mux: FarMux) -> Figures:
    """An endless flood, and the time from ctrl+c to the screen that follows it."""
    mux.home.write("log", log_text(20_000))
    script = f"trap 'printf {DONE}; exec cat' INT; read _; {ENDLESS_LOG}"
    with closing(mux.start(script)) as terminal:
        before = mux.host.bytes
        terminal.type("\r")
        terminal.drain(FLOOD_SECONDS)
        began = time.perf_counter()
        terminal.type("\x03")
        terminal.expect(DONE, 120, answer=False)
        return {
            "ctrl+c, s": time.perf_counter() - began,
            f"{FLOOD_SECONDS} s of flood, KB": (mux.host.bytes - before) / 1000,
        }


def flood(mux: FarMux) -> Figures:
    mux.home.write("log", log_text(300_000))
    with closing(mux.start(f'read _; cat "$HOME/log"; printf {DONE}; exec cat')) as terminal:
        before, began = mux.host.bytes, time.perf_counter()
        terminal.type("\r")
        terminal.expect(DONE, 300, answer=False)
        return {
            "28 MB to the screen, s": time.perf_counter() - began,
            "28 MB on the link, KB": (mux.host.bytes - before) / 1000,
        }


def prepare_agents(mux: Mux) -> None:
    mux.home.write(".config/muster/agent-detection/claude.toml", AGENT_RULES)
    (mux.home.path / "bin/claude").unlink()
    (mux.home.path / "bin/claude").symlink_to("/usr/bin/perl")


def working(home: Home) -> int:
    return sum(agent["agent_status"] == "working" for agent in home.json("agent", "list")["agents"])


def background(mux: FarMux) -> Figures:
    prepare_agents(mux)
    with closing(mux.start("exec cat")) as terminal:
        mux.next_pane(WORKING_AGENT)
        for _ in range(BACKGROUND_AGENTS):
            if mux.kind == "muster":
                mux.home.json("tab", "create")
            else:
                mux.home.run(*mux.tmux, "new-window", "-d").check_returncode()
            terminal.drain(0.01)
        terminal.drain(5)
        if mux.kind == "muster":
            until(lambda: working(mux.home) == BACKGROUND_AGENTS, "working agents")
        before = mux.host.bytes
        terminal.drain(IDLE_SECONDS)
        return {f"{BACKGROUND_AGENTS} agents unseen, B/s": (mux.host.bytes - before) / IDLE_SECONDS}


@contextmanager
def timed(figures: Figures, label: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    figures[label] = time.perf_counter() - began


def fleet(muster: str, host_count: int, agents: int) -> Figures:
    """One client over many hosts on an unslowed link, typing in a local pane."""
    figures: Figures = {}
    with ExitStack() as stack:
        near = stack.enter_context(Home(muster))
        hosts = []
        for n in range(host_count):
            far = Mux("muster", stack.enter_context(Home(muster)))
            prepare_agents(far)
            far.next_pane(WORKING_AGENT)
            far.home.run("server", "start").check_returncode()
            far.home.json("workspace", "create")
            for _ in range(1, agents // host_count):
                far.home.json("tab", "create")
            hosts.append(Host(near, far.home, f"host{n}", slow=False))
            near.run("machine", "add", f"host{n}").check_returncode()
        until(lambda: sum(working(host.far) for host in hosts) == agents, "working agents", 60)

        local = Mux("muster", near)
        local.next_pane(f"printf {READY}; exec cat")
        with timed(figures, "every host connected, s"):
            with timed(figures, "local pane shown, s"):
                terminal = stack.enter_context(closing(local.attach()))
                terminal.expect(READY)
            until(lambda: is_attached(terminal, hosts), "connections", 60)
        terminal.drain(3)
        sent = sum(host.bytes for host in hosts)
        cpu = near.cpu_seconds(), sum(host.far.cpu_seconds() for host in hosts)
        terminal.drain(IDLE_SECONDS)
        far_cpu = sum(host.far.cpu_seconds() for host in hosts) - cpu[1]
        figures |= {
            "all links, B/s": (sum(host.bytes for host in hosts) - sent) / IDLE_SECONDS,
            "near CPU, % of a core": (near.cpu_seconds() - cpu[0]) / IDLE_SECONDS * 100,
            "near memory, MiB": near.memory_mib(),
            "CPU of a host, % of a core": far_cpu / host_count / IDLE_SECONDS * 100,
            "memory of a host, MiB": statistics.mean(host.far.memory_mib() for host in hosts),
        }
        figures |= keystrokes(terminal, "echo")
        for host in hosts[::2]:
            host.flowing.clear()
        terminal.drain(5)
        return figures | keystrokes(terminal, "echo with half the hosts stalled")


def is_attached(terminal: Terminal, hosts: list[Host]) -> bool:
    """Whether every host runs a bridge, after the keeper and the server."""
    terminal.drain(0.1)
    return all(host.bytes > 0 and len(host.far.pids(of_binary=True)) >= 3 for host in hosts)


RACES: dict[str, Callable[[FarMux], Figures]] = {
    race.__name__: race for race in (echo, interrupt, flood, background)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("muster")
    parser.add_argument("tmux")
    parser.add_argument("--only", default=",".join([*RACES, "fleet"]))
    parser.add_argument("--kinds", default="muster,tmux,tmux -C", help="-C is ssh's compression")
    parser.add_argument("--hosts", type=int, default=20)
    parser.add_argument("--agents", type=int, default=500)
    args = parser.parse_args()
    chosen = args.only.split(",")
    rows: dict[str, Figures] = {}
    for race in (race for name, race in RACES.items() if name in chosen):
        for kind in args.kinds.split(","):
            binary = args.muster if kind == "muster" else args.tmux
            with Home(args.muster) as near, Home(binary) as far:
                rows.setdefault(kind, {}).update(race(FarMux(kind, near, far)))
    if rows:
        print_table(rows)
    if "fleet" in chosen:
        for label, figure in fleet(args.muster, args.hosts, args.agents).items():
            print(f"| {label} | {figure:.2f} |")


if __name__ == "__main__":
    main()
