#!/usr/bin/env python3
"""Are the verdicts right on real projects, with nothing typed but `muster init --yes`?

Each project is copied into a scratch home. In its main checkout, in a worktree that muster made
and in one that plain git made, a harmless turn must read verified and a real bug failed. PLAN
names folders that are already on disk, each with a bug that its tests catch:

    [[project]]
    folder = "semver"                 # relative to PLAN
    file = "src/eval.rs"
    sound = "cmp.major == ver.major"  # its first occurrence becomes `broken`
    broken = "cmp.major != ver.major"

A script takes the turns, and set-ups may use the network. With --agent a real agent takes them,
against the scripted model and with no network, so choose projects whose dependencies are there.
"""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import time
import tomllib
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from sandbox import Sandbox, arguments, isolate, until
from verdicts import ARGV

SCRIPTED_AGENT = r"""#!/bin/sh
report() { printf '\033]7501;state=%s:app=scripted\033\\' "$1"; }
report idle
while IFS= read -r line; do report working; sh -c "${line#run: }"; report done; done
"""
# The scratch home has no toolchains, and no settings for reaching their registries.
KEPT_VARIABLES = ("PIP_", "UV_", "NODE_", "SSL_", "GO", "CARGO_HTTP_", "REQUESTS_", "COREPACK_")
TOOLCHAIN_HOMES = {"RUSTUP_HOME": ".rustup", "PYENV_ROOT": ".pyenv"}
PATIENCE_SECONDS = 1800


@dataclass
class Project:
    folder: str
    file: str
    sound: str
    broken: str


def run(sandbox: Sandbox, *argv: str) -> str:
    done = subprocess.run(
        argv,
        cwd=sandbox.project,
        env=sandbox.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(f"{shlex.join(argv)}: {done.stdout[-2000:]}")
    return done.stdout


def open_pane(sandbox: Sandbox, place: str) -> tuple[str, Path]:
    """A pane in the main checkout or in a new worktree, and that folder."""
    if place == "worktree":
        made = sandbox.result("worktree", "create", "--cwd", str(sandbox.project))
        return made["root_pane"]["pane_id"], Path(made["worktree"]["path"])
    folder = sandbox.project
    if place == "git-worktree":
        folder = sandbox.home / "side"
        run(sandbox, "git", "worktree", "add", "-q", "-b", "side", str(folder))
    return sandbox.result("workspace", "create", "--cwd", str(folder))["root_pane"][
        "pane_id"
    ], folder


def start_agent(sandbox: Sandbox, pane: str, agent: str | None) -> None:
    sandbox.run("pane", "run", pane, ARGV[agent] if agent else "scripted-agent")

    def is_ready() -> bool:
        status = sandbox.result("pane", "get", pane)["pane"]["agent_status"]
        if status == "blocked":
            # A real agent asks whether to trust a folder that is new to it.
            sandbox.run("agent", "answer", pane, "1")
        return bool(status == "idle")

    until(is_ready, "agent", PATIENCE_SECONDS)


def turn(sandbox: Sandbox, pane: str, file: Path, text: str) -> tuple[str, str]:
    """Has the agent give `file` this text, and returns the verdict's word and detail."""
    (sandbox.home / "next").write_text(text)
    command = shlex.join(["cp", str(sandbox.home / "next"), str(file)])
    sandbox.result("agent", "prompt", pane, f"run: {command}", "--wait")
    if file.read_text() != text:
        raise RuntimeError(f"the agent did not write {file}")
    sandbox.run("agent", "wait", pane, "--until", "settled", seconds=PATIENCE_SECONDS)
    work = sandbox.result("pane", "get", pane)["pane"]["work"]
    return work.get("reason") or work["verdict"], work.get("detail") or ""


def try_project(project: Project, options: argparse.Namespace) -> Counter[str]:
    tally: Counter[str] = Counter()
    sandbox = Sandbox(options.muster)
    sandbox.env |= {name: it for name, it in os.environ.items() if name.startswith(KEPT_VARIABLES)}
    for name, folder in TOOLCHAIN_HOMES.items():
        sandbox.env[name] = os.environ.get(name, str(Path.home() / folder))
    (sandbox.bin / "scripted-agent").write_text(SCRIPTED_AGENT)
    (sandbox.bin / "scripted-agent").chmod(0o755)
    with ExitStack() as stack:
        if options.agent:
            stack.enter_context(sandbox)
        else:
            stack.push(sandbox)
        shutil.rmtree(sandbox.project)
        shutil.copytree(options.plan.parent / project.folder, sandbox.project, symlinks=True)
        shown = run(sandbox, "muster", "init", "--yes")
        settings = tomllib.loads((sandbox.project / "muster.toml").read_text())
        checks = " and ".join(check["command"] for check in settings["check"])
        setup = settings.get("worktree", {}).get("setup", "none")
        print(f"{project.folder}\n  check: {checks}\n  set-up: {setup}", flush=True)
        if options.show:
            print(shown[-3000:], flush=True)
        sandbox.serve()
        for place in options.place or ("main", "worktree", "git-worktree"):
            pane, checkout = open_pane(sandbox, place)
            start_agent(sandbox, pane, options.agent)
            file = checkout / project.file
            sound = file.read_text()
            comment = "# Note.\n" if file.suffix == ".py" else "// Note.\n"
            harmless = comment + sound
            broken = sound.replace(project.sound, project.broken, 1)
            if broken == sound:
                raise RuntimeError(f"{project.file} does not hold {project.sound!r}")
            # The mend is a turn too, so the main checkout is sound while its worktrees are judged.
            for name, text, right in (
                ("harmless", harmless, "verified"),
                ("bug", broken, "failed"),
                ("mended", comment + harmless, "verified"),
            ):
                began = time.monotonic()
                word, detail = turn(sandbox, pane, file, text)
                grade = "right" if word == right else word if word == "cannot_run" else "WRONG"
                tally[grade] += 1
                took = time.monotonic() - began
                print(f"  {place:13}{name:9}{word:12}{grade:11}{took:4.0f} s  {detail}", flush=True)
                if grade != "right" and options.show:
                    print(sandbox.run("work", "inspect", pane).stdout[-4000:], flush=True)
    return tally


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("plan", type=Path, metavar="PLAN")
    parser.add_argument("only", nargs="*", metavar="FOLDER", help="default: all in the plan")
    parser.add_argument("--agent", choices=list(ARGV))
    parser.add_argument("--place", action="append", choices=["main", "worktree", "git-worktree"])
    parser.add_argument("--show", action="store_true", help="print init's output, and surprises")
    options = parser.parse_args()
    if options.agent:
        isolate()
    projects = [Project(**it) for it in tomllib.loads(options.plan.read_text())["project"]]
    tally: Counter[str] = Counter()
    for project in projects:
        if project.folder in options.only or not options.only:
            tally += try_project(project, options)
    print(f"{tally['right']} right, {tally['cannot_run']} can't run, {tally['WRONG']} wrong")
    sys.exit(not tally or tally["right"] < tally.total())


if __name__ == "__main__":
    main()
