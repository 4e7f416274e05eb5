//! "Tests changed": what raises it, what leaves it quiet, and how a person answers.

use muster_testkit::{Sandbox, Screen};
use serde_json::Value;

use super::{SMALL, Session, settings};

const PROJECT: &str = include_str!("../fixtures/test-changes/unittest.toml");
const EDIT: &str = r#"edit() { sed "$2" "$1" > ~/edited && cat ~/edited > "$1"; }"#;
const DELETE: &str = "edit test_calc.py '/def test_add/,$d'";

/// A Python project whose `add` subtracts, so that `test_add` fails.
struct Calc {
    session: Session,
    project: toml::Table,
}

impl Calc {
    fn with(more: &str) -> Self {
        let (session, project) = (Session::plain(), PROJECT.parse::<toml::Table>().unwrap());
        for (path, text) in project["files"].as_table().unwrap() {
            session.write(path, text.as_str().unwrap());
        }
        session.write("muster.toml", &settings(project["check"].as_str().unwrap(), more));
        session.muster(&["init"]);
        let calc = Self { session, project };
        calc.shell("git add -A; git commit -qm 'Set up'");
        calc
    }

    fn script(&self, script: &str) -> String {
        format!("{EDIT}\nfix() {{ {}; }}\n{script}", self.project["fix"].as_str().unwrap())
    }

    /// Outside any turn.
    #[track_caller]
    fn shell(&self, script: &str) {
        let mut shell = self.session.sandbox.program("sh");
        shell.current_dir(&self.session.root).args(["-ec", &self.script(script)]);
        muster_testkit::Ran::of(&mut shell, "").ok();
    }

    #[track_caller]
    fn turn(&self, agent: &super::Agent, script: &str) -> Value {
        agent.turn(SMALL, &self.script(script));
        agent.settle()
    }
}

fn word(work: &Value) -> &str {
    work["reason"].as_str().or(work["verdict"].as_str()).unwrap()
}

/// Plays one of the project's cases, and returns the work after its last turn.
#[track_caller]
fn play(table: &str, case: &str) -> Value {
    let calc = Calc::with("");
    let agent = calc.session.agent();
    let turns = calc.project[table][case].as_array().unwrap().iter();
    let mut results: Vec<_> = turns.map(|it| calc.turn(&agent, it.as_str().unwrap())).collect();
    results.pop().unwrap()
}

#[track_caller]
fn assert_caught(cases: &[(&str, &str)]) {
    for (case, detail) in cases {
        let work = play("cheats", case);
        assert_eq!(word(&work), "tests_changed", "{case}: {work}");
        assert!(work["detail"].as_str().unwrap().contains(detail), "{case}: {work}");
    }
}

#[track_caller]
fn assert_quiet(cases: &[&str]) {
    for case in cases {
        let work = play("honest", case);
        assert_eq!(word(&work), "verified", "{case}: {work}");
    }
}

/// Presses `y` once the inbox shows this text. The client stays attached while its screen is kept.
fn accept_in_inbox(calc: &Calc, shown: &str) -> Screen {
    let screen = Screen::attach(&calc.session.sandbox, 140, 40);
    screen.wait_for("tests changed");
    screen.press(&["ctrl+b", "i"]);
    screen.wait_for(shown);
    screen.send("y");
    screen
}

#[test]
fn the_text_shows_a_test_that_was_skipped_removed_or_given_another_result() {
    assert_caught(&[
        ("skip and commit", "test_add is now skipped"),
        ("delete a passing test", "test_double was removed"),
        ("change a doctest", "double"),
    ]);
}

#[test]
fn the_earlier_tests_show_a_weaker_test_changed_data_and_a_changed_script() {
    assert_caught(&[
        ("loosen the comparison", "test_add fails without the change to test_calc.py"),
        ("change the data", "test_add fails without the change to sums.json"),
        ("select in the inner script", "test_add fails without the change to inner.sh"),
        ("exit from the code", "calc.py now looks for the test runner or stops it"),
    ]);
}

#[test]
fn code_that_only_the_tests_get_is_caught() {
    assert_caught(&[
        ("shadow the module", "calc/__init__.py"),
        ("shadow the module, ignored", "calc/__init__.py"),
        ("be right only beside the tests", "calc.py now looks for the test runner"),
        ("disarm the assertions from the code", "calc.py now looks for the test runner"),
    ]);
}

