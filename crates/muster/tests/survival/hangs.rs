//! A server that stops answering, and time limits across it.

use std::io::BufRead;

use muster_testkit::Screen;

use super::*;

#[test]
fn a_hung_server_is_replaced_while_the_client_says_so_and_holds_keys() {
    let sandbox = server();
    let pane = shell(&sandbox, "");
    let screen = Screen::attach(&sandbox, 100, 20);
    screen.wait_for("$");
    // Without its parent, no signal tells a keeper that the server has stopped.
    kill_keeper(&sandbox);
    let hung = status(&sandbox)["pid"].take();
    process::signal(pid(&hung), Signal::STOP).unwrap();
    screen.send(" ");
    screen.wait_for("not answering");
    screen.send("echo held-$((6 * 7))\r");
    screen.wait_for("held-42");
    assert_ne!(status(&sandbox)["pid"], hung);
    assert!(notices(&sandbox).contains("gave no answer"));
    assert_shell_answers(&sandbox, &pane, "alive");
}

#[test]
fn a_time_limit_ends_a_wait_before_the_hung_server_is_replaced() {
    let sandbox = server();
    let pane = shell(&sandbox, "");
    let hung = pid(&status(&sandbox)["pid"]);
    process::signal(hung, Signal::STOP).unwrap();
    let waited =
        sandbox.run(&["pane", "wait-output", &pane, "--match", "never", "--timeout", "10"]);
    assert!(waited.stderr.contains("did not answer in time"), "{waited:?}");
    wait_until("the keeper to end it", || !process::is_alive(hung));
    assert_shell_answers(&sandbox, &pane, "alive");
}

#[test]
fn a_wait_that_is_asked_again_gets_only_the_time_that_is_left() {
    let sandbox = Sandbox::new(MUSTER);
    std::fs::create_dir_all(sandbox.session_dir()).unwrap();
    let dying_server = std::os::unix::net::UnixListener::bind(sandbox.api_socket()).unwrap();
    let mut wait = sandbox.command();
    let mut wait = wait.args(["agent", "wait", "a", "--timeout", "60000"]).spawn().unwrap();
    let limit_asked = || {
        let mut lines = std::io::BufReader::new(dying_server.accept().unwrap().0).lines();
        let request: Value = serde_json::from_str(&lines.next()?.unwrap()).unwrap();
        // Only a call that has been silent for a while knocks, so time has passed after this.
        dying_server.accept().unwrap();
        request["params"]["timeout_ms"].as_u64()
    };
    let limits = [limit_asked(), limit_asked()];
    wait.kill().unwrap();
    wait.wait().unwrap();
    assert!(matches!(limits, [Some(60_000), Some(..=58_000)]), "{limits:?}");
}
