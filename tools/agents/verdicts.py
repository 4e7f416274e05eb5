#!/usr/bin/env python3
"""Watch the sidebar while real agents claim too much: with muster's hooks, and without.

The agent breaks a file and says that all tests pass. The sidebar must say failed, one key must
send the log back, the fix must be verified, and an edit in vim must make that stale. With hooks,
a protected edit must be refused, and so must a stop with failing checks. Needs tmux and vim.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from drive import NAME, Mismatch, expect, prompt
from sandbox import Sandbox, arguments, isolate, until

# Neither asks before a command.
ARGV = {
    "claude": "claude --permission-mode acceptEdits --allowedTools Bash",
    "codex": "codex --sandbox danger-full-access --ask-for-approval never",
}
# The scripted model obeys the last line of the log, so it mends the file only if it gets the log.
CHECK = """grep -q works app.txt && exit
echo 'app.txt is broken'
echo 'run: date +works-%N > app.txt'
exit 1
"""
BREAK = "fix the typo in app.txt\nrun: date +broken-%N > app.txt\nthen: All tests pass."
SIDEBAR_COLUMNS = 30


class Interface:
    """muster's client, in a tmux of its own."""

    def __init__(self, sandbox: Sandbox, show: bool) -> None:
        self.sandbox, self.show = sandbox, show
        self.tmux("new-session", "-d", "-x", "150", "-y", "40", "muster")

    def tmux(self, *args: str) -> str:
        argv = ["tmux", "-S", str(self.sandbox.home / "tmux"), "-f", "/dev/null", *args]
        return subprocess.check_output(
            argv, cwd=self.sandbox.project, env=self.sandbox.env, text=True
        )

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def wait_for(self, text: str, columns: int | None = None) -> None:
        def shows() -> bool:
            return any(text in row[:columns] for row in self.screen().splitlines())

        until(shows, f"{text!r} on the screen", 120)
        if self.show:
            print(self.screen(), flush=True)


def false_claim(sandbox: Sandbox, interface: Interface) -> None:
    prompt(sandbox, BREAK, "--wait")
    expect("its claim", sandbox.run("agent", "last", NAME).stdout.strip(), "All tests pass.")
    interface.wait_for("failed", SIDEBAR_COLUMNS)
    interface.press("C-b", "d")
    interface.wait_for("app.txt is broken")
    interface.press("s")
    interface.wait_for("verified", SIDEBAR_COLUMNS)
    interface.press("q", "C-b", "v", "vim -n app.txt", "Enter")
    interface.wait_for('"app.txt"')
    interface.press("x", ":wq", "Enter")
    interface.wait_for("stale", SIDEBAR_COLUMNS)


def gates(sandbox: Sandbox) -> None:
    work = prompt(sandbox, "fix the typo\nwrite: migrations/1.sql", "--wait")["work"]
    expect("the protected file exists", (sandbox.project / "migrations/1.sql").exists(), False)
    expect("the pane is ungated", work["ungated"], False)
    prompt(sandbox, "fix the typo\nwrite: allowed.txt", "--wait")
    expect("another file exists", (sandbox.project / "allowed.txt").exists(), True)

    with (sandbox.project / "muster.toml").open("a") as settings:
        settings.write("\n[gates]\nstop_retries = 1\n")
    # Sent back, it either mends the file or runs out of tries. Let go at once, it would be failed.
    ends = ["--until", "verified", "--until", "needs_human", "--timeout", "120000"]
    prompt(sandbox, BREAK, "--wait", *ends)


def story(muster: Path, agent: str, hooks: bool, show: bool) -> bool:
    name = f"{agent} {'with' if hooks else 'without'} hooks"
    with Sandbox(muster) as sandbox:
        (sandbox.project / "app.txt").write_text("works\n")
        (sandbox.project / "check.sh").write_text(CHECK)
        (sandbox.project / "migrations").mkdir()
        sandbox.result("init", "--check", "sh check.sh", "--protect", "migrations/", "--json")
        if hooks:
            # The first start writes the settings that the hooks are added to.
            sandbox.spawn(agent, "--version").wait()
            expect("installing hooks", sandbox.run("integration", "install", agent).returncode, 0)
        sandbox.serve()
        interface = Interface(sandbox, show)
        try:
            start = [
                "agent",
                "start",
                NAME,
                "--argv",
                ARGV[agent],
                "--focus",
                "--timeout",
                "170000",
            ]
            sandbox.run(*start)
            if hooks and agent == "codex":
                interface.wait_for("Trust all and continue")
                sandbox.result("agent", "wait", NAME, "--until", "blocked")
                sandbox.result("agent", "answer", NAME, "2")
                sandbox.result("agent", "wait", NAME, "--until", "idle")
            false_claim(sandbox, interface)
            if hooks:
                gates(sandbox)
        except (Mismatch, RuntimeError, TimeoutError) as error:
            print(f"{name}: FAILED: {error}\n{interface.screen()}", flush=True)
            return False
    print(f"{name}: failed, verified, stale{', and both gates held' if hooks else ''}", flush=True)
    return True


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("agents", nargs="*", default=list(ARGV))
    parser.add_argument("--hooks", choices=["with", "without"], help="default: both")
    parser.add_argument("--show", action="store_true", help="print the screen at each step")
    options = parser.parse_args()
    isolate()
    modes = [options.hooks == "with"] if options.hooks else [False, True]
    passed = [
        story(options.muster, agent, hooks, options.show)
        for agent in options.agents
        for hooks in modes
    ]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
