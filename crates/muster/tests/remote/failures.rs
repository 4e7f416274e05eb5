//! Each way of not getting there, and what it says.

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixListener;

use muster_protocol::wire::{self, VERSION};
use muster_testkit::Sandbox;

use super::host::{Host, Network, make_key};
use super::{check_shell, laptop, run_on_screen};

#[track_caller]
fn assert_fails(laptop: &Sandbox, words: &str) {
    let ran = laptop.run(&["--remote", "box"]);
    assert!(ran.code == 1 && ran.stderr.contains(words), "{ran:#?}");
}

fn uninstall(host: &Host) {
    fs::remove_file(host.far.home().join("bin/muster")).unwrap();
    let folders = "/usr/bin /usr/local/bin /opt/homebrew/bin /home/linuxbrew/.linuxbrew/bin /run/current-system/sw/bin";
    let has_own = |folder: &&str| std::path::Path::new(folder).join("muster").exists();
    assert_eq!(folders.split(' ').find(has_own), None, "this machine has a muster of its own");
}

#[test]
fn an_unreachable_host_a_wrong_key_and_a_changed_host_key_are_told_apart() {
    let laptop = laptop();
    let host = Host::new(&laptop, "box");
    host.set_network(Network::Down);
    assert_fails(&laptop, "box: host unreachable");
    host.set_network(Network::Up);
    make_key(&laptop, ".ssh/key", "");
    assert_fails(&laptop, "box: login refused");
    make_key(&host.far, "host_key", "");
    assert_fails(&laptop, "box: host key not trusted");
}

#[test]
fn a_host_that_looks_like_an_option_or_shell_text_never_reaches_ssh() {
    let laptop = laptop();
    for host in ["-oProxyCommand=touch made", "me@-V", "a;touch made", "$(touch made)"] {
        let ran = laptop.run(&[&format!("--remote={host}")]);
        assert!(ran.code == 2 && ran.stderr.contains("is no host"), "{ran:#?}");
    }
    let ran = laptop.run(&["--remote", "box", "--session", "a';touch made;'"]);
    assert!(ran.stderr.contains("is no session name"), "{ran:#?}");
    assert_eq!(laptop.read("ssh.pid"), "");
}

#[test]
#[ignore = "needs a machine with no muster in a system folder"]
fn a_missing_binary_is_copied_only_after_a_yes() {
    let laptop = laptop();
    // Compressing an unoptimised binary takes seconds.
    laptop.configure("[remote]\nmanage_ssh_config = false");
    let host = Host::new(&laptop, "box");
    uninstall(&host);
    assert_fails(&laptop, "muster is not installed there");
    let mut declined = run_on_screen(&laptop, &["--remote", "box"]);
    declined.wait_for("[y/N]");
    declined.send("\r");
    assert_eq!(declined.wait_for_exit(), 1);
    assert!(!host.far.home().join(".local/bin").exists());

    let screen = run_on_screen(&laptop, &["--remote", "box"]);
    screen.wait_for("[y/N]");
    screen.send("y\r");
    screen.wait_for("workspaces");
    check_shell(&screen, "copied");
    screen.send("command -v muster\r");
    screen.wait_for(".local/bin/muster");
}

#[test]
#[ignore = "needs a machine with no muster in a system folder"]
fn no_copy_is_offered_to_another_platform() {
    let laptop = laptop();
    let host = Host::new(&laptop, "box");
    host.far.script("uname", "echo Plan9 mips");
    uninstall(&host);
    let mut screen = run_on_screen(&laptop, &["--remote", "box"]);
    assert_eq!(screen.wait_for_exit(), 1);
    assert!(screen.text().contains("not installed there (Plan9 mips)"));
}

#[test]
fn versions_that_cannot_talk_say_which_side_to_update() {
    let laptop = laptop();
    let host = Host::new(&laptop, "box");
    fs::create_dir_all(host.far.session_dir()).unwrap();
    let old_server = UnixListener::bind(host.far.wire_socket()).unwrap();
    let header = [&wire::header()[..8], &(VERSION - 1).to_le_bytes()].concat();
    std::thread::spawn(move || old_server.accept()?.0.write_all(&header));
    assert_fails(&laptop, "runs another version than its binary: run `muster server upgrade`");

    uninstall(&host);
    for (wire, advice) in
        [(VERSION - 1, "update muster there"), (VERSION + 1, "update muster on this machine")]
    {
        let versions = format!(r#"{{"version":"9.9.9","wire":{wire},"server_wire":{wire}}}"#);
        host.far.script("muster", &format!("echo 'muster-is-ready: {versions}'"));
        assert_fails(&laptop, advice);
    }
    host.far.script("muster", "echo 'muster: cannot start the server: disk full' >&2; exit 1");
    assert_fails(&laptop, "muster failed there: cannot start the server: disk full");
}

fn configure_ssh(laptop: &Sandbox, name: &str, settings: &str) {
    let path = format!(".ssh/{name}.host");
    laptop.write(&path, laptop.read(&path) + settings);
}

#[test]
fn the_users_ssh_settings_neither_stop_a_connection_nor_hide_a_refusal() {
    let laptop = laptop();
    let _host = Host::new(&laptop, "box");
    let settings = "LogLevel QUIET\nStdinNull yes\nSessionType none\nForkAfterAuthentication yes\n\
                    RequestTTY force\nRemoteCommand top\n";
    configure_ssh(&laptop, "box", settings);
    let screen = run_on_screen(&laptop, &["--remote", "box"]);
    screen.wait_for("workspaces");
    check_shell(&screen, "far");
    make_key(&laptop, ".ssh/key", "");
    assert_fails(&laptop, "box: login refused");
}

#[test]
fn a_jump_host_is_passed_and_its_refusal_is_one_even_if_it_is_quiet() {
    let laptop = laptop();
    let (gate, _host) = (Host::new(&laptop, "gate"), Host::new(&laptop, "box"));
    configure_ssh(&laptop, "box", "ProxyJump gate\n");
    let screen = run_on_screen(&laptop, &["--remote", "box"]);
    screen.wait_for("workspaces");
    check_shell(&screen, "far");
    gate.far.write("authorized_keys", "");
    assert_fails(&laptop, "box: login refused");
    configure_ssh(&laptop, "gate", "LogLevel QUIET\n");
    assert_fails(&laptop, "box: login refused");
}
