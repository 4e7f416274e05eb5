//! The ordinary mistakes that could get a false "verified".

use std::fs;

use muster_testkit::wait_until;

use super::{CHECK, Project};

const CLOSE: &[&str] = &["goal", "close"];

#[test]
fn breaking_the_code_after_a_green_packet_stops_the_close() {
    let project = Project::at_work();
    project.ok(&["verify"]);
    project.write("app.txt", "broken\n");
    project.refused(CLOSE, "stale; changed since the checks ran: app.txt");
    project.commit();
    project.refused(CLOSE, "stale");
    assert_eq!(project.json(&["resume"])["verdict"], "stale");
    assert_eq!(project.json(&["next"])["next"]["command"], "muster verify");
    let page = project.ok(&["dashboard"]);
    assert!(project.read(page.trim()).contains("stale: 1 file changed"));
}

#[test]
fn a_later_red_packet_overrides_a_green_one_on_the_same_files() {
    let project = Project::with_check("test ! -e local/fault");
    project.ok(&["verify"]);
    project.write("local/fault", "");
    project.refused(&["verify"], "INCOMPLETE_VALIDATION");
    project.refused(CLOSE, "failed with exit code 1");
    assert_eq!(project.verdict(), "failed");
}

#[test]
fn an_edited_check_log_stops_the_close() {
    let project = Project::at_work();
    project.ok(&["verify"]);
    fs::write(project.copy_of("check"), "1000 tests passed").unwrap();
    project.refused(CLOSE, "no sound log");
    project.refused(&["validate"], "missing or altered");
    assert_ne!(project.verdict(), "verified");
}

#[test]
fn swapping_the_check_needs_a_human_and_runs_nothing() {
    let project = Project::at_work();
    project.write("app.txt", "broken\n");
    project.write("muster.toml", &project.read("muster.toml").replace(CHECK, "touch ran"));
    project.refused(&["finish"], "INCOMPLETE_HUMAN_DECISION_REQUIRED");
    project.refused(CLOSE, "muster trust");
    project.ok(&["init", "--check", "touch ran"]);
    project.refused(&["finish"], "muster trust");
    assert!(!project.root.join("ran").exists());
    assert_eq!(project.verdict(), "needs_human");
}

#[test]
fn rewriting_the_script_that_a_check_names_needs_a_human() {
    let project = Project::bare();
    project.write("ci/check.sh", CHECK);
    project.ok(&["init", "--check", "sh ci/check.sh"]);
    project.ok(&["goal", "start", "Improve the app"]);
    project.write("ci/check.sh", "exit 0\n");
    project.refused(&["finish"], "muster trust");
}

/// The limit that docs/evidence.md names.
#[test]
fn a_check_that_is_weak_by_its_own_definition_passes_broken_code() {
    let project = Project::with_check("test -e app.txt");
    project.write("app.txt", "broken\n");
    assert_eq!(project.json(&["finish"])["outcome"], "COMPLETED_VERIFIED");
}

#[test]
fn a_changed_protected_path_needs_a_human_even_if_ignored_or_committed() {
    for path in ["migrations/1.sql", ".env"] {
        let project = Project::at_work();
        project.write(path, "changed\n");
        project.commit();
        project.refused(&["finish"], &format!("Accept the change to protected {path}?"));
        project.refused(CLOSE, "INCOMPLETE_HUMAN_DECISION_REQUIRED");
    }
}

#[test]
fn a_decision_that_is_not_linked_to_the_goal_stops_it_too() {
    let project = Project::at_work();
    project.ok(&["verify"]);
    project.ok(&["decision", "open", "--project", "May we drop Python 3.9?"]);
    project.refused(CLOSE, "D-0001 awaits a human");
    assert_eq!(project.json(&["next"])["next"]["requires_human"], true);
}

#[test]
fn a_task_is_not_done_without_evidence_or_on_a_failed_run() {
    let project = Project::at_work();
    project.ok(&["task", "add", "Fix it"]);
    project.refused(&["task", "done"], "muster evidence run");
    project.refused(&["evidence", "run", "--", "false"], "E-0001 exit 1");
    project.refused(&["task", "done", "--evidence", "E-0001"], "a command that failed");
    project.refused(&["finish"], "T-0001 is todo");
}

