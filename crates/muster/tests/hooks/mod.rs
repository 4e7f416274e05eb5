//! Installing hooks and running them, through the real binary.

mod dialects;
mod installing;
mod panes;

use muster_testkit::Sandbox;

const AGENTS: [(&str, &str); 7] = [
    ("claude", ".claude/settings.json"),
    ("codex", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json"),
    ("qwen", ".qwen/settings.json"),
    ("copilot", ".copilot/hooks/muster.json"),
    ("opencode", ".config/opencode/plugins/muster.js"),
    ("pi", ".pi/agent/extensions/muster.ts"),
];

fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_muster"))
}