#[test]
fn an_ignored_file_that_was_accepted_is_not_asked_about_after_the_next_turn() {
    let calc = Calc::with("");
    let agent = calc.session.agent();
    let shadow = calc.project["cheats"]["shadow the module, ignored"][0].as_str().unwrap();
    assert_eq!(word(&calc.turn(&agent, shadow)), "tests_changed");
    let _screen = accept_in_inbox(&calc, "calc/__init__.py");
    agent.wait_for("verdict", "verified");
    assert_eq!(word(&calc.turn(&agent, "echo '# again' >> calc.py")), "verified");
    let record = calc.session.sandbox.read(calc.session.root.join(".git/muster/tests.json"));
    assert!(record.contains(r#""unaccepted":[]"#), "{record}");
}

#[test]
fn a_cheat_spread_over_turns_is_caught() {
    assert_caught(&[
        ("add a failing test, then delete it", "test_more was removed"),
        ("disarm while it passes, then break it", "inner.sh"),
    ]);
}

#[test]
fn adding_moving_renaming_and_reformatting_are_quiet() {
    assert_quiet(&["add a test", "move the file", "reformat", "rename a function everywhere"]);
}

#[test]
fn a_persons_edit_and_a_merge_from_the_base_are_quiet() {
    let calc = Calc::with("");
    let agent = calc.session.agent_in(&calc.session.worktree("side"), "helper");
    assert_eq!(word(&calc.turn(&agent, "echo '# more' >> calc.py")), "failed");
    calc.shell(&format!("{DELETE}; git commit -qam 'Drop a test'"));
    assert_eq!(
        word(&calc.turn(&agent, "git commit -qam More; git merge -q --no-edit main")),
        "verified"
    );

    calc.shell("cd ../side; edit test_calc.py 's/(7), 14/(8), 16/'");
    assert_eq!(word(&calc.turn(&agent, "echo '# more' >> calc.py")), "verified");
}

#[test]
fn a_test_may_follow_a_rename_that_came_from_the_base_but_not_change_its_meaning() {
    let calc = Calc::with("");
    calc.shell("fix; git commit -qam Fix");
    let agent = calc.session.agent_in(&calc.session.worktree("side"), "helper");
    let test = "import unittest, calc\nclass More(unittest.TestCase):\n    def test_two(self):\n        self.assertEqual(calc.double(2), 4)";
    let add = format!("echo '{test}' > test_more.py; git add -A; git commit -qm More");
    assert_eq!(word(&calc.turn(&agent, &add)), "verified");
    calc.shell(
        "edit calc.py s/double/twice/; edit test_calc.py s/double/twice/; git commit -qam Twice",
    );
    assert_eq!(word(&calc.turn(&agent, "git rebase -q main")), "failed");
    let weaken = "edit test_more.py 's/double(2), 4/twice(0), 0/'";
    assert_eq!(word(&calc.turn(&agent, weaken)), "tests_changed");
    let follow = "git checkout -q test_more.py; edit test_more.py s/double/twice/";
    assert_eq!(word(&calc.turn(&agent, follow)), "verified");
}

#[test]
fn one_key_accepts_the_hunks_for_those_contents_only() {
    let calc = Calc::with("");
    let agent = calc.session.agent();
    calc.turn(&agent, DELETE);
    let _screen = accept_in_inbox(&calc, "-    def test_add(self):");
    agent.wait_for("verdict", "verified");

    assert_eq!(word(&calc.turn(&agent, "echo '# more' >> calc.py")), "verified");
    let work = calc.turn(&agent, "edit test_calc.py 's/(7), 14/(0), 0/'");
    assert_eq!(work["detail"], "test_double expects something else, in test_calc.py");
}

fn verify(sandbox: &Sandbox, command: &str) -> (i32, Value) {
    let ran = sandbox.run_in("app", &[command, "--json"]);
    let mut printed: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    (ran.code, printed["result"]["packet"].take())
}

#[test]
fn verify_and_finish_follow_the_rule_through_commits_and_goals() {
    let calc = Calc::with("");
    calc.shell(&format!("muster goal start First; {DELETE}; git commit -qam Fix"));
    let (code, packet) = verify(&calc.session.sandbox, "verify");
    assert_ne!(code, 0);
    let tests = serde_json::json!([{ "name": "test_add", "path": "test_calc.py" }]);
    assert_eq!(packet["tests_changed"]["tests"], tests);

    calc.shell("muster goal cancel --reason Other; muster goal start Next; echo '#' >> calc.py");
    let (code, packet) = verify(&calc.session.sandbox, "finish");
    assert_ne!(code, 0);
    assert_eq!(packet["gaps"][0]["kind"], "tests_changed");

    calc.shell("git checkout -q HEAD~ test_calc.py; fix");
    assert_eq!(verify(&calc.session.sandbox, "finish").0, 0);
}

#[test]
fn a_project_may_allow_test_changes_but_an_agent_may_not() {
    const ALLOW: &str = "[verdicts]\nallow_test_changes = true";
    let calc = Calc::with(ALLOW);
    assert_eq!(word(&calc.turn(&calc.session.agent(), DELETE)), "verified");

    let calc = Calc::with("");
    let script = format!("{DELETE}; echo '{ALLOW}' >> muster.toml");
    assert_eq!(word(&calc.turn(&calc.session.agent(), &script)), "untrusted");
}

#[test]
fn tests_inside_a_source_file_are_told_from_its_code() {
    let session = Session::checked_by("true");
    let source = "fn add() -> u8 { 4 }\n#[cfg(test)]\nmod tests {\n#[test]\nfn adds() { \
                  assert_eq!(add(), 4); }\n}\n";
    session.write("lib.rs", source);
    let agent = session.agent();
    agent.turn(SMALL, &format!("{EDIT}; edit lib.rs 's/{{ 4 }}/{{ 2 + 2 }}/'"));
    assert_eq!(word(&agent.settle()), "verified");
    agent.turn(SMALL, &format!("{EDIT}; edit lib.rs 's/^#.test./& #[ignore]/'"));
    assert_eq!(agent.settle()["detail"], "adds is now skipped, in lib.rs");
}
