//! Runs under a server, and the picker that the interface opens.

use muster_testkit::{Screen, wait_for, wait_until};
use serde_json::{Value, json};

use super::{Project, assert_has, text, value};

fn served(runner: &str) -> Project {
    let project = Project::new(runner);
    project.sandbox.start_server();
    project.sandbox.open_pane("project");
    project
}

/// Waits for a pane whose record holds `mark`.
#[track_caller]
fn pane_with(project: &Project, mark: &str) -> Value {
    wait_for(mark, || {
        let listed = project.sandbox.api("pane.list", json!({}));
        listed["panes"].as_array()?.iter().find(|pane| pane.to_string().contains(mark)).cloned()
    })
}

fn pane_count(project: &Project) -> usize {
    project.sandbox.api("pane.list", json!({}))["panes"].as_array().unwrap().len()
}

#[test]
fn a_run_outlives_its_command_and_each_agent_is_a_pane() {
    let runner =
        r#"[ "$label" = slow ] || exit 1; echo still thinking >&2; wait_for go; echo done"#;
    let project = served(runner);
    project.save(
        "phase('Ask'); await agent('1', { label: 'bad' }); return agent('2', { label: 'slow' })",
    );
    let started = project.start(&["flow"]);
    let id = project.wait_until_asked("slow");
    started.kill();

    let run = pane_with(&project, r#""phases":"Ask 1/2""#);
    assert_eq!(run["tokens"]["agents"], "0 done, 1 working, 1 failed");
    assert_eq!(run["tokens"]["failures"], "✗ bad");
    let agent = pane_with(&project, r#""display_agent":"slow""#);
    project.sandbox.wait_for_text(text(&agent["pane_id"]), "still thinking");

    project.sandbox.write("go", "");
    let followed = project.muster(&["workflow", "show", &id, "--follow", "--json"]).json();
    assert_eq!(followed["run"]["value"], "done");
    project.sandbox.wait_for_text(text(&run["pane_id"]), "Press Enter to close");
    project.sandbox.type_line(text(&run["pane_id"]), "");
    wait_until("the run's panes to close", || pane_count(&project) == 1);
}

#[test]
fn the_command_gets_the_result_and_the_agents_get_its_environment() {
    let mut project = served(r#"echo "$KEY_OF_THIS_SHELL""#);
    project.sandbox.set_env("KEY_OF_THIS_SHELL", "secret");
    project.save("return agent('x')");
    assert_eq!(value(project.run(&["flow"])), "secret");
    wait_until("the run's panes to close", || pane_count(&project) == 1);
}

#[test]
fn the_interface_follows_a_run_and_its_question_is_answered_in_the_inbox() {
    let project = served(r#"[ "$label" = good ] && echo twelve bytes"#);
    project.save(
        "phase('Ask'); for (const label of ['good', 'bad']) await agent('abcd', { label })
        return approve('Deploy?')",
    );
    let screen = Screen::attach(&project.sandbox, 120, 40);
    let started = project.start(&["flow"]);
    for row in ["1 done, 1 failed", "1 in, 3 out", "✗ bad", "Deploy?"] {
        screen.wait_for(row);
    }
    screen.press(&["ctrl+b", "a", "ctrl+b", "d"]);
    for row in ["Phases        Ask 2/3", "Error         exit code 1"] {
        screen.wait_for(row);
    }
    screen.press(&["esc"]);
    screen.wait_until("the inspector to close", |shown| !shown.contains("Phases"));
    screen.press(&["ctrl+b", "i"]);
    assert_has(&screen.wait_for("y approve"), "Inbox · 1");
    screen.send("y");
    assert_eq!(value(started.finish()), true);
}

#[test]
fn a_run_that_fails_with_nobody_waiting_asks_for_attention() {
    let project = served("");
    project.save("throw new Error('no luck')");
    project.muster(&["workflow", "run", "flow", "--detach"]).ok();
    let attention = pane_with(&project, r#""reason":"error""#)["attention"].take();
    assert_eq!(attention["text"], "Error: no luck");
}

#[test]
fn a_run_goes_on_when_the_server_is_replaced() {
    let project = served("wait_for go; echo done");
    project.save("return agent('x', { label: 'slow' })");
    let started = project.start(&["flow"]);
    project.wait_until_asked("slow");
    project.muster(&["server", "upgrade"]).ok();
    project.sandbox.write("go", "");
    assert_eq!(value(started.finish()), "done");
    assert_eq!(project.asked(), ["slow"]);
}

#[test]
fn the_picker_asks_consent_before_each_run() {
    let project = Project::echoing();
    let pick = || {
        let screen = project.on_screen(&["workflow", "pick"]);
        screen.wait_for("Number or name");
        screen.send("flow\r");
        screen
    };
    project.save("await check('echo ran >> proof')");
    let screen = pick();
    let shown = screen.wait_for("Run it?");
    assert_has(&shown, "consents to the commands that it holds");
    assert_has(&shown, "echo ran >> proof");
    screen.send("\r");
    screen.wait_for("not run");
    assert_eq!(project.read("proof"), "");

    let screen = pick();
    screen.send("y\r\r");
    screen.wait_for("Press Enter to close");
    assert_eq!(project.read("proof"), "ran\n");
    pick().wait_for("Run it?");
}

#[test]
fn the_picker_resumes_a_failed_run() {
    let project = Project::echoing();
    project.save("const answer = await agent('x', { label: 'first' }); throw new Error('typo')");
    project.run(&["flow"]);
    project.save("return `${await agent('x')} again`");
    let screen = project.on_screen(&["workflow", "pick"]);
    screen.wait_for("failed wf_");
    screen.send("5\r");
    assert_has(&screen.wait_for("Resume it?"), "typo");
    screen.send("y\r");
    screen.wait_for("first again");
    assert_eq!(project.asked(), ["first"]);
}

#[test]
fn the_interfaces_dialog_shows_the_commands_and_runs_the_script_with_its_args() {
    let project = served("echo done");
    project.save("await check(`echo ${args} >> proof`)");
    let screen = Screen::attach(&project.sandbox, 120, 40);
    screen.wait_for("project");
    screen.press(&["ctrl+b", "f"]);
    screen.wait_for("flow: A test");
    screen.send("\r");
    screen.wait_for("echo ${args} >> proof");
    screen.send("\t");
    screen.wait_for("[x] Its agents may edit");
    screen.send("typed\r");
    wait_until("the run", || project.read("proof") == "typed\n");
}
