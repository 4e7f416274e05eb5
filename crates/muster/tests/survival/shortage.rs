//! Running out of descriptors, processes, disk or memory. The limits are set in Linux's way.
#![cfg(target_os = "linux")]

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use muster_os::process::Signal;
use muster_testkit::{Ran, Sandbox, wait_until};
use serde_json::json;

use super::*;

const NOBODY: u32 = 65534;

/// Sets a limit of a running process, in the words of `prlimit`.
fn limit(sandbox: &Sandbox, pid: u32, limit: &str) {
    Ran::of(sandbox.program("prlimit").args(["--pid", &pid.to_string(), limit]), "").ok();
}

#[test]
fn with_no_descriptor_left_only_the_new_pane_fails() {
    let sandbox = Sandbox::new(MUSTER);
    Ran::of(sandbox.program("sh").args(["-c", "ulimit -n 90; muster server start"]), "").ok();
    let first = shell(&sandbox, "");
    let refusal = (0..90).find_map(|_| sandbox.try_api("tab.create", json!({})).err()).unwrap();
    assert!(text(&refusal["message"]).contains("too many open files"), "{refusal}");
    let count = panes(&sandbox).len();
    kill_keeper(&sandbox);
    crash(&sandbox, Signal::KILL);
    assert_eq!(panes(&sandbox).len(), count);
    assert_shell_answers(&sandbox, &first, "alive");
    sandbox.api("pane.close", json!({"pane_id": "w1:p2"}));
    sandbox.api("pane.close", json!({"pane_id": "w1:p3"}));
    wait_until("room for a pane", || sandbox.try_api("tab.create", json!({})).is_ok());
}

#[test]
fn with_no_process_or_thread_left_only_what_needs_one_fails() {
    let sandbox = Sandbox::new(MUSTER);
    let binary = sandbox.home().join("muster");
    Ran::of(sandbox.program("cp").arg(MUSTER).arg(&binary), "").ok();
    // The limit does not hold for root.
    let is_root = binary.metadata().unwrap().uid() == 0;
    if is_root {
        Ran::of(sandbox.program("chown").args(["-hR", &NOBODY.to_string(), "."]), "").ok();
    }
    let run = |program: &str, args: &[&str]| {
        let mut command = sandbox.program(program);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        Ran::of(command.args(args), "")
    };
    let muster = |args: &[&str]| run(binary.to_str().unwrap(), args);
    muster(&["server", "start"]).ok();
    muster(&["workspace", "create"]).ok();
    let before = muster(&["status", "server", "--json"]).json();
    for process in ["pid", "keeper_pid"] {
        run("prlimit", &["--pid", &before[process].to_string(), "--nproc=1:"]).ok();
    }

    for args in [["tab", "create"], ["worktree", "list"]] {
        let refused = muster(&args);
        assert!(
            refused.code == 1 && refused.stderr.contains("temporarily unavailable"),
            "{refused:?}"
        );
    }
    muster(&["pane", "run", "w1:p1", "echo alive-$((6 * 7))"]).ok();
    muster(&["pane", "wait-output", "w1:p1", "--match", "alive-42", "--timeout", "30000"]).ok();
    assert_eq!(muster(&["status", "server", "--json"]).json()["pid"], before["pid"]);
}

#[test]
fn a_full_disk_is_reported_once_spares_the_saved_layout_and_is_tried_again() {
    let sandbox = server();
    let pane = shell(&sandbox, "first");
    let twin = sandbox.session_dir().join("session.json.1");
    wait_until("the first save", || sandbox.read(&twin).contains("first"));
    let server = pid(&status(&sandbox)["pid"]);
    limit(&sandbox, server, "--fsize=0:");
    shell(&sandbox, "second");
    wait_until("the notice", || notices(&sandbox).contains("the layout is not saved"));
    assert_shell_answers(&sandbox, &pane, "alive");
    assert!(saved(&sandbox).contains("first") && !saved(&sandbox).contains("second"));
    limit(&sandbox, server, "--fsize=unlimited:");
    wait_until("the save", || saved(&sandbox).contains("second"));
    assert_eq!(pid(&status(&sandbox)["pid"]), server);
    assert_eq!(notices(&sandbox).matches("not saved").count(), 1);
}

