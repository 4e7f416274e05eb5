//! This binary, meeting a server of another release. A few lines here stand in for that server.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixListener;

use muster_protocol::wire;
use muster_testkit::{Sandbox, Screen};

use super::*;

/// Greets with another wire version, and knows no method but `server.status`.
fn other_release(wire_version: u32) -> Sandbox {
    let sandbox = server();
    let mut info = status(&sandbox);
    sandbox.run(&["server", "stop"]).ok();
    let binary = sandbox.script("other-muster", "echo; echo \"the other release, given $*\"");
    (info["wire_version"], info["version"]) = (wire_version.into(), "0.0.1-other".into());
    info["binary"] = binary.to_str().into();
    let [api, clients] =
        [sandbox.api_socket(), sandbox.wire_socket()].map(|path| UnixListener::bind(path).unwrap());
    std::thread::spawn(move || {
        for mut caller in api.incoming().flatten() {
            let request = BufReader::new(&caller).lines().next().unwrap().unwrap();
            let reply = if request.contains("server.status") {
                json!({"id": "", "result": {"type": "server_status", "server": info}})
            } else {
                json!({"id": "", "error": {"code": "invalid_request", "message": "unknown method"}})
            };
            writeln!(caller, "{reply}").unwrap();
        }
    });
    std::thread::spawn(move || {
        let mut header = wire::header();
        *header.last_chunk_mut().unwrap() = wire_version.to_le_bytes();
        for mut client in clients.incoming().flatten() {
            let _ = client.write_all(&header).and_then(|()| client.read_to_end(&mut Vec::new()));
        }
    });
    sandbox
}

#[test]
fn an_older_server_is_met_with_the_command_that_upgrades_it() {
    let sandbox = other_release(wire::VERSION - 1);
    assert!(sandbox.run(&["status"]).ok().contains("`muster server upgrade`"));
    assert!(sandbox.run(&["pane", "list"]).stderr.contains("`muster server upgrade`"));
    let mut screen = Screen::attach(&sandbox, 250, 30);
    assert_eq!(screen.wait_for_exit(), 1);
    let received = String::from_utf8_lossy(&screen.received()).into_owned();
    assert!(received.contains("muster server upgrade"));
    assert!(!received.contains("rgb:"), "the terminal's answers were echoed: {received:?}");
}

#[test]
fn a_client_turns_into_the_binary_of_a_newer_server() {
    let sandbox = other_release(wire::VERSION + 1);
    let mut attach = sandbox.command();
    attach.args(["--session", "default"]);
    Screen::run(attach, 100, 30).wait_for("the other release, given --session default");
}
