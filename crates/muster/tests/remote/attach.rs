//! `muster --remote`: attaching, and carrying on when the link fails.

use std::os::unix::fs::PermissionsExt;

use muster_os::process::{self, Signal};
use muster_testkit::{Ran, Sandbox, Screen, wait_until};

use super::host::{Host, Network, make_key};
use super::{check_shell, laptop, run_on_screen};

fn attach(laptop: &Sandbox) -> Screen {
    let screen = run_on_screen(laptop, &["--remote", "box"]);
    screen.wait_for("$");
    screen
}

fn kill_ssh(laptop: &Sandbox) {
    process::signal(laptop.read("ssh.pid").trim().parse().unwrap(), Signal::KILL).unwrap();
}

fn wait_for_link(screen: &Screen) {
    screen.wait_until("the stale mark to go", |shown| !shown.contains("stale"));
}

#[test]
fn it_starts_the_named_far_session_through_a_noisy_shell_and_detaches() {
    let laptop = laptop();
    let host = Host::new(&laptop, "box");
    host.far.write("rc", r"printf 'Welcome\n\033[1mno newline'; echo oops >&2");
    let address = format!("ssh://127.0.0.1:{}", host.port);
    let mut screen = run_on_screen(&laptop, &["--remote", &address, "--session", "work"]);
    screen.wait_for("$");
    screen.send("echo $HOME\r");
    screen.wait_for(&host.far.home().to_string_lossy());
    screen.press(&["ctrl+b", "q"]);
    assert_eq!(screen.wait_for_exit(), 0);
    let running = |sandbox: &Sandbox| {
        sandbox.json(&["--session", "work", "status", "server", "--json"])["running"] == true
    };
    assert!(running(&host.far) && !running(&laptop));
}

#[test]
fn after_ssh_is_killed_the_view_returns_without_the_keys_typed_meanwhile() {
    let laptop = laptop();
    let host = Host::new(&laptop, "box");
    let screen = attach(&laptop);
    check_shell(&screen, "before");

    host.set_network(Network::Down);
    kill_ssh(&laptop);
    assert!(screen.wait_for("stale").contains("before-42"));
    screen.send("touch replayed\r");
    // The help is drawn once the keys before it have been dealt with.
    screen.press(&["ctrl+b", "?"]);
    screen.wait_for("Detach");
    screen.press(&["esc"]);
    screen.wait_until("the help to close", |shown| !shown.contains("Detach"));
    host.set_network(Network::Up);
    wait_for_link(&screen);
    check_shell(&screen, "after");
    assert!(screen.text().contains("before-42") && !screen.text().contains("replayed"));
}

#[test]
fn keys_that_a_stalled_link_held_are_dropped_when_it_delivers_them() {
    let laptop = laptop();
    let host = Host::new(&laptop, "box");
    let screen = attach(&laptop);
    check_shell(&screen, "before");

    host.set_network(Network::Frozen);
    screen.send("touch replayed\r");
    screen.wait_for("stale");
    host.set_network(Network::Up);
    wait_for_link(&screen);
    check_shell(&screen, "after");
    assert!(!screen.text().contains("replayed"), "{}", screen.text());
}

#[test]
fn an_old_pane_reaches_the_agent_that_a_new_login_forwards() {
    let mut laptop = laptop();
    let socket = laptop.home().join("agent");
    // On a screen, which ends it: it hides the environment by which the sandbox would find it.
    let mut agent = laptop.program("ssh-agent");
    agent.args(["-D", "-a"]).arg(&socket);
    let agent = Screen::run(agent, 200, 5);
    agent.wait_for("Agent pid");
    laptop.set_env("SSH_AUTH_SOCK", socket);
    Ran::of(laptop.program("ssh-add").arg(".ssh/key"), "").ok();
    let host = Host::new(&laptop, "box");
    let screen = attach(&laptop);
    check_shell(&screen, "before");

    host.set_network(Network::Down);
    kill_ssh(&laptop);
    screen.wait_for("stale");
    host.set_network(Network::Up);
    wait_for_link(&screen);
    screen.send("ssh-add -l | grep -o ED2....\r");
    screen.wait_for("ED25519");
}

#[test]
fn host_key_and_passphrase_prompts_work_also_for_a_reconnection() {
    let laptop = laptop();
    make_key(&laptop, ".ssh/key", "open sesame");
    let _host = Host::new(&laptop, "box");
    laptop.write(".ssh/known_hosts", "");
    let screen = run_on_screen(&laptop, &["--remote", "box"]);
    screen.wait_for("continue connecting");
    screen.send("yes\r");
    screen.wait_for("passphrase");
    screen.send("open sesame\r");
    screen.wait_for("workspaces");
    check_shell(&screen, "before");

    kill_ssh(&laptop);
    screen.wait_for("Enter logs in");
    screen.press(&["enter"]);
    screen.wait_until("a second prompt", |shown| shown.matches("passphrase").count() == 2);
    screen.send("open sesame\r");
    screen.wait_for("before-42");
    wait_for_link(&screen);
    check_shell(&screen, "after");
}

#[test]
fn a_pasted_image_becomes_a_private_far_file_and_a_copy_comes_here() {
    let mut laptop = laptop();
    laptop.set_env("WAYLAND_DISPLAY", "test");
    for program in ["wl-paste", "pngpaste"] {
        laptop.script(program, r"printf '\211PNG\r\n\032\npixels'");
    }
    let mut host = Host::new(&laptop, "box");
    let folder = host.far.home().to_owned();
    host.far.set_env("TMPDIR", &folder).start_server();
    let screen = attach(&laptop);
    screen.press(&["ctrl+v"]);
    let shown = screen.wait_for(".png");
    let path = shown.split_whitespace().find(|word| word.ends_with(".png")).unwrap();
    assert!(std::path::Path::new(path).starts_with(folder));
    assert_eq!(std::fs::read(path).unwrap(), b"\x89PNG\r\n\x1a\npixels");
    assert_eq!(std::fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);

    screen.send("\x15printf '\\033]52;c;ZmFy\\a'\r");
    let copy = muster_term::Event::Clipboard("far".to_owned());
    wait_until("the copy", || screen.with_terminal(|outer| outer.take_events().contains(&copy)));
}

#[test]
fn the_interface_ends_when_the_far_server_is_stopped() {
    let laptop = laptop();
    let host = Host::new(&laptop, "box");
    let mut screen = attach(&laptop);
    host.far.run(&["server", "stop"]).ok();
    assert_eq!(screen.wait_for_exit(), 0);
    wait_until("ssh to end", || laptop.processes().is_empty());
    assert!(screen.text().contains("[server stopped]"));
}
