//! Programs that print too much or nonsense, and sessions that are large or held up.

use muster_testkit::{Screen, wait_until};
use serde_json::json;

use super::*;

#[cfg(target_os = "linux")]
fn endless_strings_keep_memory_flat(megabytes: usize) {
    let sandbox = server();
    let pane = shell(&sandbox, "");
    let server = pid(&status(&sandbox)["pid"]);
    let before = kilobytes(server, "VmHWM");
    for (name, opening) in [("osc", "]0;"), ("dcs", "P"), ("apc", "_")] {
        let filler = format!("head -c {megabytes}000000 /dev/zero | tr '\\0' x");
        let line =
            format!("printf '\\033{opening}'; {filler}; printf '\\007\\030{name}-%s\\n' over");
        sandbox.type_line(&pane, &line);
        sandbox.wait_for_text(&pane, &format!("{name}-over"));
    }
    let grown = kilobytes(server, "VmHWM") - before;
    // Room for the journal and the allocator's slack, and less than one string.
    assert!(grown < 16 << 10, "grew by {grown} kB");
    assert!(panes(&sandbox)[0].to_string().len() < 4096);
}

#[test]
#[cfg(target_os = "linux")]
fn strings_that_never_end_keep_memory_flat() {
    endless_strings_keep_memory_flat(20);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "slow without optimisation"]
fn a_hundred_megabytes_of_one_string_keep_memory_flat() {
    endless_strings_keep_memory_flat(100);
}

fn random_bytes_stay_in_their_pane(bytes: usize) {
    let sandbox = server();
    let noise =
        format!("srand 1; print map {{ chr rand 256 }} 1 .. 1000 for 1 .. {}", bytes / 1000);
    // It never reads the answers to its queries.
    let pane = sandbox.run_in_pane(&format!(
        "stty raw -echo; echo ready; until [ -e go ]; do sleep 0.05; done; perl -e '{noise}; \
         print qq(\\e[c) x 30000'; printf '\\030\\033cnoise-over'; sleep 900"
    ));
    let mut screen = Screen::attach(&sandbox, 100, 30);
    screen.wait_for("ready");
    let (server, modes) = (status(&sandbox), screen.with_terminal(|terminal| terminal.modes()));
    sandbox.write("go", "");
    sandbox.wait_for_text(&pane, "noise-over");
    screen.wait_for("noise-over");
    wait_until("the outer terminal's modes to be as before", || {
        screen.with_terminal(|terminal| terminal.modes()) == modes
    });
    assert_eq!(status(&sandbox), server);
    screen.press(&["ctrl+b", "q"]);
    assert_eq!(screen.wait_for_exit(), 0);
}

#[test]
fn random_bytes_crash_nothing_and_leak_no_mode() {
    random_bytes_stay_in_their_pane(500_000);
}

#[test]
#[ignore = "slow without optimisation"]
fn ten_megabytes_of_random_bytes_crash_nothing_and_leak_no_mode() {
    random_bytes_stay_in_their_pane(10_000_000);
}

#[test]
fn queries_are_answered_in_order_with_nobody_attached() {
    let sandbox = server();
    let queries = "\\033[6n\\033[c\\033[?u\\033]11;?\\007\\033[5n";
    let pane = sandbox.run_in_pane(&format!("stty raw -echo; printf '{queries}'; cat -v"));
    let shown = sandbox.wait_for_text(&pane, "^[[0n");
    let places =
        ["^[[1;1R", "^[[?6", "^[[?0u", "^[]11;rgb:", "^[[0n"].map(|reply| shown.find(reply));
    assert!(places[0].is_some() && places.is_sorted(), "{shown}");
}

#[test]
fn a_title_is_capped_and_carries_no_control_character() {
    let sandbox = server();
    let title = format!("a\u{9b}31m\u{7f}\u{85}\tb{}", "x".repeat(5000));
    sandbox.write("title", format!("\x1b]0;{title}\x07shown"));
    sandbox.wait_for_text(&sandbox.run_in_pane("cat title; cat"), "shown");
    let shown = text(&panes(&sandbox)[0]["terminal_title"]);
    assert!(
        shown.len() <= 1024 && shown.ends_with('x') && !shown.contains(char::is_control),
        "{shown:?}"
    );
}

#[test]
fn requests_and_input_past_their_limits_are_refused_by_name() {
    let sandbox = server();
    let pane = sandbox.run_in_pane("stty raw -echo; echo deaf; sleep 900");
    sandbox.wait_for_text(&pane, "deaf");
    let send = |bytes| {
        sandbox.try_api("pane.send_text", json!({"pane_id": pane, "text": "x".repeat(bytes)}))
    };
    let refusal = (0..40).find_map(|_| send(1_000_000).err()).unwrap();
    assert!(text(&refusal["message"]).contains("at most 32 MiB of unread input"), "{refusal}");
    let refusal = send(1 << 20).unwrap_err();
    assert!(text(&refusal["message"]).contains("a request is at most"), "{refusal}");
    let wishes = vec![json!({"type": "pane.created"}); 4097];
    let refusal =
        sandbox.try_api("events.subscribe", json!({"subscriptions": wishes})).unwrap_err();
    assert_eq!(refusal["code"], "subscription_limit");
    assert_shell_answers(&sandbox, &shell(&sandbox, ""), "alive");
}

#[test]
#[cfg(target_os = "linux")]
fn idle_panes_have_no_thread_and_cause_no_wake_up() {
    let sandbox = server();
    for _ in 0..200 {
        sandbox.run_in_pane("exec cat");
    }
    let running = status(&sandbox);
    let threads = |process: &str| {
        let folders = std::fs::read_dir(format!("/proc/{}/task", running[process])).unwrap();
        folders.map(|folder| sandbox.read(folder.unwrap().path().join("status")))
    };
    let switches = || {
        let lines = threads("pid").chain(threads("keeper_pid")).collect::<String>();
        lines.lines().filter(|line| line.contains("ctxt_switches")).collect::<String>()
    };
    wait_until("a second without a wake-up", || {
        let before = switches();
        std::thread::sleep(std::time::Duration::from_secs(1));
        switches() == before
    });
    assert!(threads("pid").count() <= 4 && threads("keeper_pid").count() == 1);
}

#[test]
fn typing_goes_on_while_git_hangs() {
    let sandbox = Sandbox::new(MUSTER);
    sandbox.repository("project", &[("a.txt", "a")]);
    sandbox.script("git", "touch ~/asked; exec sleep 900");
    sandbox.start_server();
    shell(&sandbox, "project");
    let screen = Screen::attach(&sandbox, 100, 30);
    wait_until("git to be asked", || sandbox.home().join("asked").exists());
    screen.wait_for("$");
    screen.send("echo typed-$((6 * 7))\r");
    screen.wait_for("typed-42");
}
