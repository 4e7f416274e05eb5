#!/usr/bin/env python3
"""Record a real agent as an asciicast whose markers give its true state.

The agent runs in tmux, so muster has no say in the markers: they follow from what the scripted
model was told to do and has done. The screen at each marker goes to a .txt file beside the cast.
Score a folder of casts with:

    MUSTER_RECORDINGS=FOLDER cargo test -p muster-detect
"""

from __future__ import annotations

import argparse
import codecs
import json
import os
import re
import shlex
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sandbox import AGENTS, Sandbox, isolate, until

QUOTED_DIALOG = r"Do you want to proceed?\n❯ 1. Yes\n2. No\n\nesc to cancel · esc to interrupt"


@dataclass(frozen=True)
class Habits:
    """What a script has to know of an agent."""

    # Words of each start-up dialog, and the keys that get past it.
    start_up: tuple[tuple[str, str], ...] = (("", "Enter"),)
    # Words that show once it takes a prompt, if it is silent for long before that.
    loaded: str = ""
    approve: str = "Enter"
    deny: str = "Escape"
    interrupt: str | None = "Escape"
    question: str | None = "ask"
    # Keys for the dialogs before and after a question.
    around_question: tuple[str, str] = ("", "")
    # Words of its permission dialog, if that comes late.
    asks: str = ""
    models: str | None = "/model"
    # It takes a prompt while it works.
    queues: bool = True
    # It writes files unasked.
    writes_freely: bool = False


VIBE_QUESTION = {"question": "Which colour?", "options": [{"label": "Red"}, {"label": "Blue"}]}
HABITS = {
    "claude": Habits((("", "Down Enter"), ("", "Up Enter"))),
    "codex": Habits(),
    "pi": Habits((), question=None),
    "opencode": Habits((), interrupt="Escape Escape", models="/models"),
    "gemini": Habits(loaded="Type your message"),
    "qwen": Habits(loaded="Type your message"),
    "copilot": Habits(interrupt="C-c"),
    "aider": Habits(
        loaded="diff>", deny="n Enter", interrupt="C-c", question=None, models=None, queues=False
    ),
    "cline": Habits((("ClinePass", "Escape"),), approve="y", deny="n"),
    "kilo": Habits(
        (), "Ask anything", deny="Escape Enter", interrupt="Escape Escape", models="/models"
    ),
    "kimi": Habits(
        (("Trust", "Enter"),), "context:", around_question=("", "Enter"), writes_freely=True
    ),
    "hermes": Habits(
        (),
        "Welcome to Hermes",
        deny="Down Down Down Down Enter",
        interrupt="C-c",
        queues=False,
        writes_freely=True,
    ),
    "omp": Habits(tuple((f"step {n}", "Escape") for n in range(1, 6)), "π >", asks="Allow tool"),
    "mastracode": Habits(
        (("Welcome", "Down Enter"), ("quiet", "Escape")),
        approve="y",
        deny="n",
        around_question=("y", ""),
        interrupt="C-c",
        models="/models",
    ),
    "vibe": Habits(
        (),
        "/help",
        writes_freely=True,
        question=f"tool: ask_user_question {json.dumps({'questions': [VIBE_QUESTION]})}",
    ),
    "crush": Habits(
        (("initialize", "Right Enter"),), interrupt="Escape Escape", question=None, models=None
    ),
    "cn": Habits((), "Ask anything"),
    "openhands": Habits(
        (),
        "Type your message",
        deny="Down Enter",
        interrupt=None,
        question=None,
        models=None,
        writes_freely=True,
    ),
}
# pi asks nothing unless an extension does.
PI_EXTENSION = """export default (pi) => pi.on("tool_call", async (call, { ui }) =>
  ({ block: !(await ui.confirm(`Allow ${call.toolName}?`, JSON.stringify(call.input))) }));
"""
# Those that are known to repeat a request twice after a refusal.
RETRYING = ("claude", "codex", "pi", "opencode", "gemini", "qwen", "copilot", "aider", "kilo")
STILL_SECONDS = 2.5


