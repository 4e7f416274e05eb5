//! Where a session's files and sockets lie.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::{env, explain, file, host};

/// The name of the session that is used when none is given.
pub const DEFAULT_SESSION: &str = "default";
const MAX_SESSION_NAME: usize = 64;
/// `sun_path` holds 104 bytes on macOS and 108 on Linux, with the final NUL.
const MAX_SOCKET_PATH: usize = 103;

/// The places of one session. Resolving them creates nothing; [`Paths::create_dirs`] does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paths {
    /// The session's name; `None` for the default one and for one known only by its socket.
    pub session: Option<String>,
    pub config_dir: PathBuf,
    pub config_file: PathBuf,
    /// State that all sessions share.
    pub state_dir: PathBuf,
    /// This session's saved layout and logs.
    pub session_dir: PathBuf,
    /// The JSON API's socket.
    pub api_socket: PathBuf,
    /// The socket that clients draw from.
    pub wire_socket: PathBuf,
    /// Held for as long as the session runs. It contains the keeper's process id.
    pub lock: PathBuf,
    pub log: PathBuf,
}

impl Paths {
    /// Chooses the session by the first that is set of `session`, `MUSTER_SOCKET_PATH` and
    /// `MUSTER_SESSION`. A bad session name gives [`io::ErrorKind::InvalidInput`].
    pub fn resolve(session: Option<&str>) -> io::Result<Self> {
        match (session, env::var_os("SOCKET_PATH")) {
            (Some(name), _) => Self::named(name),
            (None, Some(socket)) => Self::at_socket(&std::path::absolute(socket)?),
            (None, None) => Self::named(env::var("SESSION").as_deref().unwrap_or(DEFAULT_SESSION)),
        }
    }

    /// The default session, then every named one that has a folder on this host, by name.
    pub fn sessions() -> io::Result<Vec<Self>> {
        let default = Self::named(DEFAULT_SESSION)?;
        let names = folder_names()?;
        let names: BTreeSet<_> = names.iter().map(|folder| name_of(folder)).collect();
        let mut named: Vec<Self> = (names.into_iter().filter_map(|name| Self::named(name).ok()))
            .filter(|paths| paths.session.is_some() && paths.session_dir.is_dir())
            .collect();
        named.insert(0, default);
        Ok(named)
    }

    /// The session's name as users write it.
    pub fn session_name(&self) -> &str {
        self.session.as_deref().unwrap_or(DEFAULT_SESSION)
    }

    /// Where the server links to its binary, as `muster` and as `herdr`.
    pub fn links_dir(&self) -> PathBuf {
        self.session_dir.join("bin")
    }

    /// Creates the folders of the session and of its sockets, private to the user.
    pub fn create_dirs(&self) -> io::Result<()> {
        file::create_private_dir(&self.session_dir)?;
        let Some(folder) = self.api_socket.parent() else {
            return Ok(());
        };
        if folder == scratch_dir() {
            create_scratch_dir().map(drop)
        } else {
            file::create_private_dir(folder)
        }
    }

    fn named(name: &str) -> io::Result<Self> {
        check_session_name(name)?;
        let first = Self::in_folder(state_dir()?.join("sessions").join(name))?;
        Self::in_folder(host::own_folder(first.session_dir, &first.api_socket, &first.lock))
    }

    fn in_folder(folder: PathBuf) -> io::Result<Self> {
        let name = name_of(&folder.file_name().unwrap_or_default().to_string_lossy()).to_owned();
        let socket = socket_in(&folder);
        Self::new((name != DEFAULT_SESSION).then_some(name), folder, socket)
    }

    /// Panes are told only the socket, so this has to find their session again.
    fn at_socket(socket: &Path) -> io::Result<Self> {
        let (socket, sessions) = (fitting(socket), state_dir()?.join("sessions"));
        let is_there = |folder: &PathBuf| socket_in(folder) == socket;
        let found = match Some(sessions.join(DEFAULT_SESSION)).filter(is_there) {
            None => folder_names()?.iter().map(|name| sessions.join(name)).find(is_there),
            default => default,
        };
        if let Some(folder) = found {
            return Self::in_folder(folder);
        }
        let first = state_dir()?.join("sockets").join(digest(&socket));
        Self::new(None, host::own_folder(first, &socket, &lock_beside(&socket)), socket)
    }

