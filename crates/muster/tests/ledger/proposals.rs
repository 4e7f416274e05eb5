//! The check and the set-up that `init` proposes for each kind of project.

use super::Project;

const JEST: &str = r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}}"#;
const PACKAGE: &str =
    "[project]\nname = 'app'\n[project.optional-dependencies]\ntests = ['pytest']\n";
const PYTHON_TEST: (&str, &str) = ("tests/test_app.py", "def test_app(): pass\n");

#[track_caller]
fn assert_proposes(files: &[(&str, &str)], check: &str, setup: Option<&str>) {
    let project = Project::bare();
    for (path, text) in files {
        project.write(path, text);
    }
    let planned = project.json(&["init", "--dry-run"]);
    assert_eq!(planned["proposed"], serde_json::json!([check]));
    assert_eq!(planned["proposed_setup"].as_str(), setup);
}

#[test]
fn node_projects_get_the_manager_of_their_lock_file() {
    for (lock, check, setup) in [
        ("package-lock.json", "npm test", "npm ci"),
        ("README.md", "npm test", "npm install --no-package-lock"),
        ("pnpm-lock.yaml", "pnpm test", "pnpm install --frozen-lockfile"),
        ("yarn.lock", "yarn test", "yarn install --frozen-lockfile"),
        ("bun.lock", "bun run test", "bun install --frozen-lockfile"),
    ] {
        assert_proposes(&[("package.json", JEST), (lock, "")], check, Some(setup));
    }
}

#[test]
fn a_monorepo_without_a_test_script_runs_those_of_its_packages() {
    let top = ("package.json", r#"{"workspaces": ["packages/*"]}"#);
    assert_proposes(
        &[top, ("package-lock.json", ""), ("packages/a/package.json", JEST)],
        "npm run test --workspaces --if-present",
        Some("npm ci"),
    );
}

#[test]
fn python_projects_get_their_own_tool_or_else_a_venv() {
    let package = ("pyproject.toml", PACKAGE);
    assert_proposes(
        &[package, PYTHON_TEST],
        "python3 -m pytest",
        Some("python3 -m venv .venv && .venv/bin/python -m pip install -e '.[tests]' pytest"),
    );
    assert_proposes(
        &[package, PYTHON_TEST, ("uv.lock", "name = \"pytest\"")],
        "uv run --frozen --extra tests python -m pytest",
        Some("uv sync --frozen --extra tests"),
    );
    assert_proposes(
        &[("pyproject.toml", "[tool.poetry]\n"), PYTHON_TEST],
        "poetry run python -m pytest",
        Some("POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"),
    );
}

#[test]
fn a_worktree_gets_only_the_development_tools_that_the_persons_venv_has() {
    assert_proposes(
        &[
            PYTHON_TEST,
            ("requirements-dev.txt", "pytest\npytest-flake8\nPy.Tz>=2  # zones\n"),
            (".venv/pyvenv.cfg", ""),
            (".venv/bin/python", ""),
            (".venv/lib/python3.12/site-packages/pytest/__init__.py", ""),
            (".venv/lib/python3.12/site-packages/pytest-9.0.dist-info/RECORD", ""),
            (".venv/lib/python3.12/site-packages/py_tz-2.1.dist-info/RECORD", ""),
        ],
        "python3 -m pytest",
        Some("python3 -m venv .venv && .venv/bin/python -m pip install pytest 'Py.Tz>=2'"),
    );
}

#[test]
fn workspaces_are_tested_whole() {
    assert_proposes(&[("Cargo.toml", "[package]\n")], "cargo test", None);
    assert_proposes(&[("Cargo.toml", "[workspace]\n")], "cargo test --workspace", None);
    assert_proposes(&[("go.mod", "module app\n")], "go test ./...", None);
    assert_proposes(&[("go.work", "use (\n\t./a\n\t./b\n)\n")], "go test ./a/... ./b/...", None);
}

#[test]
fn a_task_runner_or_a_subfolder_serves_where_the_top_has_no_toolchain() {
    assert_proposes(&[("justfile", "check:\n  true\n")], "just check", None);
    assert_proposes(&[("api/go.mod", "module api\n")], "cd api && go test ./...", None);
}

#[test]
fn a_block_that_the_projects_linter_refuses_is_taken_out_again() {
    let project = Project::bare();
    project.write("Makefile", "test:\n\t! grep -l muster *.md\n");
    project.write("CLAUDE.md", "# Rules\n");
    assert_eq!(project.json(&["init", "--yes"])["tried"][0]["status"], "passed");
    assert_eq!([project.read("CLAUDE.md"), project.read("AGENTS.md")], ["# Rules\n", ""]);
}