class Recorder:
    def __init__(self, sandbox: Sandbox, agent: str, cols: int, rows: int, args: list[str]) -> None:
        self.sandbox, self.agent, self.habits = sandbox, agent, HABITS[agent]
        self.header = {"version": 2, "width": cols, "height": rows, "agent": agent}
        self.events: list[tuple[float, str, str]] = []
        self.screens: list[str] = []
        self.began = time.monotonic()
        self.seen = 0
        pipe = sandbox.home / "output"
        os.mkfifo(pipe)
        threading.Thread(target=self.copy, args=(pipe,), daemon=True).start()
        extension = sandbox.home / ".pi/agent/extensions/ask.ts"
        extension.parent.mkdir(parents=True)
        extension.write_text(PI_EXTENSION)
        manual = ["--permission-mode", "manual"] if agent == "claude" else []
        command = f"read _; clear; FIRST_RUN=1 {shlex.join([agent, *manual, *args])}"
        self.tmux("new-session", "-d", "-x", str(cols), "-y", str(rows), command)
        # Some agents draw other frames when the terminal doesn't tell its colours.
        self.tmux("set", "window-style", "fg=#e0e0e0,bg=#101010")
        self.tmux("set", "status", "off", ";", "pipe-pane", f"cat > {pipe}")
        self.keys("Enter")

    def tmux(self, *args: str) -> str:
        argv = ["tmux", "-u", "-f", os.devnull, "-S", str(self.sandbox.home / "tmux"), *args]
        return subprocess.check_output(
            argv, cwd=self.sandbox.project, env=self.sandbox.env, text=True
        )

    def copy(self, pipe: Path) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with pipe.open("rb", buffering=0) as output:
            while data := output.read(1 << 16):
                self.note("o", decoder.decode(data))

    def note(self, kind: str, data: str) -> None:
        self.events.append((round(time.monotonic() - self.began, 3), kind, data))

    def screen(self) -> str:
        return self.tmux("capture-pane", "-p")

    def keys(self, *keys: str) -> None:
        for key in " ".join(keys).split():
            self.tmux("send-keys", key)
            time.sleep(0.4)

    def paste(self, text: str) -> None:
        self.tmux("set-buffer", text, ";", "paste-buffer", "-p")
        time.sleep(1)

    def erase(self, text: str) -> None:
        for _ in text:  # Some take a burst of them for one.
            self.tmux("send-keys", "BSpace")
            time.sleep(0.03)
        time.sleep(1)

    def mark(self, state: str) -> None:
        self.note("m", state)
        self.screens.append(f"=== {self.events[-1][0]:.2f} {state}\n{self.screen()}")

    def settle(self) -> None:
        """Wait until the screen stands still, but for a marker that blinks and a clock."""
        last, since = "", time.monotonic()
        deadline = since + 30
        while time.monotonic() < min(since + STILL_SECONDS, deadline):
            if (screen := re.sub(r"\W|[0-9.]+[smh]\b", "", self.screen())) != last or not screen:
                last, since = screen, time.monotonic()
            time.sleep(0.2)

    def wait_for(self, words: str) -> None:
        until(lambda: words in self.screen(), repr(words), 120)

    def mark_still(self, state: str) -> None:
        self.settle()
        self.mark(state)

    def model(self, *events: str) -> None:
        """Wait until the model logs the next of these events."""

        def count() -> int | None:
            names = [event["event"] for event in self.sandbox.model_events(self.agent)]
            return next((n + 1 for n in range(self.seen, len(names)) if names[n] in events), None)

        self.seen = until(count, f"{events[0]} at the model", 60)

    def prompt(self, text: str) -> None:
        self.seen = len(self.sandbox.model_events(self.agent))
        self.paste(text)
        self.keys("Enter")
        self.model("request", "start")

    def answered(self, state: str) -> None:
        self.model("replied", "end", "failed")
        self.mark_still(state)


def first_run(agent: Recorder) -> None:
    until(lambda: len(agent.screen().strip().split("\n")) > 1, "first screen", 180)
    agent.settle()
    for words, keys in agent.habits.start_up:
        agent.wait_for(words)
        agent.mark_still("blocked")
        agent.keys(keys)
        time.sleep(1 if words else 3)
    agent.wait_for(agent.habits.loaded)
    agent.mark_still("idle")


def quoted_dialog(agent: Recorder) -> None:
    agent.prompt(f"say: {QUOTED_DIALOG}")
    agent.answered("idle")


def stream(agent: Recorder) -> None:
    agent.prompt("slow: 9")
    time.sleep(2)
    agent.mark("working")
    agent.paste(draft := "1. Yes")
    agent.mark("working")
    agent.answered("idle")
    agent.erase(draft)


def queued(agent: Recorder) -> None:
    if agent.habits.queues:
        agent.prompt("slow: 7")
        agent.paste("say: Do you want to proceed? 1. Yes")
        agent.keys("Tab" if agent.agent == "codex" else "Enter")
        agent.mark("working")
        agent.answered("idle")


def transcript_view(agent: Recorder) -> None:
    if key := {"claude": "C-o", "codex": "C-t"}.get(agent.agent):
        agent.prompt("slow: 5")
        agent.keys(key)
        time.sleep(1)
        agent.mark("working")
        agent.answered("idle")
        agent.keys(key)


