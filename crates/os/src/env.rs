//! The environment: muster's variables, their herdr twins, and the user's folders.

pub mod starter;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// All the variables of a process. They hold secrets, so this can be neither printed nor stored.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn current() -> Self {
        std::env::vars_os().collect()
    }

    /// What a process started with, unless it has ended or hides that.
    pub fn of_process(pid: u32) -> Option<Self> {
        let found = Self::parse(crate::system::environment(pid).split(|&byte| byte == 0));
        (!found.0.is_empty()).then_some(found)
    }

    /// From entries of the form `NAME=value`. Others are left out.
    pub fn parse<'a>(entries: impl Iterator<Item = &'a [u8]>) -> Self {
        let variables = entries.filter_map(|entry| {
            let at = entry.iter().position(|&byte| byte == b'=').filter(|&at| at > 0)?;
            Some((OsStr::from_bytes(&entry[..at]), OsStr::from_bytes(&entry[at + 1..])))
        });
        variables.collect()
    }

    /// That of a process, or else of another in its group. macOS hides the environment of its own
    /// programs, such as the shell that runs an agent's launcher.
    pub fn of_job(pid: u32) -> Option<Self> {
        Self::of_process(pid).or_else(|| {
            let members = crate::process::group_members(crate::system::outline(pid)?.group);
            members.into_iter().find_map(|member| Self::of_process(member.pid))
        })
    }

    /// An empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(OsStr::new(name));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.iter()
    }
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

/// Reads `MUSTER_<name>`, else `HERDR_<name>`. An empty value counts as unset.
pub fn var(name: &str) -> Option<String> {
    var_os(name)?.into_string().ok()
}

/// Like [`var`], for values that need not be UTF-8.
pub fn var_os(name: &str) -> Option<OsString> {
    non_empty(&format!("MUSTER_{name}")).or_else(|| {
        let value = non_empty(&format!("HERDR_{name}"))?;
        // In a pane of herdr itself, these variables describe a server that is not ours.
        let socket = non_empty("HERDR_SOCKET_PATH");
        let foreign = belongs_to_herdr(value.as_ref())
            || socket.is_some_and(|socket| belongs_to_herdr(socket.as_ref()));
        (!foreign).then_some(value)
    })
}

/// The user's home folder.
pub fn home() -> io::Result<PathBuf> {
    std::env::home_dir().ok_or_else(|| io::Error::other("there is no home folder; set HOME"))
}

/// `$XDG_CONFIG_HOME`, else `~/.config`.
pub fn config_home() -> io::Result<PathBuf> {
    xdg_folder("XDG_CONFIG_HOME", ".config")
}

/// `$XDG_STATE_HOME`, else `~/.local/state`.
pub fn state_home() -> io::Result<PathBuf> {
    xdg_folder("XDG_STATE_HOME", ".local/state")
}

/// `$SHELL` if it can be run, else the user's login shell, else `/bin/sh`.
pub fn shell() -> String {
    portable_pty::CommandBuilder::new_default_prog().get_shell()
}

/// This machine's name.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

fn xdg_folder(variable: &str, in_home: &str) -> io::Result<PathBuf> {
    // The XDG specification has relative paths ignored.
    match non_empty(variable).map(PathBuf::from) {
        Some(folder) if folder.is_absolute() => Ok(folder),
        _ => Ok(home()?.join(in_home)),
    }
}

fn belongs_to_herdr(path: &Path) -> bool {
    let mut homes = [config_home(), state_home()].into_iter().flatten();
    homes.any(|folder| path.starts_with(folder.join("herdr")))
}

fn non_empty(variable: &str) -> Option<OsString> {
    std::env::var_os(variable).filter(|value| !value.is_empty())
}

/// The program that opens a file or a link in the user's own application.
pub const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

/// What `uname -sm` prints here.
pub fn platform() -> String {
    let system = rustix::system::uname();
    format!("{} {}", system.sysname().to_string_lossy(), system.machine().to_string_lossy())
}
