//! Accidents beside a plain crash: deleted sockets, a cut paste, and a keeper lost in an upgrade.

use std::fs;

use muster_os::file::Lock;
use muster_testkit::Ran;

use super::*;

fn lock(sandbox: &Sandbox) -> std::path::PathBuf {
    sandbox.api_socket().with_added_extension("lock")
}

#[test]
fn deleted_sockets_are_bound_again_and_outlast_the_next_crash() {
    let sandbox = server();
    let pane = shell(&sandbox, "");
    let before = status(&sandbox);
    fs::remove_file(sandbox.api_socket()).unwrap();
    assert_eq!(status(&sandbox)["pid"], before["pid"]);
    fs::rename(sandbox.session_dir(), sandbox.home().join("moved")).unwrap();
    assert_eq!(status(&sandbox)["pid"], before["pid"]);
    crash(&sandbox, Signal::KILL);
    assert_eq!(Lock::holder(lock(&sandbox)), Some(pid(&before["keeper_pid"])));
    assert_shell_answers(&sandbox, &pane, "alive");
    muster_testkit::Screen::attach(&sandbox, 80, 20).wait_for("alive-42");
}

/// A pane that takes bracketed pastes, but reads nothing until there is a file `go`.
fn paste_into_late_reader(sandbox: &Sandbox) -> String {
    let pane = sandbox.run_in_pane(
        r"stty raw -echo; printf '\033[?2004hready'; until [ -e go ]; do sleep 0.05; done; exec cat >got",
    );
    sandbox.wait_for_text(&pane, "ready");
    sandbox.api("pane.send_input", json!({"pane_id": pane, "text": "x\n".repeat(150_000)}));
    pane
}

fn all_that_arrived(sandbox: &Sandbox, pane: &str) -> String {
    sandbox.write("go", "");
    sandbox.api("pane.send_text", json!({"pane_id": pane, "text": "ZZ"}));
    wait_for("the last keys", || Some(sandbox.read("got")).filter(|got| got.ends_with("ZZ")))
}

#[test]
fn a_paste_that_crashes_cut_is_closed_once() {
    let sandbox = server();
    let pane = paste_into_late_reader(&sandbox);
    crash(&sandbox, Signal::KILL);
    assert!(notices(&sandbox).contains("did not arrive"));
    crash(&sandbox, Signal::KILL);
    let got = all_that_arrived(&sandbox, &pane);
    assert!(got.starts_with("\x1b[200~") && got.ends_with("\x1b[201~ZZ"));
    assert_eq!(got.matches('\x1b').count(), 2);
    crash(&sandbox, Signal::KILL);
    assert_eq!(notices(&sandbox), "null");
}

#[test]
fn the_death_of_the_keeper_in_an_upgrade_ends_no_pane() {
    let sandbox = server();
    let pane = shell(&sandbox, "");
    // At its first start, the new binary kills the keeper and takes nothing over.
    let fatal = sandbox.script(
        "fatal",
        &format!("if [ \"$2\" = --kept ] && mkdir \"$HOME/tried\"; then kill -9 $PPID; exit 1; fi\nexec {MUSTER} \"$@\""),
    );
    let before = (status(&sandbox), pane_pid(&sandbox, &pane));
    Ran::of(sandbox.command().args(["server", "upgrade", "--binary"]).arg(fatal), "").ok();
    assert_ne!(status(&sandbox)["keeper_pid"], before.0["keeper_pid"]);
    assert_eq!(pane_pid(&sandbox, &pane), before.1);
    assert_shell_answers(&sandbox, &pane, "alive");

    sandbox.run(&["server", "upgrade"]).ok();
    wait_until("the stand-by to leave", || sandbox.processes().len() == 3);
    sandbox.run(&["server", "stop"]).ok();
    wait_until("all to end", || sandbox.processes().is_empty());
}

#[test]
fn a_session_that_another_host_runs_is_left_alone() {
    let sandbox = server();
    shell(&sandbox, "theirs");
    sandbox.run(&["server", "stop"]).ok();
    // What such a session looks like from here: a held lock, a foreign number and a dead socket.
    let mut stranger = sandbox.program("sleep").arg("600").spawn().unwrap();
    drop(std::os::unix::net::UnixListener::bind(sandbox.api_socket()).unwrap());
    let held = Lock::acquire(lock(&sandbox)).unwrap();
    held.sign_for(stranger.id()).unwrap();

    let mut stop = sandbox.command();
    stop.args(["server", "stop"]).env("MUSTER_SOCKET_PATH", sandbox.api_socket());
    assert_eq!(Ran::of(&mut stop, "").code, 1);
    sandbox.run(&["server", "start"]).ok();
    assert_eq!(sandbox.json(&["pane", "list"])["panes"], json!([]));
    assert_eq!(sandbox.run(&["session", "list"]).ok().matches("default@").count(), 1);
    sandbox.run(&["server", "stop"]).ok();
    assert!(stranger.try_wait().unwrap().is_none() && saved(&sandbox).contains("theirs"));
    stranger.kill().unwrap();
    stranger.wait().unwrap();
}

#[test]
fn a_saved_session_follows_a_renamed_host_but_not_another_machine() {
    let sandbox = server();
    shell(&sandbox, "");
    let mark = sandbox.session_dir().join("host");
    let id = sandbox.read(&mark).lines().nth(1).unwrap().to_owned();
    for (last_host, count) in [(format!("old-name\n{id}\n"), 1), ("other\n1234\n".into(), 0)] {
        sandbox.run(&["server", "stop"]).ok();
        sandbox.write(&mark, last_host);
        sandbox.run(&["server", "start"]).ok();
        assert_eq!(sandbox.json(&["pane", "list"])["panes"].as_array().unwrap().len(), count);
    }
}

#[test]
fn the_keeper_leaves_a_login_that_systemd_would_clear_or_else_starts_in_it() {
    let mut sandbox = Sandbox::new(MUSTER);
    sandbox.set_env("XDG_SESSION_ID", "3").set_env("USER", "ada");
    sandbox.script("busctl", "cat \"$HOME/logind\"");
    let run = "echo \"$1 $2\" >>\"$HOME/moves\"; while [ \"$1\" != -- ]; do shift; done; shift; exec \"$@\"";
    for (kills, systemd_run) in [(false, run), (true, run), (true, "echo no bus >&2; exit 1")] {
        sandbox.write("logind", format!("b {kills}\nas 0\nas 0\n"));
        sandbox.script("systemd-run", systemd_run);
        sandbox.start_server();
        sandbox.run(&["server", "stop"]).ok();
    }
    assert_eq!(sandbox.read("moves"), "--user --scope\n");
}
