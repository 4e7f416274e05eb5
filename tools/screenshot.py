#!/usr/bin/env python3
"""Takes the README's picture: 36 stand-in agents in a real terminal emulator, on a virtual display.

On Debian it needs: xvfb xfce4-terminal xdotool imagemagick fonts-jetbrains-mono
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

PATIENCE_SECONDS = 120
TERMINAL_SETTINGS = """[Configuration]
FontName=JetBrains Mono 11
ScrollingBar=TERMINAL_SCROLLBAR_NONE
ColorForeground=#cdd6f4
ColorBackground=#1e1e2e
ColorPalette=#45475a;#f38ba8;#a6e3a1;#f9e2af;#89b4fa;#f5c2e7;#94e2d5;#bac2de;#585b70;#f38ba8;#a6e3a1;#f9e2af;#89b4fa;#f5c2e7;#94e2d5;#a6adc8
"""
SETTINGS = "onboarding = false\n[ui]\nsidebar_width = 56\nsidebar_max_width = 56\n"
TASKS = {
    "billing": "Round invoice totals|Retry failed charges|Export to CSV|Add VAT rates|"
    "Refund in parts|Drop old coupons",
    "search": "Rank exact titles first|Index in batches|Fix accent folding|Cache hot queries|"
    "Page the results|Log slow lookups",
    "mobile": "Stop the login loop|Offline drafts|Shrink the bundle|Dark mode icons|"
    "Deep links to orders|Ask before sharing",
    "docs": "Rewrite the quick start|Mend dead links|Explain webhooks|List error codes|"
    "Update the pictures|Merge the two FAQs",
    "infra": "Rotate the certificates|Pin base images|Alert on disk use|Trim the build cache|"
    "Back up nightly|Split the deploy job",
    "web": "Focus the first field|Lazy load images|Keep filters in the URL|Name the buttons|"
    "Speed up checkout|Show empty states",
}
# What it does follows from its task's length, so that the picture has some of everything.
AGENT = r"""#!/bin/sh
report() { printf '\033]7501;state=%s:app=helper\033\\' "$1"; }
printf '\033[H\033[2J\033[?2004h> '; report idle
read -r task; report working; task=${task#*~}; task=${task%?'[201~'}
printf '\033[H\033[2J> %s\n\n  Read app.txt\n' "$task"
case $((${#task} % 9)) in
    3) echo '  Run the migration?'; report "blocked:msg=$(printf 'Run the migration?' | base64)" ;;
    8) touch broken; printf '  Edit app.txt\n\n  All tests pass.\n'; report done ;;
    0 | 1 | 5) echo "$task" > "${PWD##*/}.txt"; echo '  Done.'; report done ;;
esac
exec cat
"""


def stage(env: dict[str, str], home: Path) -> None:
    def sh(script: str) -> str:
        return subprocess.check_output(["sh", "-ec", script], cwd=home, env=env, text=True)

    files = {
        ".config/xfce4/terminal/terminalrc": TERMINAL_SETTINGS,
        ".config/muster/config.toml": SETTINGS,
        ".config/muster/agent-detection/helper.toml": "id = 'helper'",
        ".gitconfig": "[user]\nname = Test\nemail = test@example.org\n",
        "bin/helper": AGENT,
    }
    files |= {f"{name}.md": "- " + tasks.replace("|", "\n- ") for name, tasks in TASKS.items()}
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    (home / "bin/helper").chmod(0o755)
    for name in TASKS:
        sh(
            f"git init -qb main {name}; cd {name}; muster init --check 'test ! -e broken';"
            "git add -A; git commit -qm Start;"
            f"muster new --from ../{name}.md --agent helper --max-running 6"
        )
    end = time.monotonic() + PATIENCE_SECONDS
    while any(
        row["state"] == "done" and row["verdict"] not in ("verified", "failed")
        for row in json.loads(sh("muster board --json"))["result"]["rows"]
    ):
        if time.monotonic() > end:
            raise SystemExit("the verdicts never came")
        time.sleep(0.3)


def shoot(binary: Path, picture: Path, folder: Path, display: str) -> None:
    env = {
        "HOME": str(folder),
        "SHELL": "/bin/sh",
        "DISPLAY": display,
        "PATH": f"{folder}/bin:{os.environ['PATH']}",
        "LANG": "C.UTF-8",
    }
    (folder / "bin").mkdir()
    (folder / "bin/muster").symlink_to(binary)
    window = ["--disable-server", "--hide-menubar", "--hide-borders", "--geometry=160x45+0+0"]
    try:
        stage(env, folder)
        focus = ["muster", "agent", "focus", "cache-hot-queries"]
        subprocess.run(focus, env=env, check=True, stdout=subprocess.DEVNULL)
        argv = ["xfce4-terminal", *window, "-x", "muster"]
        with subprocess.Popen(argv, env=env, stderr=subprocess.DEVNULL) as terminal:
            time.sleep(5)
            subprocess.run(["xdotool", "key", "ctrl+b", "d"], env=env, check=False)
            time.sleep(8)
            subprocess.run(["import", "-window", "root", picture], env=env, check=False)
            terminal.terminate()
        frame = ["-trim", "+repage", "-bordercolor", "#1e1e2e", "-border", "12", "-strip"]
        subprocess.run(["mogrify", *frame, picture], check=True)
    finally:
        subprocess.run([binary, "server", "stop"], env=env, check=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("picture", type=Path)
    arguments = parser.parse_args()
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1800x1200x24", "-nolisten", "tcp"]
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
