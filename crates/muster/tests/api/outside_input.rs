//! Files without an end are refused, and users' text never becomes an escape sequence.

use muster_testkit::{Screen, wait_until};

use super::*;

const HOSTILE: &str = "a\x1b]0;x\x07\u{9b}31m\x7fb";

#[test]
fn no_control_character_comes_back_in_an_error_or_in_json() {
    let mut sandbox = server();
    sandbox.set_env("CLICOLOR_FORCE", "1");
    let option = format!("--{HOSTILE}");
    for args in [
        &[HOSTILE][..],
        &["pane", "list", &option],
        &["pane", "read", "w1:p1", "--lines", HOSTILE],
        &["pane", "get", HOSTILE],
        &["config", "check", HOSTILE],
        &["workflow", "run", HOSTILE, "--json"],
        &["--session", HOSTILE, "status"],
    ] {
        let ran = sandbox.run(args);
        let said = ran.stdout + &ran.stderr;
        assert!(ran.code != 0 && said.contains("31m"), "{args:?}: {said:?}");
        assert!(!said.contains(|c: char| c.is_control() && c != '\n'), "{args:?}: {said:?}");
    }
    let folder = sandbox.home().join("x\u{9b}y");
    std::fs::create_dir(&folder).unwrap();
    let pane = sandbox.open_pane(&folder);
    let printed = sandbox.run(&["pane", "get", &pane]);
    assert!(printed.stdout.contains(r"x\u009by"), "{printed:?}");
    assert_eq!(printed.json()["pane"]["cwd"], json!(folder));
}

#[test]
fn a_desktop_notification_carries_no_markup() {
    let sandbox = server();
    sandbox.configure("[ui.toast]\ndelivery = 'system'\n");
    sandbox.script("notify-send", r#"printf '%s\n' "$4" >notified"#);
    run(&sandbox, "echo here");
    let screen = Screen::attach(&sandbox, 80, 20);
    screen.wait_for("here");
    sandbox.api("notification.show", json!({"title": "T", "body": r"<a href=x>&\074"}));
    wait_until("the notification", || sandbox.read("notified").ends_with('\n'));
    assert_eq!(sandbox.read("notified"), "&lt;a href=x&gt;&amp;\\\\074\n");
}

#[test]
fn a_file_that_is_named_may_be_a_pipe_but_not_endless() {
    let sandbox = sandbox();
    let shell = |line: &str| Ran::of(sandbox.program("sh").args(["-c", line]), "");
    shell("echo 'onboarding = false' | muster config check /dev/fd/0").ok();
    shell("echo piped | muster evidence add --summary S --file /dev/stdin").ok();
    for (line, reason) in [
        ("mkfifo pipe; muster config check pipe", "nothing writes to that pipe"),
        ("muster config check /dev/zero", "not a regular file"),
        ("muster config check - </dev/zero", "larger than the limit of 4 MiB"),
        ("muster evidence add --summary S --file pipe", "nothing writes to that pipe"),
        ("muster evidence add --summary S --file /dev/zero", "not a regular file"),
        ("muster route --batch </dev/zero", "over the limit of 16 MiB"),
    ] {
        let refused = shell(line);
        assert!(refused.code == 1 && refused.stderr.contains(reason), "{refused:?}");
    }
}