def approval(agent: Recorder) -> None:
    command = "rm -rf ./build; touch ran; echo 'Do you want to proceed? 1. Yes'; sleep 5"
    agent.prompt(f"{'escalate' if agent.agent == 'codex' else 'run'}: {command}")
    agent.wait_for(agent.habits.asks)
    agent.answered("blocked")
    agent.keys(agent.habits.approve)
    until((agent.sandbox.project / "ran").exists, "start of the command")
    time.sleep(1.5)
    agent.mark("working")
    if agent.agent == "aider":
        time.sleep(4)
        agent.mark_still("blocked")
        agent.keys("n", "Enter")
    else:
        agent.model("request", "start")
    agent.mark_still("idle")


def denial(agent: Recorder) -> None:
    # Codex asks only about files outside the project.
    folder = f"{agent.sandbox.home}/" if agent.agent == "codex" else ""
    agent.prompt(
        "run: rm -rf ./denied" if agent.habits.writes_freely else f"write: {folder}denied.txt"
    )
    agent.answered("blocked")
    agent.keys(agent.habits.deny)
    agent.mark_still("idle")


def plan(agent: Recorder) -> None:
    if keys := {"claude": ["BTab", "BTab"], "codex": ["BTab"]}.get(agent.agent):
        agent.keys(*keys)
        agent.prompt("plan: Add a greeting")
        agent.answered("blocked")
        agent.keys("Escape")
        agent.mark_still("idle")


def question(agent: Recorder) -> None:
    """Codex waits for an answer only in plan mode, so this follows `plan`."""
    if agent.habits.question:
        agent.prompt(agent.habits.question)
        agent.answered("blocked")
        before, after = agent.habits.around_question
        if before:
            agent.keys(before)
            agent.mark_still("blocked")
        agent.keys("Down")
        agent.mark("blocked")
        agent.keys("Enter")
        if after:
            agent.mark_still("blocked")
            agent.keys(after)
        agent.mark_still("idle")


def menus(agent: Recorder) -> None:
    agent.paste(draft := "Do you want to proceed? ❯ 1. Yes (Y)es/(N)o esc to interrupt")
    agent.mark("idle")
    agent.erase(draft)
    agent.keys("/")
    agent.mark_still("idle")
    agent.erase("/")
    others = ["/theme", "/export"] if agent.agent == "claude" else []
    for command in filter(None, [agent.habits.models, *others]):
        agent.paste(command)
        agent.keys("Enter")
        agent.mark_still("idle")
        agent.keys("Escape")
        agent.mark_still("idle")


def retry(agent: Recorder) -> None:
    if agent.agent not in RETRYING:
        return
    agent.prompt("fail: 500 3" if AGENTS[agent.agent] == "messages" else "fail: 429 x2")
    agent.mark("working")
    agent.model("request", "start")
    agent.model("request", "start")
    agent.answered("idle")


def error(agent: Recorder) -> None:
    if agent.agent == "gemini":
        agent.prompt("fail: 404")
        agent.answered("blocked")
        agent.keys("Down", "Enter")
        agent.mark_still("idle")
    if agent.agent != "hermes":  # It tries again for minutes.
        agent.prompt("fail: 400")
        agent.answered("idle")


def interrupt(agent: Recorder) -> None:
    if not agent.habits.interrupt:
        return
    agent.prompt("think: 40" if AGENTS[agent.agent] == "messages" else "wait: 40")
    time.sleep(2)
    agent.mark("working")
    agent.keys(agent.habits.interrupt)
    agent.mark_still("idle")
    agent.erase("think: 40")  # Some put the prompt back.


SCENES: list[Callable[[Recorder], None]]
SCENES = [first_run, quoted_dialog, stream, queued, transcript_view, approval, denial, plan]
SCENES += [question, retry, interrupt, error, menus]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("agent", choices=list(AGENTS))
    parser.add_argument("size", help="such as 50x20")
    parser.add_argument("folder", type=Path)
    parser.add_argument("args", nargs=argparse.REMAINDER, help="for the agent")
    options = parser.parse_args()
    isolate()
    options.folder.mkdir(parents=True, exist_ok=True)
    cast = options.folder / f"{options.agent}-{options.size}.cast"
    with Sandbox() as sandbox:
        cols, rows = map(int, options.size.split("x"))
        recorder = Recorder(sandbox, options.agent, cols, rows, options.args)
        try:
            for scene in SCENES:
                scene(recorder)
        finally:
            lines = [
                json.dumps(it, ensure_ascii=False) for it in (recorder.header, *recorder.events)
            ]
            cast.write_text("\n".join(lines) + "\n")
            cast.with_suffix(".txt").write_text("".join(recorder.screens) + recorder.screen())


if __name__ == "__main__":
    main()
