//! Who can give the first trust, and where a run that nobody typed may write.

use muster_testkit::Screen;
use serde_json::json;
use tempfile::TempDir;

use super::trouble::assert_cannot_run;
use super::{SMALL, Session, settings};

/// A folder that a confined run cannot write in. The sandbox's home is a temporary one, so it can.
fn outside() -> (TempDir, String) {
    let folder = tempfile::tempdir_in("/var/tmp").unwrap();
    let path = folder.path().canonicalize().unwrap().to_str().unwrap().to_owned();
    (folder, path)
}

#[test]
fn an_agents_init_or_verify_gives_no_first_trust_and_a_persons_script_does() {
    let session = Session::plain();
    let agent = session.agent();
    let script = "muster init --check 'echo >> ~/runs'; muster verify";
    agent.turn(SMALL, script);
    assert_eq!((&agent.settle()["reason"], session.runs()), (&json!("untrusted"), 0));
    session.muster(&["verify"]);
    agent.wait_for("verdict", "verified");
}

#[test]
fn a_write_outside_the_worktree_is_refused_and_named() {
    let (folder, path) = outside();
    let session = Session::checked_by(&format!("touch build.log {path}/mark"));
    let agent = session.agent();
    agent.turn(SMALL, "touch notes");
    assert_cannot_run(&agent.settle(), &format!("a write to {path}/mark was refused"));
    assert!(session.root.join("build.log").exists() && !folder.path().join("mark").exists());
}

#[test]
fn only_trusted_settings_widen_or_lift_the_confinement() {
    let (folder, path) = outside();
    for (name, looser) in [("a", format!("writable = ['{path}']")), ("b", "enabled = false".into())]
    {
        let check = format!("touch {path}/{name}");
        let loosened = settings(&check, &format!("[confinement]\n{looser}"));
        let session = Session::checked_by(&check);
        session.sandbox.write("loosened", &loosened);
        let agent = session.agent();
        agent.turn(SMALL, "cp ~/loosened muster.toml");
        assert_eq!(agent.settle()["reason"], "untrusted");
        assert!(!folder.path().join(name).exists());

        let session = Session::set_up(&loosened);
        let agent = session.agent();
        agent.turn(SMALL, "touch notes");
        assert_eq!(agent.settle()["verdict"], "verified");
    }
}

#[test]
fn init_asks_once_for_the_folder_that_the_checks_need() {
    let (_folder, path) = outside();
    let session = Session::plain();
    session.sandbox.script("make", &format!("mktemp {path}/XXXXXX"));
    session.write("Makefile", "test:\n");
    let mut command = session.sandbox.command();
    command.current_dir(&session.root).args(["init", "--yes"]);
    let mut screen = Screen::run(command, 160, 40);
    screen.wait_for(&format!("write to {path}/?"));
    screen.send("y\r");
    assert_eq!(screen.wait_for_exit(), 0);
    let agent = session.agent();
    agent.turn(SMALL, "touch notes");
    assert_eq!(agent.settle()["verdict"], "verified");
}

#[test]
fn a_run_that_changes_gits_hooks_or_config_is_never_verified() {
    for (check, changed) in [
        ("mkdir -p .git/hooks; echo true > .git/hooks/pre-commit", "hooks/pre-commit"),
        ("git config core.pager cat", "config"),
    ] {
        let session = Session::checked_by(check);
        let agent = session.agent();
        // The second run changes nothing more, and must not pass for that.
        for script in ["touch notes", "touch more"] {
            agent.turn(SMALL, script);
            assert_cannot_run(&agent.settle(), &format!("changed git's {changed}"));
        }
    }
}

#[test]
fn a_workflow_runs_the_projects_checks_confined_and_its_own_commands_freely() {
    let (folder, path) = outside();
    let session = Session::checked_by(&format!("touch {path}/project"));
    let script = format!(
        "export const meta = {{ name: 'w', description: 'Checks' }};\n\
         return [(await check()).ok, (await check('touch {path}/own')).ok]"
    );
    let script = session.sandbox.write("w.js", script);
    let run = ["workflow", "run", script.to_str().unwrap(), "--foreground", "--json"];
    assert_eq!(
        session.sandbox.run_in(&session.root, &run).json()["run"]["value"],
        json!([false, true])
    );
    assert!(!folder.path().join("project").exists());
}