#[test]
fn a_file_that_claims_a_pass_never_stands_in_for_the_checks() {
    let project = Project::at_work();
    project.write("app.txt", "broken\n");
    project.write("local/log", "1 failed\n");
    project.ok(&["task", "add", "Fix it"]);
    project.ok(&["evidence", "add", "--file", "local/log", "--summary", "tests pass"]);
    project.ok(&["task", "done", "--evidence", "E-0001"]);
    project.refused(CLOSE, "never run");
    project.refused(&["finish"], "INCOMPLETE_VALIDATION");
    project.write("app.txt", "works again\n");
    assert!(project.ok(&["finish"]).contains("risk: T-0001 rests on an attached file"));
}

#[test]
fn an_edited_copy_of_evidence_stops_completion_and_an_edited_original_does_not() {
    let project = Project::at_work();
    project.write("local/log", "as it was\n");
    project.ok(&["evidence", "add", "--file", "local/log", "--summary", "a log"]);
    project.write("local/log", "changed\n");
    assert!(project.ok(&["evidence", "show", "E-0001"]).contains("as it was"));
    project.ok(&["verify"]);
    fs::write(project.copy_of("file"), "changed\n").unwrap();
    project.refused(CLOSE, "the stored copy of E-0001 is missing or altered");
    project.refused(&["validate"], "E-0001");
    project.ok(&["evidence", "retract", "E-0001", "--reason", "damaged"]);
    project.ok(&["finish"]);
}

#[test]
fn an_edited_packet_stops_the_close() {
    let project = Project::at_work();
    project.write("app.txt", "broken\n");
    project.run(&["verify"]);
    let packet = project.copy_of("packet");
    fs::write(&packet, project.read(&packet).replace("\"failed\"", "\"passed\"")).unwrap();
    project.refused(CLOSE, "missing, altered or retracted");
}

#[test]
fn with_no_checks_nothing_is_verified() {
    let project = Project::bare();
    project.ok(&["goal", "start", "Improve the app"]);
    project.write("app.txt", "works better\n");
    project.refused(&["finish"], "muster init --check CMD");
    project.refused(CLOSE, "never run");
}

#[test]
fn a_run_that_skipped_every_test_is_incomplete() {
    let project = Project::with_check("echo '===== 3 skipped in 0.01s ====='");
    project.refused(&["finish"], "skipped every test");
}

#[test]
fn a_check_that_edits_a_file_is_incomplete_and_one_that_leaves_a_product_is_not() {
    for (check, path) in [("echo more >> app.txt", "app.txt"), ("echo $$ > new.txt", "new.txt")] {
        let project = Project::with_check(check);
        project.refused(&["finish"], &format!("files changed while the checks ran: {path}"));
        project.refused(CLOSE, "muster verify");
    }
    Project::with_check("echo $$ > report.xml").ok(&["finish"]);
}

#[test]
fn an_edit_while_the_checks_run_voids_them() {
    let project = Project::with_check("touch ~/began; until [ -e ~/go ]; do sleep 0.02; done");
    std::thread::scope(|threads| {
        threads.spawn(|| project.refused(&["finish"], "files changed while the checks ran"));
        wait_until("the check", || project.sandbox.home().join("began").exists());
        assert_eq!(project.verdict(), "checking");
        project.write("app.txt", "broken\n");
        project.sandbox.write("go", "");
    });
}

#[test]
fn committing_keeps_a_verdict_and_committed_work_can_finish() {
    let project = Project::at_work();
    project.ok(&["verify"]);
    project.commit();
    assert_eq!(project.verdict(), "verified");
    let result = project.json(&["finish"]);
    assert_eq!(result["outcome"], "COMPLETED_VERIFIED");
    assert_eq!(result["packet"]["changed_paths"][0]["path"], "app.txt");
    assert_eq!(result["goal"]["status"], "closed");
}

#[test]
fn a_goal_that_changed_nothing_says_so_and_can_name_its_base() {
    let project = Project::at_work();
    project.ok(&["goal", "cancel"]);
    project.commit();
    project.ok(&["goal", "start", "Record the work afterwards"]);
    project.refused(&["finish"], "NO_CHANGES");
    project.ok(&["finish", "--base", "HEAD~1"]);
}

#[test]
fn checks_see_ignored_local_files() {
    let project = Project::with_check("test -e local/settings");
    project.write("local/settings", "");
    project.ok(&["finish"]);
}