#[test]
fn a_low_limit_on_address_space_or_file_size_shrinks_the_journals() {
    for ulimit in ["-v 1000000", "-f 1000"] {
        let sandbox = Sandbox::new(MUSTER);
        let start = format!("ulimit {ulimit}; muster server start");
        Ran::of(sandbox.program("sh").args(["-c", &start]), "").ok();
        let pane = shell(&sandbox, "");
        (0..40).for_each(|_| _ = sandbox.api("tab.create", json!({})));
        // Text that does not compress, so that the scrollback outgrows the smaller journal.
        sandbox.type_line(&pane, "head -c 900000 /dev/urandom | base64; echo end-$((6 * 7))");
        sandbox.wait_for_text(&pane, "end-42");
        crash(&sandbox, Signal::KILL);
        assert!(sandbox.pane_text(&pane).contains("end-42"));
        assert_eq!((panes(&sandbox).len(), notices(&sandbox).as_str()), (41, "null"), "{ulimit}");
    }
}

/// No output is known to crash the server, so this makes some: printing the file `poison` takes
/// more memory than the server may have.
fn server_with_poison() -> Sandbox {
    let sandbox = server_with("[terminal]\nscrollback_lines = 100000\n");
    let running = status(&sandbox);
    let most = (kilobytes(pid(&running["pid"]), "VmData") + (32 << 10)) << 10;
    for process in ["pid", "keeper_pid"] {
        limit(&sandbox, pid(&running[process]), &format!("--data={most}"));
    }
    // Each row of scrollback keeps the whole link.
    let link = format!("\x1b]8;;https://example.com/{}\x07", "x".repeat(4000));
    sandbox.write("poison", link + &"x\n".repeat(30_000));
    sandbox
}

#[test]
fn a_pane_that_keeps_printing_poison_is_ignored_until_someone_types_in_it() {
    let sandbox = server_with_poison();
    let pane = shell(&sandbox, "");
    sandbox.type_line(
        &pane,
        "until [ -e stop ]; do cat poison; echo >> rounds; sleep 0.05; done; : > over",
    );
    wait_until("the notice", || notices(&sandbox).contains("keeps crashing the server"));
    let (server, rounds) = (status(&sandbox)["pid"].take(), sandbox.read("rounds").len());
    wait_until("more poison", || sandbox.read("rounds").len() > rounds + 2);
    assert_eq!(status(&sandbox)["pid"], server);
    sandbox.write("stop", "");
    wait_until("the loop's end", || sandbox.home().join("over").exists());
    assert_shell_answers(&sandbox, &pane, "heard");
}

#[test]
fn output_that_crashes_the_server_again_is_dropped_for_that_pane_alone() {
    let sandbox = server_with_poison();
    let (guilty, innocent) = (shell(&sandbox, ""), shell(&sandbox, ""));
    assert_shell_answers(&sandbox, &innocent, "before");
    let processes = [pane_pid(&sandbox, &guilty), pane_pid(&sandbox, &innocent)];
    sandbox.type_line(&guilty, "cat poison");

    wait_until("the notice", || notices(&sandbox).contains(&format!("pane {guilty}: some output")));
    assert_shell_answers(&sandbox, &guilty, "after");
    assert!(sandbox.pane_text(&guilty).contains("[muster] some output could not be recovered"));
    assert!(sandbox.pane_text(&innocent).contains("before-42"));
    assert!(!notices(&sandbox).contains(&format!("pane {innocent}")));
    assert_eq!([pane_pid(&sandbox, &guilty), pane_pid(&sandbox, &innocent)], processes);
}
