//! Other machines, through the real `ssh` and a real `sshd` on loopback.

mod attach;
mod failures;
mod fleet;
mod host;
mod images;

use muster_testkit::{Sandbox, Screen};

/// The laptop. ssh looks for its configuration in the account's home, so it is told where it is.
fn laptop() -> Sandbox {
    let laptop = Sandbox::new(env!("CARGO_BIN_EXE_muster"));
    laptop.script("ssh", r#"echo $$ > ~/ssh.pid; exec /usr/bin/ssh -F ~/.ssh/config "$@""#);
    host::make_key(&laptop, ".ssh/key", "");
    let config = "Include ~/.ssh/*.host\nHost *\nIdentityFile ~/.ssh/key\nIdentitiesOnly yes\n\
        UserKnownHostsFile ~/.ssh/known_hosts\nKexAlgorithms curve25519-sha256\n";
    laptop.write(".ssh/config", config.replace('~', &laptop.home().to_string_lossy()));
    laptop
}

fn run_on_screen(sandbox: &Sandbox, args: &[&str]) -> Screen {
    let mut command = sandbox.command();
    command.args(args);
    Screen::run(command, 120, 30)
}

/// Shows that typing reaches a shell, with output that differs from what was typed.
fn check_shell(screen: &Screen, word: &str) {
    screen.send(format!("echo {word}-$((6 * 7))\r"));
    screen.wait_for(&format!("{word}-42"));
}
