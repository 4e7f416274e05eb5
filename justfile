# List the recipes
default:
    @just --list

# Build target/release/muster
build:
    cargo build --release --locked

# Run every test that needs no agent installed
test:
    cargo test --workspace --locked

# Start, prompt and answer the eighteen real agents against scripted models (Linux, Node 22)
test-agents *agents:
    cargo build --locked
    python3 tools/agents/install.py
    python3 tools/agents/drive.py {{agents}}

# Prompt real agents at dialogs that no rule knows, and stop the server under restricted ones
test-safety *agents:
    cargo build --locked
    python3 tools/agents/install.py
    python3 tools/agents/safety.py {{agents}}

# Have the real Claude Code and Codex claim too much, with hooks and without (also tmux and vim)
test-verdicts *flags:
    cargo build --locked
    python3 tools/agents/install.py
    python3 tools/agents/verdicts.py {{flags}}

# Kill the server 100 times under 50 printing panes; SEED=N repeats a run
chaos:
    cargo test --locked -p muster-mux --test binary -- --ignored --nocapture survival::chaos

# Land 100 tasks unattended, through limits, stalls, conflicts, a runaway and 20 kills; SEED=N repeats a run
night:
    cargo test --release --locked -p muster-mux --test binary -- --ignored --nocapture land::night

# Count the real agents' tokens, stop them at a usage limit, and put them to sleep
test-overnight *trial:
    cargo build --locked -p muster-mux
    python3 tools/agents/install.py
    python3 tools/agents/overnight.py {{trial}}

# Have the real Codex use muster's MCP tools from its sandbox, and Claude Code open a team
test-together *trial:
    cargo build --locked -p muster-mux
    python3 tools/agents/install.py
    python3 tools/agents/together.py {{trial}}

# Run the tests that are too slow for `test`: 500 panes, 100 MB strings, chaos
test-slow:
    cargo test --locked -p muster-mux --test binary -- --ignored survival::

# Run every benchmark, beside whichever of tmux, zellij, herdr and pcl are installed (Linux)
bench: build
    tools/bench/all.sh target/release/muster
    cargo bench --locked -p muster-term

# Keep a session busy, and fail if its memory or descriptors grow (Linux)
soak minutes="30": build
    python3 tools/bench/soak.py --minutes {{ minutes }} target/release/muster

# Try the hooks of the seven real agents that have them: conversation, context, gates and to-do list
test-hooks *agents:
    cargo build --locked -p muster-mux
    python3 tools/agents/install.py
    python3 tools/agents/hooks.py {{agents}}

# Check formatting and lints
check:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets --locked -- -D warnings
    ruff format --check tools
    ruff check tools
    mypy --strict tools

# Rewrite the references that are generated from the code
docs:
    cargo build --locked -p muster-mux
    target/debug/muster reference > docs/cli.md
    target/debug/muster reference --methods > docs/methods.md
    UPDATE_DOCS=1 cargo test --locked -p muster-config manual

# Make dist/muster-VERSION-TARGET.tar.gz, with completions and man pages
dist:
    cargo build --profile dist --locked
    tools/release/archive.sh target/dist/muster

# Install from git and from the packaged crates, and try both away from the checkout
check-install *flags:
    tools/release/check-install.sh {{ flags }}

# Take docs/screenshot.png again (Linux; the script lists what it needs)
screenshot:
    cargo build --locked -p muster-mux
    python3 tools/screenshot.py target/debug/muster docs/screenshot.png

# Check that vim, less, fzf, htop and vttest look the same in a pane as in tmux
compare-with-tmux:
    cargo build --locked -p muster-mux
    python3 tools/compare_with_tmux.py target/debug/muster

# Fuzz the parsers, each for so many seconds (needs cargo-fuzz and a nightly toolchain)
fuzz seconds="600" *targets="terminal input wire manifest":
    mkdir -p fuzz/corpus/manifest
    cp manifests/*.toml fuzz/corpus/manifest
    for target in {{ targets }}; do \
        cargo fuzz run --sanitizer none --debug-assertions --release $target -- -max_total_time={{ seconds }} \
            -timeout=20 -len_control=0 -dict=fuzz/dictionaries/$target.dict -print_final_stats=1 || exit; \
    done

# Run `review` on the real agents against the mock models: in a pane, then killed and resumed
test-workflows *agents:
    cargo build --locked -p muster-mux
    python3 tools/agents/install.py
    python3 tools/agents/workflows.py {{agents}}
    python3 tools/agents/workflows.py --resume {{agents}}
