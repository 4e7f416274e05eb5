//! `muster init`, and where the ledger lives.

use serde_json::Value;

use super::{CHECK, Project};

fn actions(result: &Value) -> String {
    let files = result["files"].as_array().unwrap().iter();
    files.map(|it| format!("{} {};", it["action"], it["path"]).replace('"', "")).collect()
}

#[test]
fn init_keeps_the_rest_of_each_file_and_is_idempotent() {
    let project = Project::bare();
    project.write("CLAUDE.md", "\u{feff}Be brief.\r\n");
    let planned = project.json(&["init", "--check", "cargo test", "--dry-run"]);
    let expected = "create muster.toml;create AGENTS.md;update CLAUDE.md;update .gitignore;";
    assert_eq!(actions(&planned), expected);
    assert_eq!(project.git(&["status", "--short"]), "?? CLAUDE.md\n");
    assert!(!project.root.join(".git/muster").exists());

    assert_eq!(actions(&project.json(&["init", "--check", "cargo test"])), expected);
    assert!(
        project.read("CLAUDE.md").starts_with("\u{feff}Be brief.\r\n\r\n<!-- muster:begin -->\r\n")
    );
    assert_eq!(
        project.read(".gitignore"),
        ".env\nlocal/\n\n# muster:begin\ntarget/\n# muster:end\n"
    );
    let again = actions(&project.json(&["init", "--check", "cargo test"]));
    assert_eq!(again.matches("skip").count(), 4, "{again}");
}

#[test]
fn init_proposes_checks_and_never_picks_one_unasked() {
    let project = Project::bare();
    project.write("Makefile", "test:\n\ttrue\n");
    project.refused(&["init"], "muster init --check 'make test'");
    assert!(!project.root.join("muster.toml").exists());
    assert_eq!(project.as_person(&["init"], "Use `make test`", "y").0, 0);
    assert!(project.read("muster.toml").contains("command = \"make test\""));
}

#[test]
fn worktrees_share_a_ledger_that_git_never_shows_or_cleans() {
    let project = Project::at_work();
    project.ok(&["verify"]);
    assert_eq!(project.git(&["status", "--short", "--ignored"]), " M app.txt\n");
    project.git(&["clean", "-fdx"]);
    project.git(&["worktree", "add", "-q", "../side"]);
    let in_side = |args: &[&str]| project.sandbox.run_in("side", args);
    assert!(in_side(&["goal", "list"]).ok().contains("Improve the app"));
    project.sandbox.write("side/app.txt", "broken\n");
    assert_eq!(in_side(&["verify"]).code, 1);
    assert_eq!(project.verdict(), "verified");
}

#[test]
fn outside_git_the_ledger_is_in_the_state_folder_and_verifying_needs_git() {
    let sandbox = Project::bare().sandbox;
    let project = Project { root: sandbox.home().join("plain"), sandbox };
    project.write("app.txt", "works\n");
    project.ok(&["init", "--check", CHECK]);
    project.ok(&["goal", "start", "Improve the app"]);
    project.ok(&["evidence", "add", "--file", "app.txt", "--summary", "as it was"]);
    assert!(project.copy_of("file").contains("/.local/state/muster/ledgers/"));
    project.refused(&["verify"], "needs git");
}

#[test]
fn broken_settings_are_named_with_their_line() {
    let project = Project::at_work();
    project.write("muster.toml", "[gates]\nstop_retries = 'two'\n");
    project.refused(&["verify"], "line 2");
    project.refused(&["doctor"], "stop_retries");
}
