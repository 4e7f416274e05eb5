//! What systemd does at a logout to the processes that a user leaves running.

use std::process::Command;

use crate::file;

/// What becomes of a process when its user logs out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Survives,
    /// It belongs to a login, and `KillUserProcesses` ends it with that.
    EndsWithLogin,
    /// It belongs to the user's service manager, which does not linger after the last logout.
    EndsWithLastLogin,
}

/// `None` where no systemd login is involved.
pub fn fate(pid: u32) -> Option<Fate> {
    let groups = file::read_text(format!("/proc/{pid}/cgroup")).ok()?;
    fate_in(&groups, kills_user_processes, || user_property("Linger").is_some_and(|it| it == "yes"))
}

fn fate_in(groups: &str, kills: impl Fn() -> bool, lingers: impl Fn() -> bool) -> Option<Fate> {
    let has =
        |start, end| groups.split(['/', '\n']).any(|it| it.starts_with(start) && it.ends_with(end));
    if has("user@", ".service") {
        Some(if lingers() { Fate::Survives } else { Fate::EndsWithLastLogin })
    } else {
        has("session-", ".scope")
            .then(|| if kills() { Fate::EndsWithLogin } else { Fate::Survives })
    }
}

/// `command`, moved out of this login, if the logout would end it. It fails at once where the
/// user has no service manager.
pub fn outside_login(command: &Command) -> Option<Command> {
    std::env::var_os("XDG_SESSION_ID").filter(|_| kills_user_processes())?;
    let mut moved = Command::new("systemd-run");
    moved.args(["--user", "--scope", "--quiet", "--collect", "--description=muster", "--"]);
    moved.arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => moved.env(name, value),
            None => moved.env_remove(name),
        };
    }
    Some(moved)
}

fn kills_user_processes() -> bool {
    let manager =
        ["org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager"];
    let settings = ["KillUserProcesses", "KillOnlyUsers", "KillExcludeUsers"];
    let answer =
        ask("busctl", &[&["--timeout=2", "get-property"][..], &manager, &settings].concat());
    let user = std::env::var("USER").unwrap_or_default();
    answer.is_some_and(|answer| kills(&answer, &user))
}

/// logind's rule, from busctl's three lines: `b true`, and two lists such as `as 1 "root"`.
fn kills(answer: &str, user: &str) -> bool {
    let [all, only, spared] = answer.lines().collect::<Vec<_>>()[..] else { return false };
    let names = |list: &str| list.contains(&format!("\"{user}\""));
    let is_spared = if spared == "as 0" { user == "root" } else { names(spared) };
    !is_spared && if only == "as 0" { all == "b true" } else { names(only) }
}

fn user_property(name: &str) -> Option<String> {
    let user = rustix::process::getuid().as_raw().to_string();
    ask("loginctl", &["show-user", &user, "--value", "--property", name])
}

fn ask(program: &str, args: &[&str]) -> Option<String> {
    let mut command = Command::new(program);
    command.args(args);
    crate::child::ask(command, std::time::Duration::from_secs(10))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_of_users_come_before_the_general_setting() {
        assert!(kills("b true\nas 0\nas 0", "ada"));
        assert!(!kills("b true\nas 0\nas 0", "root"));
        assert!(!kills("b true\nas 0\nas 2 \"bob\" \"ada\"", "ada"));
        assert!(!kills("b true\nas 1 \"adam\"\nas 0", "ada"));
        assert!(kills("b false\nas 1 \"ada\"\nas 0", "ada"));
        assert!(!kills("b false\nas 0\nas 0", "ada"));
    }

    #[test]
    fn a_process_shares_the_fate_of_its_unit() {
        let login = "0::/user.slice/user-1000.slice/session-3.scope\n";
        let managed = "0::/user.slice/user-1000.slice/user@1000.service/app.slice/run-r1.scope\n";
        assert_eq!(fate_in(login, || true, || true), Some(Fate::EndsWithLogin));
        assert_eq!(fate_in(login, || false, || false), Some(Fate::Survives));
        assert_eq!(fate_in(managed, || false, || false), Some(Fate::EndsWithLastLogin));
        assert_eq!(fate_in(managed, || true, || true), Some(Fate::Survives));
        assert_eq!(fate_in("0::/\n", || true, || false), None);
    }
}
