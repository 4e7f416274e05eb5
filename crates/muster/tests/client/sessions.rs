//! Starting, arranging, detaching and coming back.

use muster_os::process::{self, Signal};

use super::*;

#[test]
fn detaching_and_attaching_come_back_to_the_same_screens() {
    let sandbox = sandbox();
    let mut screen = attach(&sandbox, "│$");
    screen.send("echo left-$((1+1))\r\x02vecho right-$((2+2))\r\x02clogs\recho tab-$((3+3))\r");
    screen.wait_for("tab-6");
    screen.send("\x021");
    screen.wait_for("left-2");
    screen.wait_for("right-4");
    screen.send("\x02q");
    assert_eq!(screen.wait_for_exit(), 0);
    assert!(screen.text().contains("detached"));

    let screen = attach(&sandbox, "left-2");
    screen.wait_for("right-4");
    screen.wait_for("2 logs");
    screen.send("\x02z");
    screen.wait_until("the zoom", |text| text.contains("right-4") && !text.contains("left-2"));
}

#[test]
fn two_first_clients_share_one_server() {
    let sandbox = sandbox();
    let screens = [(); 2].map(|()| Screen::attach(&sandbox, 100, 30));
    screens[0].wait_for("│$");
    screens[0].send("echo shared-$((1+1))\r");
    screens[1].wait_for("shared-2");
    assert_eq!(panes(&sandbox).len(), 1);
}

#[test]
fn typing_goes_on_after_the_server_is_killed() {
    let sandbox = server();
    open_tap(&sandbox, "tap", "");
    let screen = attach(&sandbox, "tap is ready");
    let server_pid = || sandbox.try_api("server.status", json!({})).ok()?["server"]["pid"].as_u64();
    let old = server_pid().unwrap();
    // Held still, the client finds the keys and the closed link at once.
    process::signal(screen.pid(), Signal::STOP).unwrap();
    process::signal(old as u32, Signal::KILL).unwrap();
    wait_until("the next server", || server_pid().is_some_and(|pid| pid != old));
    screen.send("still here");
    process::signal(screen.pid(), Signal::CONT).unwrap();
    assert_tapped(&sandbox, "tap", "still here");
}

#[test]
fn a_stale_socket_is_replaced() {
    let sandbox = server();
    sandbox.kill_all();
    assert!(sandbox.wire_socket().exists());
    attach(&sandbox, "│$");
}

#[test]
fn a_very_long_home_works() {
    let mut sandbox = sandbox();
    let home = sandbox.home().join("h".repeat(150));
    std::fs::create_dir(&home).unwrap();
    let mut screen = attach(sandbox.set_env("HOME", home), "│$");
    screen.send("exit\r");
    assert_eq!(screen.wait_for_exit(), 0);
    sandbox.run(&["server", "stop"]);
}

#[test]
fn without_a_terminal_it_says_so_and_starts_nothing() {
    let sandbox = sandbox();
    let ran = sandbox.run(&[]);
    assert!(ran.code == 1 && ran.stderr.contains("needs a terminal"), "{ran:?}");
    assert!(sandbox.processes().is_empty());
}

#[test]
fn the_palette_the_help_and_prompts_act_on_the_session() {
    let sandbox = sandbox();
    let screen = attach(&sandbox, "│$");
    screen.send("\x02:split stacked\r\x02Pbuilder\r\x02W\x15renamed\r");
    screen.wait_for("╭ builder");
    screen.wait_for("▌renamed");
    screen.send("\x02?detach");
    screen.wait_until("the search", |text| text.contains("ctrl+b q") && !text.contains("New tab"));
    screen.send("\x03\x02!");
    screen.wait_until("a second tab", |text| text.lines().next().unwrap().contains(" 1  2 "));
}

#[test]
fn a_reset_recovers_a_pane_from_a_sequence_that_never_ends() {
    let sandbox = server();
    open(&sandbox, "stuck", r"printf 'ready\033]0;'; exec cat");
    let screen = attach(&sandbox, "ready");
    screen.send("\x02:reset the pane\r");
    screen.wait_until("the reset", |text| !text.contains("ready") && !text.contains("Commands"));
    screen.send("back");
    screen.wait_for("back");
}

#[test]
fn a_popup_takes_the_keys_until_its_program_ends() {
    let sandbox = sandbox();
    let command = r#"printf 'name? '; read name; echo $name > answer"#;
    sandbox.configure(&format!(
        "[[keys.command]]\nkey = \"prefix+y\"\ntype = \"popup\"\ncommand = \"{command}\"\n"
    ));
    let screen = attach(&sandbox, "│$");
    screen.send("\x02yada");
    screen.wait_for("name? ");
    screen.send("\r");
    screen.wait_until("the popup to close", |text| !text.contains("name?"));
    assert_eq!(sandbox.read("answer"), "ada\n");
}