    fn new(session: Option<String>, session_dir: PathBuf, api_socket: PathBuf) -> io::Result<Self> {
        let config_dir = env::config_home()?.join("muster");
        let config_file = match env::var_os("CONFIG_PATH") {
            Some(path) => std::path::absolute(path)?,
            None => config_dir.join("config.toml"),
        };
        Ok(Self {
            session,
            config_dir,
            config_file,
            state_dir: state_dir()?,
            wire_socket: wire_socket_beside(&api_socket),
            lock: lock_beside(&api_socket),
            log: session_dir.join("server.log"),
            session_dir,
            api_socket,
        })
    }
}

fn state_dir() -> io::Result<PathBuf> {
    Ok(env::state_home()?.join("muster"))
}

/// The folders of all sessions, of all hosts.
fn folder_names() -> io::Result<Vec<String>> {
    let entries = std::fs::read_dir(state_dir()?.join("sessions")).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.path().is_dir());
    let names = folders.filter_map(|entry| entry.file_name().into_string().ok());
    Ok(names.filter(|folder| check_session_name(name_of(folder)).is_ok()).collect())
}

fn name_of(folder: &str) -> &str {
    folder.split(host::SEPARATOR).next().unwrap_or(folder)
}

fn socket_in(folder: &Path) -> PathBuf {
    fitting(&folder.join("muster.sock"))
}

fn lock_beside(api_socket: &Path) -> PathBuf {
    api_socket.with_added_extension("lock")
}

/// Fails with [`io::ErrorKind::InvalidInput`] and the rule.
pub fn check_session_name(name: &str) -> io::Result<()> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if (1..=MAX_SESSION_NAME).contains(&name.len())
        && name.bytes().all(allowed)
        && !matches!(name, "." | "..")
    {
        return Ok(());
    }
    let rule = format!("use 1 to {MAX_SESSION_NAME} letters, digits, dots, dashes or underscores");
    Err(io::Error::new(io::ErrorKind::InvalidInput, format!("{name:?} is no session name: {rule}")))
}

fn wire_socket_beside(api_socket: &Path) -> PathBuf {
    let mut name = api_socket.file_stem().unwrap_or_default().to_owned();
    name.push("-client.sock");
    api_socket.with_file_name(name)
}

/// The socket's path, or a short stand-in if it or its sibling is too long to bind.
fn fitting(socket: &Path) -> PathBuf {
    let longest = socket.as_os_str().len().max(wire_socket_beside(socket).as_os_str().len());
    if longest <= MAX_SOCKET_PATH {
        socket.to_owned()
    } else {
        scratch_dir().join(digest(socket)).with_extension("sock")
    }
}

/// Not `$TMPDIR`, which may be long itself and differs from one login to the next.
pub(crate) fn scratch_dir() -> PathBuf {
    PathBuf::from(format!("/tmp/muster-{}", rustix::process::geteuid().as_raw()))
}

/// Anyone can make a folder of our name in `/tmp` before we do.
pub(crate) fn create_scratch_dir() -> io::Result<PathBuf> {
    let folder = scratch_dir();
    file::create_private_dir(&folder)?;
    let found = folder.symlink_metadata().map_err(|error| explain(error, folder.display()))?;
    if found.is_dir()
        && found.uid() == rustix::process::geteuid().as_raw()
        && found.mode() & 0o077 == 0
    {
        return Ok(folder);
    }
    let message = format!("{} must be a folder that is private to you", folder.display());
    Err(io::Error::new(io::ErrorKind::PermissionDenied, message))
}

/// FNV-1a. Every release has to arrive at the same name, which std's hasher does not promise.
fn digest(path: &Path) -> String {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", path.as_os_str().as_bytes().iter().fold(0xcbf2_9ce4_8422_2325, step))
}
