//! A fresh worktree gets a right verdict with nothing more typed.

use muster_testkit::Ran;
use serde_json::json;

use super::trouble::assert_cannot_run;
use super::{QUESTION, SMALL, Session};

/// A Python package, which the main checkout's virtual environment has as an editable install.
fn with_editable_install() -> Session {
    let session = Session::plain();
    session.write("src/app/__init__.py", "WORKS = True\n");
    session.write(".gitignore", ".venv/\n__pycache__/\n");
    let install = "python3 -m venv --without-pip .venv && \
                   for it in .venv/lib/*/site-packages; do echo $PWD/src > $it/app.pth; done";
    Ran::of(session.sandbox.program("sh").current_dir(&session.root).args(["-c", install]), "")
        .ok();
    session.muster(&["init", "--check", "python3 -c 'import app; assert app.WORKS'"]);
    session.sandbox.git("app", &["add", "-A"]);
    session.sandbox.git("app", &["commit", "-qm", "Set up"]);
    session
}

#[test]
fn a_worktree_is_judged_by_its_own_code_whatever_the_venv_points_at() {
    let session = with_editable_install();
    for (name, command) in [("plain", "helper"), ("active", ". ~/app/.venv/bin/activate; helper")] {
        let agent = session.agent_in(&session.worktree(name), command);
        agent.turn(SMALL, "touch notes");
        assert_eq!(agent.settle()["verdict"], "verified");
        agent.turn(SMALL, "echo 'WORKS = False' > src/app/__init__.py");
        assert_eq!(agent.settle()["verdict"], "failed");
    }
}

#[test]
fn a_workflow_checks_the_code_of_its_worktree() {
    let session = with_editable_install();
    let script = "export const meta = { name: 'w', description: 'Checks' };
        const there = { worktree: 'side' };
        const before = await check(undefined, there);
        await check('echo WORKS = False > src/app/__init__.py', there);
        return [before.ok, (await check(undefined, there)).ok, (await check()).ok]";
    let script = session.sandbox.write("w.js", script);
    let run = ["workflow", "run", script.to_str().unwrap(), "--foreground", "--json"];
    let result = session.sandbox.run_in(&session.root, &run).json();
    assert_eq!(result["run"]["value"], json!([true, false, true]));
}

#[test]
fn a_worktree_is_set_up_once_even_before_the_settings_are_committed() {
    let session = Session::plain();
    let setup = "echo >> ~/runs; mkdir build; echo 'grep -q works app.txt' > build/tool";
    session.muster(&[
        "init",
        "--check",
        "cat build/tool | sh -e && test -e build",
        "--setup",
        setup,
    ]);
    assert_eq!(session.runs(), 0, "naming a check runs nothing");
    let agent = session.agent_in(&session.worktree("side"), "helper");
    agent.turn(SMALL, "touch notes");
    assert_eq!(agent.settle()["verdict"], "verified");
    agent.turn(SMALL, "echo broken > app.txt");
    assert_eq!((&agent.settle()["verdict"], session.runs()), (&json!("failed"), 1));
}

#[test]
fn a_worktree_gets_the_submodules_of_the_main_checkout() {
    let session = Session::checked_by("grep -q works lib/lib.txt");
    session.sandbox.repository("lib", &[("lib.txt", "works\n")]);
    let add = ["-c", "protocol.file.allow=always", "submodule", "add", "-q", "../lib"];
    session.sandbox.git("app", &add);
    session.sandbox.git("app", &["commit", "-qm", "Use the library"]);
    let agent = session.agent_in(&session.worktree("side"), "helper");
    agent.turn(SMALL, "touch notes");
    assert_eq!(agent.settle()["verdict"], "verified");
    agent.turn(SMALL, "echo broken > lib/lib.txt");
    assert_eq!(agent.settle()["verdict"], "failed");
}

#[test]
fn a_toolchain_that_lacks_its_compiler_or_has_an_unfit_plugin_cannot_run() {
    let session = Session::plain();
    session.muster(&["init", "--check", "cat log; false"]);
    let agent = session.agent();
    let unfit = "pluggy._manager.PluginValidationError: Plugin";
    for (log, cause) in [
        (r#"cgo: C compiler "other-cc" not found: exec"#.to_owned(), "other-cc"),
        (r#"error occurred in cc-rs: failed to find tool "clang""#.to_owned(), "clang"),
        (format!("{unfit} 'flake8' for hook"), "flake8"),
    ] {
        session.sandbox.write("next", log);
        agent.turn(SMALL, "cp ~/next log");
        assert_cannot_run(&agent.settle(), cause);
    }
    session.sandbox.write("next", format!("{unfit} '/app/conftest.py' for hook"));
    agent.turn(SMALL, "cp ~/next log");
    assert_eq!(agent.settle()["verdict"], "failed");
}

#[test]
fn a_declared_dependency_cannot_run_until_installed_and_a_mistyped_import_fails() {
    let session = Session::plain();
    session.write("requirements.txt", "leftpad\n");
    session.write("app.py", "import leftpad\n");
    session.muster(&["init", "--check", "PYTHONPATH=build python3 -B -c 'import app'"]);
    let agent = session.agent();
    agent.turn(SMALL, "touch notes");
    assert_cannot_run(&agent.settle(), "leftpad is not installed");
    agent.turn(QUESTION, "mkdir build; touch build/leftpad.py");
    assert_eq!(agent.settle()["verdict"], "verified");
    agent.turn(SMALL, "echo import lefptad > app.py");
    assert_eq!(agent.settle()["verdict"], "failed");
}
