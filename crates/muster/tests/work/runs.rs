//! When the checks run by themselves, in which environment, and how many at once.

use muster_testkit::wait_until;
use serde_json::json;

use super::{Agent, QUESTION, SMALL, Session};

/// A turn that stays open until `~/end` exists.
const LONG_TURN: &str = "until [ -e ~/end ]; do sleep 0.02; done";

impl Agent<'_> {
    fn begin_turn(&self, script: &str) {
        self.sandbox.write("turn", script);
        self.sandbox.api("agent.prompt", json!({ "target": self.pane, "text": SMALL }));
        wait_until("the script to be taken", || self.sandbox.read("turn").is_empty());
    }
}

#[test]
fn checks_get_the_environment_of_the_agent_and_store_none_of_it() {
    let session = Session::checked_by("echo \"$DATABASE_URL\" > ~/seen");
    let agent = session.agent_in(&session.root, "DATABASE_URL=only-in-this-pane helper");
    agent.turn(SMALL, "touch notes");
    assert_eq!(agent.settle()["verdict"], "verified");
    assert_eq!(session.sandbox.read("seen"), "only-in-this-pane\n");
    let mut search = session.sandbox.program("grep");
    search.args(["-rl", "only-in-this-pane", "app/.git"]).arg(session.sandbox.session_dir());
    assert_eq!(String::from_utf8_lossy(&search.output().unwrap().stdout), "");
}

#[test]
fn a_turn_that_changed_nothing_runs_nothing_even_on_stale_files() {
    let session = Session::with("");
    let agent = session.agent();
    agent.turn(SMALL, "touch notes");
    assert_eq!(agent.settle()["verdict"], "verified");
    session.write("app.txt", "works, says a stranger's branch\n");
    agent.turn(QUESTION, "");
    let work = agent.settle();
    assert_eq!(work["verdict"], "stale");
    assert_eq!(work["detail"], "app.txt changed since the checks ran");
    assert_eq!(session.runs(), 1);
}

#[test]
fn no_run_starts_while_another_agent_works_in_the_worktree() {
    let session = Session::with("");
    let (first, second) = (session.agent(), session.agent());
    second.begin_turn(LONG_TURN);
    assert_eq!(first.turn(SMALL, "touch notes")["verdict"], "unchecked");
    assert_eq!(session.runs(), 0);
    session.sandbox.write("end", "");
    assert_eq!(first.settle()["verdict"], "verified");
    assert_eq!(session.runs(), 1);
}

#[test]
fn a_run_that_the_next_turn_outdates_waits_for_its_end() {
    let session = Session::with("");
    let agent = session.agent();
    session.sandbox.write("hold", "");
    agent.turn(SMALL, "touch notes");
    wait_until("the run", || session.runs() == 1);
    agent.begin_turn(&format!("touch more; {LONG_TURN}"));
    wait_until("the run to be dropped", || agent.work()["verdict"] != "checking");
    session.release_checks();
    session.sandbox.write("end", "");
    assert_eq!(agent.settle()["verdict"], "verified");
    assert_eq!(session.runs(), 2);
}

#[test]
fn what_a_check_writes_costs_one_more_pass_once() {
    let session = Session::checked_by("echo >> ~/runs; cp app.txt built; echo $$ > report-$$.xml");
    let agent = session.agent();
    for (turn, runs) in [("touch notes", 2), ("echo works well > app.txt", 3)] {
        agent.turn(SMALL, turn);
        assert_eq!(agent.settle()["verdict"], "verified");
        assert_eq!(session.runs(), runs);
    }
}

#[test]
fn what_the_agents_own_test_run_left_behind_is_a_product_too() {
    let check = r"rm -f built; sleep 0.3; printf '\0%s' $$ > built; echo $$ > coverage.xml";
    let session = Session::checked_by(check);
    let agent = session.agent();
    agent.turn(SMALL, check);
    assert_eq!(agent.settle()["verdict"], "verified");
}

#[test]
fn what_the_trial_of_init_left_behind_is_a_product_too() {
    let session = Session::plain();
    session.sandbox.script("make", "echo $$ > stamp");
    session.write("Makefile", "test:\n");
    let ran = session.sandbox.run_in(&session.root, &["init", "--yes"]);
    assert!(ran.stderr.contains("The checks created stamp"), "{ran:?}");
    let agent = session.agent();
    agent.turn(SMALL, "touch notes");
    assert_eq!(agent.settle()["verdict"], "verified");
}

#[test]
fn a_file_that_a_person_adds_during_a_run_is_checked_too() {
    let check = "echo >> ~/runs; test ! -e bug; found=$?; while [ -e ~/hold ]; do sleep 0.02; done; exit $found";
    let session = Session::checked_by(check);
    let agent = session.agent();
    session.sandbox.write("hold", "");
    agent.turn(SMALL, "touch notes");
    wait_until("the run", || session.runs() == 1);
    session.write("bug", "");
    session.release_checks();
    assert_eq!(agent.settle()["verdict"], "failed");
}

#[test]
fn suites_take_turns_and_the_pane_in_view_goes_first() {
    let session =
        Session::checked_by("basename $PWD >> ~/runs; until [ -e ~/go ]; do sleep 0.02; done");
    session.sandbox.configure("[work]\nmax_running_checks = 1");
    session.muster(&["server", "reload-config"]);
    let agents =
        ["one", "two", "three"].map(|name| session.agent_in(&session.worktree(name), "helper"));
    for agent in &agents {
        assert_eq!(agent.turn(SMALL, "touch notes")["verdict"], "checking");
        wait_until("the first suite", || session.runs() > 0);
    }
    session.sandbox.api("agent.focus", json!({ "target": agents[2].pane }));
    assert_eq!(session.sandbox.read("runs"), "one\n");
    session.sandbox.write("go", "");
    agents.iter().for_each(|agent| assert_eq!(agent.settle()["verdict"], "verified"));
    assert_eq!(session.sandbox.read("runs"), "one\nthree\ntwo\n");
}

#[test]
fn a_wait_for_settled_ends_at_a_dialog() {
    let session = Session::with("");
    let agent = session.agent();
    agent.begin_turn(&format!(r"printf '\033]7501;state=blocked:app=helper\033\\'; {LONG_TURN}"));
    agent.settle();
    assert_eq!(agent.record()["agent_status"], "blocked");
}

#[test]
fn a_file_that_comes_back_with_an_old_date_is_built_again() {
    let check = "mkdir -p build; [ app.txt -ot build/app ] || cp app.txt build/app; \
                 grep -q works build/app";
    let session = Session::checked_by(check);
    let agent = session.agent();
    agent.turn(SMALL, "echo broken > ~/backup; touch -t 202001010000 ~/backup notes");
    assert_eq!(agent.settle()["verdict"], "verified");
    agent.turn(SMALL, "mv ~/backup app.txt");
    assert_eq!(agent.settle()["verdict"], "failed");
}

#[test]
fn bytecode_of_other_contents_with_the_same_size_and_date_is_not_run() {
    let session = Session::checked_by("python3 -c 'import app; assert app.WORKS == 1'");
    let agent = session.agent();
    let write = |value| format!("echo WORKS = {value} > app.py; touch -t 209901010000 app.py");
    agent.turn(SMALL, &format!("echo __pycache__/ >> .gitignore; {}", write(1)));
    assert_eq!(agent.settle()["verdict"], "verified");
    agent.turn(SMALL, &write(0));
    assert_eq!(agent.settle()["verdict"], "failed");
}
