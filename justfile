# List the recipes
default:
    @just --list

# Build target/release/muster
build:
    cargo build --release --locked

# Run every test that needs no agent installed
test:
    cargo test --workspace --locked

# Start, prompt and answer the eight real agents against scripted models (Linux, Node 22)
test-agents *agents:
    cargo build --locked
    python3 tools/agents/install.py
    python3 tools/agents/drive.py {{agents}}

# Check formatting and lints
check:
    cargo fmt --all --check
    cargo clippy --workspace --all-targets --locked -- -D warnings
    ruff format --check tools
    ruff check tools
    mypy --strict tools
