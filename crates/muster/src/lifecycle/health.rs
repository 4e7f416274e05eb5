//! What `muster doctor` finds out about the server and the terminal.

use std::io::{self, IsTerminal};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use muster_ledger::{Finding, Ready};
use muster_os::file::Lock;
use muster_os::logout::{self, Fate};
use muster_os::paths::Paths;

use super::status;
use crate::call::Api;

pub fn findings(paths: &Paths) -> Vec<Finding> {
    let mut findings = server(paths);
    findings.extend(privacy(paths));
    findings.extend(logout(paths));
    findings.extend([terminal(), terminfo()]);
    findings
}

fn server(paths: &Paths) -> Vec<Finding> {
    let finding = |status, detail: String| Finding::new("server", status, detail);
    let info = match status::ask(&Api::at(paths).with_timeout(status::ANSWER_LIMIT)) {
        Ok(info) => info,
        Err(error) if error.code == "server_not_running" => {
            return vec![match Lock::holder(&paths.lock) {
                Some(keeper) => finding(
                    Ready::Problem,
                    format!("process {keeper} runs, but its socket is gone"),
                )
                .command("muster server stop"),
                None => {
                    finding(Ready::NotTried, "not running".into()).command("muster server start")
                }
            }];
        }
        Err(error) => {
            let detail = format!("{}; see {}", error.message, paths.log.display());
            return vec![finding(Ready::Problem, detail)];
        }
    };
    let running = format!("{}, process {}, panes: {}", info.version, info.pid, info.panes);
    let state = if status::is_outdated(&info) {
        finding(Ready::Pending, format!("{running}; another binary than this one"))
            .command("muster server upgrade")
    } else {
        finding(Ready::Ready, running)
    };
    let notices = info.notices.into_iter().map(|notice| finding(Ready::Pending, notice));
    std::iter::once(state).chain(notices).collect()
}

/// Only where systemd has a say.
fn logout(paths: &Paths) -> Option<Finding> {
    let finding = |status, detail| Finding::new("logout", status, detail);
    Some(match logout::fate(Lock::holder(&paths.lock)?)? {
        Fate::Survives => finding(Ready::Ready, "the session outlives a logout"),
        Fate::EndsWithLogin => finding(
            Ready::Pending,
            "systemd ends the session with the login that started it (KillUserProcesses); \
             muster leaves the login at its next start if `systemd-run --user --scope true` works",
        )
        .command("loginctl enable-linger"),
        Fate::EndsWithLastLogin => {
            finding(Ready::Pending, "systemd ends the session at your last logout")
                .command("loginctl enable-linger")
        }
    })
}

/// The folder holds command lines and variables, and with one setting all that panes print.
fn privacy(paths: &Paths) -> Option<Finding> {
    let mode = paths.session_dir.metadata().ok()?.permissions().mode();
    let folder = paths.session_dir.to_string_lossy();
    Some(if mode & 0o077 == 0 {
        Finding::new("session folder", Ready::Ready, format!("{folder} is private"))
    } else {
        Finding::new("session folder", Ready::Problem, format!("others may open {folder}"))
            .command(format!("chmod 700 {}", shlex::try_quote(&folder).ok()?))
    })
}

fn terminal() -> Finding {
    let finding = |status, detail: &str| Finding::new("terminal", status, detail);
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    if !io::stdin().is_terminal() {
        return finding(Ready::NotTried, "this was not run in one");
    }
    let Some(name) = variable("TERM").filter(|name| name != "dumb") else {
        return finding(Ready::Problem, "TERM says that it cannot move its cursor");
    };
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or_default();
    if !locale.to_lowercase().replace('-', "").contains("utf8") {
        let detail = "the locale is not UTF-8, so programs in panes may garble text; set LANG";
        return finding(Ready::Pending, detail);
    }
    let (cols, rows) = muster_os::pty::size(io::stdin()).unwrap_or_default();
    let colours = match variable("COLORTERM").as_deref() {
        Some("truecolor" | "24bit") => "true colour",
        _ => "COLORTERM promises no true colour",
    };
    finding(Ready::Ready, &format!("{name}, {cols}x{rows}, {colours}"))
}

/// Programs in panes look their terminal up by this name.
fn terminfo() -> Finding {
    let finding = |status, detail| Finding::new("terminfo", status, detail);
    let mut tput = Command::new("tput");
    tput.args(["-T", muster_server::PANE_TERM, "colors"]).stdin(Stdio::null());
    match tput.output() {
        Ok(ran) if ran.status.success() => {
            finding(Ready::Ready, format!("panes' {} is known", muster_server::PANE_TERM))
        }
        Ok(_) => {
            let detail = format!("panes' {} is unknown; install ncurses", muster_server::PANE_TERM);
            finding(Ready::Problem, detail)
        }
        Err(error) => finding(Ready::NotTried, format!("cannot run tput: {error}")),
    }
}
