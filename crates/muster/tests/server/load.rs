//! Callers and programs that are slow, silent or too much.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use serde_json::json;

use super::{run, server};

#[test]
fn five_megabytes_wait_for_a_program_that_reads_late() {
    let sandbox = server();
    let script = "stty raw -echo; echo ready; until [ -e go ]; do sleep 0.05; echo alive; done; head -c 5000000 | wc -c; cat";
    let pane = run(&sandbox, script);
    sandbox.wait_for_text(&pane, "ready");
    for _ in 0..10 {
        sandbox.api("pane.send_text", json!({"pane_id": pane, "text": "x".repeat(500_000)}));
    }
    sandbox.wait_for_text(&pane, "alive");
    sandbox.wait_for_text(&run(&sandbox, "echo other; cat"), "other");
    sandbox.write("go", "");
    sandbox.wait_for_text(&pane, "5000000");
}

#[test]
fn a_silent_caller_delays_nobody_and_a_half_closed_one_is_answered() {
    let sandbox = server();
    let pane = run(&sandbox, "cat");
    let mut silent = UnixStream::connect(sandbox.api_socket()).unwrap();
    silent.write_all(b"{\"id\":").unwrap();

    let pattern = json!({"type": "substring", "value": "later"});
    let mut waiting = sandbox
        .request(
            "pane.wait_for_output",
            json!({"pane_id": pane, "source": "recent", "match": pattern}),
        )
        .unwrap();
    waiting.get_ref().shutdown(Shutdown::Write).unwrap();
    sandbox.type_line(&pane, "later");
    let mut reply = String::new();
    waiting.read_to_string(&mut reply).unwrap();
    assert!(reply.contains("output_matched"), "{reply}");
}

#[test]
fn bytes_that_are_no_client_end_only_that_connection() {
    let sandbox = server();
    let pane = run(&sandbox, "echo here; cat");
    let mut stranger = UnixStream::connect(sandbox.wire_socket()).unwrap();
    stranger.write_all(&[muster_protocol::wire::header(), vec![0xff; 64]].concat()).unwrap();
    let mut heard = Vec::new();
    stranger.read_to_end(&mut heard).unwrap();
    assert_eq!(heard, muster_protocol::wire::header());
    sandbox.wait_for_text(&pane, "here");
}

#[test]
fn replies_that_nobody_reads_are_dropped_oldest_first() {
    let sandbox = server();
    let pane = run(&sandbox, "cat");
    // A reply repeats its request's id.
    let request = json!({"id": "x".repeat(1_000_000), "method": "ping", "params": {}});
    let request = format!("{request}\n");
    let mut callers = Vec::from_iter((0..80).map(|_| {
        let mut caller = UnixStream::connect(sandbox.api_socket()).unwrap();
        caller.write_all(request.as_bytes()).unwrap();
        caller.read_exact(&mut [0]).unwrap();
        caller
    }));
    sandbox.pane_text(&pane);
    let is_whole =
        |caller: &mut UnixStream| std::io::read_to_string(caller).unwrap().ends_with('\n');
    assert_eq!([is_whole(&mut callers[0]), is_whole(&mut callers[79])], [false, true]);
}
