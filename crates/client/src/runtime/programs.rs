//! The other programs that the interface runs. Text reaches them as arguments or input, never
//! as part of a shell command.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, ensure};
use muster_os::child::Bounded;
use muster_os::paths::Paths;
use muster_os::process::Prepare;
use muster_protocol::wire::MAX_IMAGE_BYTES;

use crate::update::{Event, Program};

/// Each list is tried in order, until a program is there and succeeds.
const COPIERS: &[&[&str]] = &[
    &["pbcopy"],
    &["wl-copy"],
    &["xclip", "-selection", "clipboard"],
    &["xsel", "--clipboard", "--input"],
    &["clip.exe"],
];
const IMAGE_PASTERS: &[&[&str]] = &[
    &["wl-paste", "--type", "image/png"],
    &["xclip", "-selection", "clipboard", "-target", "image/png", "-out"],
    &["pngpaste", "-"],
];
const NOTIFY_SEND: &[&str] = &["notify-send", "--app-name=muster", "--"];
const OSASCRIPT: &[&str] = &[
    "osascript",
    "-e",
    "on run argv",
    "-e",
    "display notification (item 2 of argv) with title (item 1 of argv)",
    "-e",
    "end run",
    "--",
];
const PLAYERS: &[&[&str]] = &[
    &["afplay"],
    &["paplay"],
    &["pw-play"],
    &["ffplay", "-nodisp", "-autoexit"],
    &["mpv", "--no-video"],
];
const OPENERS: &[&[&str]] = &[&["xdg-open"], &["wslview"], &["open"]];
const PNG_SIGNATURE: &[u8] = b"\x89PNG";
const CLIPBOARD_PATIENCE: Duration = Duration::from_secs(2);
const MAX_STATUS_BYTES: usize = 64 << 10;

/// Blocks until the program has ended.
pub fn run(program: Program, paths: &Paths) -> Option<Event> {
    match program {
        Program::Copy(text) => _ = COPIERS.iter().any(|words| feed(words, &text).is_some()),
        Program::Notify { title, body } => {
            _ = succeeds(&[NOTIFY_SEND], &[&title, &without_markup(&body)])
                || succeeds(&[OSASCRIPT], &[&title, &body]);
        }
        Program::Play(file) => {
            let file = file.to_string_lossy();
            return (!succeeds(PLAYERS, &[&file]))
                .then(|| Event::Failed("No player could play the sound", file.into()));
        }
        Program::Open(url) => {
            return (!succeeds(OPENERS, &[&url]))
                .then_some(Event::Failed("No browser opened the link", url));
        }
        Program::PasteImage(pane, key) => {
            let mut pasted = IMAGE_PASTERS
                .iter()
                .filter_map(|words| output(command(words), CLIPBOARD_PATIENCE, MAX_IMAGE_BYTES));
            return Some(Event::ClipboardImage(
                pane,
                pasted.find(|bytes| bytes.starts_with(PNG_SIGNATURE)),
                key,
            ));
        }
        Program::Status { index, script, patience, env } => {
            return Some(Event::StatusOutput(
                index,
                status(&script, patience, env, paths).unwrap_or_default(),
            ));
        }
    }
    None
}

/// `notify-send` expands backslash escapes in a body, and the desktop then reads it as markup.
fn without_markup(body: &str) -> String {
    body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\\', "\\\\")
}

fn command(words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]);
    command
}

/// Out of reach of the terminal and its signals. A copier stays behind to serve the clipboard, so
/// it gets no pipe that would close on it.
fn detached(words: &[&str]) -> Command {
    let mut command = command(words);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).own_session();
    command
}

fn succeeds(candidates: &[&[&str]], arguments: &[&str]) -> bool {
    candidates
        .iter()
        .any(|words| detached(words).args(arguments).status().is_ok_and(|status| status.success()))
}

fn feed(words: &[&str], text: &str) -> Option<()> {
    let mut child = detached(words).stdin(Stdio::piped()).spawn().ok()?;
    let written = child.stdin.take()?.write_all(text.as_bytes());
    (child.wait().ok()?.success() && written.is_ok()).then_some(())
}

/// What a program prints in time, up to `limit` bytes.
fn output(command: Command, patience: Duration, limit: usize) -> Option<Vec<u8>> {
    Some(Bounded::new(command, patience).own_session().max_output(limit).run().ok()?.stdout)
}

fn status(
    script: &str,
    patience: Duration,
    mut env: Vec<(&'static str, String)>,
    paths: &Paths,
) -> Option<String> {
    let mut shell = command(&["/bin/sh", "-c", script]);
    if let Some((_, folder)) = env.iter().find(|(name, folder)| {
        *name == "ACTIVE_PANE_CWD" && std::fs::exists(folder).unwrap_or(false)
    }) {
        shell.current_dir(folder);
    }
    env.push(("SOCKET_PATH", paths.api_socket.to_string_lossy().into()));
    env.extend(std::env::current_exe().map(|binary| ("BIN_PATH", binary.to_string_lossy().into())));
    for (name, value) in env {
        shell.env(format!("MUSTER_{name}"), &value).env(format!("HERDR_{name}"), value);
    }
    // Under its own name, herdr's tools get the version and the shapes that they expect.
    let link = Some(paths.links_dir().join("herdr")).filter(|link| link.exists());
    shell.envs(link.map(|link| ("HERDR_BIN_PATH", link)));
    let printed = output(shell, patience, MAX_STATUS_BYTES)?;
    Some(String::from_utf8_lossy(&printed).trim_end().lines().last()?.to_owned())
}

/// Shows text in `$VISUAL` or `$EDITOR`, from a private file that is removed afterwards.
pub fn edit(text: &str) -> anyhow::Result<()> {
    let mut file =
        tempfile::Builder::new().prefix("muster-scrollback-").suffix(".txt").tempfile()?;
    file.write_all(text.as_bytes())?;
    let chosen = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|value| !value.is_empty());
    let editor = chosen.unwrap_or_else(|| "vi".to_owned());
    let status = Command::new("/bin/sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(file.path())
        .status();
    let status = status.context("cannot start /bin/sh")?;
    ensure!(status.success(), "`{editor}` ended with {status}");
    Ok(())
}
