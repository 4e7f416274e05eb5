#!/usr/bin/env python3
"""Install the agent versions that the bundled manifests were checked against.

They go to $MUSTER_TEST_AGENTS (default: target/agents). Needs Node 22, uv, Python 3.12 and
micromamba.
"""

from __future__ import annotations

import subprocess
from pathlib import Path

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
    "omp": "@oh-my-pi/pi-coding-agent@18.2.3",
    "bun": "bun@1",
    "cn": "@continuedev/cli@1.5.47",
}
# One of its dependencies has a script that downloads more.
WITHOUT_SCRIPTS = {"mastracode": "mastracode@0.32.1"}
CONDA_PACKAGES = {"crush": "crush=0.46.1"}
PYTHON_PACKAGES = {
    "aider": "aider-chat==0.86.2",
    "hermes": "hermes-agent==0.19.0",
    "vibe": "mistral-vibe==3.0.2",
    "openhands": "openhands==1.16.0",
}


def main() -> None:
    programs = INSTALLED / "bin"
    programs.mkdir(parents=True, exist_ok=True)

    def missing(packages: dict[str, str]) -> dict[str, str]:
        return {name: it for name, it in packages.items() if not (programs / name).exists()}

    def run(*argv: str | Path) -> None:
        subprocess.run(argv, check=True)

    for packages, flags in ((NPM_PACKAGES, []), (WITHOUT_SCRIPTS, ["--ignore-scripts"])):
        if wanted := missing(packages).values():
            run("npm", "install", "--global", "--prefix", INSTALLED, "--no-audit", *flags, *wanted)
    for agent, package in missing(PYTHON_PACKAGES | CONDA_PACKAGES).items():
        folder = INSTALLED / f"{agent}-env"
        if agent in CONDA_PACKAGES:
            run("micromamba", "create", "--yes", "-p", folder, "-c", "conda-forge", package)
        else:
            run("uv", "venv", "--python", "3.12", folder)
            run("uv", "pip", "install", "--quiet", "--python", folder, package)
        (programs / agent).symlink_to(f"../{folder.name}/bin/{agent}")


if __name__ == "__main__":
    main()
