//! `muster terminal` and `muster notification`: one pane's terminal, and the person's own.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::ensure;
use muster_protocol::api::*;
use muster_session::TerminalId;
use muster_term::Size;

use super::args::word;
use super::{Call, Caller, stream};
use crate::call::{self, Api};

pub const EXAMPLES: &str = r#"Examples:
  muster terminal attach w1:p2
  muster terminal session observe reviewer --cols 100 --rows 30
  echo '{"type": "terminal.input", "text": "ls\r"}' | muster terminal session control w1:p2
  muster terminal title set 'release day'"#;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Fill this terminal with one pane; ctrl+b q detaches
    Attach(Claim),
    /// Stream a pane as JSON lines
    #[command(subcommand)]
    Session(Session),
    /// Set or clear the title of the terminal that muster runs in
    #[command(subcommand)]
    Title(Title),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Session {
    /// Print terminal.frame lines, without resizing the pane or typing into it
    Observe {
        /// An agent's name, a pane's id or a terminal's id
        target: String,
        #[command(flatten)]
        size: PictureSize,
    },
    /// Also size the pane, and read terminal.input, .resize, .scroll and .release lines
    Control {
        #[command(flatten)]
        claim: Claim,
        #[command(flatten)]
        size: PictureSize,
    },
}

#[derive(clap::Args)]
pub struct Claim {
    /// An agent's name, a pane's id or a terminal's id
    pub target: String,
    /// Detach whoever controls the pane this way already
    #[arg(long)]
    takeover: bool,
}

#[derive(clap::Args)]
pub struct PictureSize {
    /// The width of the frames
    #[arg(long, default_value_t = 120, value_parser = clap::value_parser!(u16).range(1..))]
    cols: u16,
    /// Their height
    #[arg(long, default_value_t = 40, value_parser = clap::value_parser!(u16).range(1..))]
    rows: u16,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Title {
    /// Show this title
    Set {
        /// The title
        #[arg(allow_hyphen_values = true)]
        title: String,
    },
    /// Show the configured title again
    Clear,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Notification {
    /// Show a notification
    #[command(after_help = "Example:\n  muster notification show Deployed --body 'build 412'")]
    Show {
        /// The title
        title: String,
        /// The text below the title
        #[arg(long, allow_hyphen_values = true)]
        body: Option<String>,
        /// The corner to show it in
        #[arg(long)]
        #[arg(value_parser = word::<Corner>(&["top-left", "top-right", "bottom-left", "bottom-right"]))]
        position: Option<Corner>,
        /// The sound to play
        #[arg(long, default_value = "none")]
        #[arg(value_parser = word::<Sound>(&["none", "done", "request"]))]
        sound: Sound,
    },
}

pub fn run(command: Command, caller: &Caller) -> anyhow::Result<ExitCode> {
    match command {
        Command::Attach(claim) => attach(claim, caller),
        Command::Session(Session::Observe { target, size }) => {
            stream(TerminalOpen { target, access: TerminalAccess::Observe }, size, caller)
        }
        Command::Session(Session::Control { claim, size }) => stream(claim.into(), size, caller),
        Command::Title(Title::Set { title }) => {
            caller.make(Call::json(op::ClientWindowTitleSet(ClientWindowTitleSet { title })))
        }
        Command::Title(Title::Clear) => {
            caller.make(Call::json(op::ClientWindowTitleClear(Empty {})))
        }
    }
}

pub fn attach(claim: Claim, caller: &Caller) -> anyhow::Result<ExitCode> {
    let find = |target| open(TerminalOpen { target, access: TerminalAccess::Observe }, caller);
    let pane = find(claim.target.clone())?;
    ensure!(caller.pane().map(find) != Some(Ok(pane)), "a pane cannot show itself");
    ensure!(io::stdin().is_terminal() && io::stdout().is_terminal(), "attaching needs a terminal");
    open(claim.into(), caller)?;
    crate::lifecycle::attach_to_pane(call::paths(caller.context)?, pane)
}

fn stream(request: TerminalOpen, size: PictureSize, caller: &Caller) -> anyhow::Result<ExitCode> {
    let (access, size) = (request.access, Size { cols: size.cols, rows: size.rows }.clamped());
    stream::run(&call::paths(caller.context)?.wire_socket, open(request, caller)?, size, access)
}

fn open(request: TerminalOpen, caller: &Caller) -> Result<TerminalId, ApiError> {
    let reply = Api::new(caller.context)?.call(op::TerminalOpen(request))?;
    let id = TerminalId::parse(&reply.pane.terminal_id);
    id.ok_or_else(|| ApiError::protocol_mismatch("it names no terminal"))
}

impl From<Claim> for TerminalOpen {
    fn from(Claim { target, takeover }: Claim) -> Self {
        let access = if takeover { TerminalAccess::Takeover } else { TerminalAccess::Control };
        Self { target, access }
    }
}

pub fn notify(command: Notification, caller: &Caller) -> anyhow::Result<ExitCode> {
    let Notification::Show { title, body, position, sound } = command;
    let params = NotificationShow { title, body, position, sound };
    caller.make(Call::json(op::NotificationShow(params)))
}
