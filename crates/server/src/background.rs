//! Commands that run beside the panes, with no terminal, and the environment that they get.

use std::cell::RefCell;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::Duration;

use muster_os::env::starter::Cleanup;
use muster_os::process::{self, Prepare};
use muster_protocol::api::TextMap;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::Server;
use crate::panes::Launch;

/// What is kept of each of standard output and standard error.
const MAX_OUTPUT_BYTES: usize = 64 << 10;
/// How long output is waited for after the exit, since a daemon may inherit the pipes.
const OUTPUT_GRACE: Duration = Duration::from_millis(200);

pub struct Finished {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command to its end. It is in a session of its own, so that it outlives an upgrade.
pub async fn run(launch: Launch) -> io::Result<Finished> {
    let argv = launch.command.unwrap_or_default();
    let (program, args) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    let Cleanup { remove, set } = Cleanup::of_own_environment();
    for name in remove {
        command.env_remove(name);
    }
    command
        .args(args)
        .env("PWD", &launch.cwd)
        .current_dir(launch.cwd)
        .envs(set)
        .envs(launch.env)
        .own_session();
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let spawned = tokio::process::Command::from(command).spawn();
    let mut child =
        spawned.map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))?;
    let [stdout, stderr] = std::array::from_fn(|_| Rc::default());
    let (out, err) = (
        keep(child.stdout.take(), Rc::clone(&stdout)),
        keep(child.stderr.take(), Rc::clone(&stderr)),
    );
    let drained = tokio::task::spawn_local(async { tokio::join!(out, err) });
    let exit_code = process::exit_code(child.wait().await?);
    // Past the limit, the task goes on draining, so that no daemon's write fails.
    let _ = tokio::time::timeout(OUTPUT_GRACE, drained).await;
    let [stdout, stderr] =
        [stdout, stderr].map(|kept| String::from_utf8_lossy(&kept.take()).into_owned());
    Ok(Finished { exit_code, stdout, stderr })
}

async fn keep(pipe: Option<impl AsyncRead + Unpin>, kept: Rc<RefCell<Vec<u8>>>) {
    let (Some(mut pipe), mut buffer) = (pipe, [0; 8192]) else { return };
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
        let mut kept = kept.borrow_mut();
        let room = MAX_OUTPUT_BYTES - kept.len();
        kept.extend(&buffer[..count.min(room)]);
    }
}

/// `variables` under both product names, the way to this server, and a `herdr` on the `PATH`.
pub fn environment<'a>(
    server: &Server,
    variables: impl IntoIterator<Item = (&'a str, Option<String>)>,
) -> TextMap {
    let own = [
        ("ENV", Some("1".to_owned())),
        ("SOCKET_PATH", Some(server.paths.api_socket.display().to_string())),
        ("BIN_PATH", process::binary_path().ok().map(|path| path.display().to_string())),
    ];
    let mut env = TextMap::new();
    for (name, value) in variables.into_iter().chain(own) {
        let Some(value) = value.map(|value| value.replace('\0', "")) else { continue };
        env.extend(["MUSTER", "HERDR"].map(|product| (format!("{product}_{name}"), value.clone())));
    }
    match link_binary(server) {
        Ok(folder) => {
            let inherited = std::env::var("PATH").unwrap_or_else(|_| "/usr/bin:/bin".to_owned());
            env.extend([herdr_variable(&folder)]);
            env.insert("PATH".to_owned(), format!("{}:{inherited}", folder.display()));
        }
        Err(error) => log::warn!("commands get no `herdr` on their PATH: {error}"),
    }
    env
}

/// Under its own name, herdr's tools get the version and the shapes that they expect.
pub fn herdr_variable(links: &Path) -> (String, String) {
    ("HERDR_BIN_PATH".to_owned(), links.join("herdr").display().to_string())
}

/// A folder in which both names lead to this binary.
pub fn link_binary(server: &Server) -> io::Result<PathBuf> {
    let (folder, binary) = (server.paths.links_dir(), process::binary_path()?);
    for link in ["herdr", "muster"].map(|name| folder.join(name)) {
        match link.read_link() {
            Ok(target) if target == binary => continue,
            Ok(_) => std::fs::remove_file(&link)?,
            Err(_) => muster_os::file::create_private_dir(&folder)?,
        }
        symlink(&binary, link)?;
    }
    Ok(folder)
}
