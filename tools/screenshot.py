#!/usr/bin/env python3
"""Takes the README's picture: `muster demo` in a real terminal emulator, on a virtual display.

On Debian it needs: xvfb xfce4-terminal imagemagick fonts-jetbrains-mono
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 120
TERMINAL_SETTINGS = """[Configuration]
FontName=JetBrains Mono 14
ScrollingBar=TERMINAL_SCROLLBAR_NONE
ColorForeground=#cdd6f4
ColorBackground=#1e1e2e
ColorPalette=#45475a;#f38ba8;#a6e3a1;#f9e2af;#89b4fa;#f5c2e7;#94e2d5;#bac2de;#585b70;#f38ba8;#a6e3a1;#f9e2af;#89b4fa;#f5c2e7;#94e2d5;#a6adc8
"""


def listed(binary: Path, home: Path, kind: str) -> Any:
    env = {"HOME": str(home)}
    done = subprocess.run([binary, kind, "list"], env=env, capture_output=True, check=False)
    return json.loads(done.stdout)["result"][f"{kind}s"] if done.returncode == 0 else []


def is_at_its_best(binary: Path, folder: Path) -> bool:
    """Whether a blocked agent is in view, beside one that is verified and one that has failed."""
    for home in folder.glob("muster-demo-*"):
        agents = listed(binary, home, "agent")
        verdicts = {agent.get("work", {}).get("verdict") for agent in agents}
        in_view = {w["agent_status"] for w in listed(binary, home, "workspace") if w["focused"]}
        if in_view == {"blocked"} and {"verified", "failed"} <= verdicts:
            return True
    return False


def shoot(binary: Path, picture: Path, folder: Path, display: str) -> None:
    settings = folder / ".config/xfce4/terminal/terminalrc"
    settings.parent.mkdir(parents=True)
    settings.write_text(TERMINAL_SETTINGS)
    env = {
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "DISPLAY": display,
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
    }
    window = ["--disable-server", "--hide-menubar", "--hide-borders", "--geometry=112x31+0+0"]
    terminal = subprocess.Popen(
        ["xfce4-terminal", *window, "-x", binary, "demo"], env=env, stderr=subprocess.DEVNULL
    )
    try:
        end = time.monotonic() + PATIENCE_SECONDS
        while not is_at_its_best(binary, folder):
            if time.monotonic() > end or terminal.poll() is not None:
                raise SystemExit("the demo never reached the scene")
            time.sleep(0.3)
        time.sleep(2)
        frame = ["-trim", "+repage", "-bordercolor", "#1e1e2e", "-border", "12", "-strip"]
        subprocess.run(["import", "-window", "root", picture], env=env, check=True)
        subprocess.run(["mogrify", *frame, picture], check=True)
    finally:
        # The demo stops its session when its terminal hangs up.
        terminal.terminate()
        terminal.wait()
        end = time.monotonic() + PATIENCE_SECONDS
        while any(folder.glob("muster-demo-*")) and time.monotonic() < end:
            time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1800x1100x24", "-nolisten", "tcp"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
    ):
        try:
            assert server.stdout
            display = ":" + server.stdout.readline().strip()
            shoot(arguments.binary.resolve(), arguments.picture, Path(folder), display)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
