#!/usr/bin/env python3
"""Install the agent versions that the bundled manifests were checked against.

They go to $MUSTER_TEST_AGENTS (default: target/agents). Needs Node 22 and Python 3.11 or 3.12.
"""

from __future__ import annotations

import subprocess
import sys

from sandbox import INSTALLED

NPM_PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.3",
    "pi": "@mariozechner/pi-coding-agent@0.73.1",
    "opencode": "opencode-ai@1.19.5",
    "gemini": "@google/gemini-cli@0.72.0",
    "qwen": "@qwen-code/qwen-code@0.24.4",
    "copilot": "@github/copilot@1.0.102",
    "cline": "cline@3.0.76",
    "kilo": "@kilocode/cli@7.7.7",
    "kimi": "@moonshot-ai/kimi-code@2.1.0",
}
PYTHON_PACKAGES = {"aider": "aider-chat==0.86.2", "hermes": "hermes-agent==0.19.0"}


def main() -> None:
    programs = INSTALLED / "bin"
    programs.mkdir(parents=True, exist_ok=True)
    if missing := [
        package for agent, package in NPM_PACKAGES.items() if not (programs / agent).exists()
    ]:
        subprocess.run(
            ["npm", "install", "--global", "--prefix", INSTALLED, "--no-audit", *missing],
            check=True,
        )
    for agent, package in PYTHON_PACKAGES.items():
        if not (programs / agent).exists():
            venv = INSTALLED / f"{agent}-venv"
            subprocess.run([sys.executable, "-m", "venv", venv], check=True)
            subprocess.run([venv / "bin/pip", "install", "--quiet", package], check=True)
            (programs / agent).symlink_to(f"../{venv.name}/bin/{agent}")


if __name__ == "__main__":
    main()
