//! `muster terminal` and `muster notification`: one pane's terminal, and the person's own.

use std::io::{self, IsTerminal};

use anyhow::ensure;
use muster_protocol::api::*;
use muster_session::TerminalId;
use muster_term::Size;

use super::stream;
use crate::{Context, Outcome};

pub const EXAMPLES: &str = r#"Examples:
  muster terminal attach w1:p2
  muster terminal session observe reviewer --cols 100 --rows 30
  echo '{"type": "terminal.input", "text": "ls\r"}' | muster terminal session control w1:p2
  muster terminal title set 'release day'"#;

commands! {
    enum Command(cx) {
        /// Fill this terminal with one pane; ctrl+b q detaches
        Attach(it: Claim) => attach(it, cx),
        /// Stream a pane as JSON lines
        Session { #[command(subcommand)] it: Session } => it.run(cx),
        /// Set or clear the title of the terminal that muster runs in
        Title { #[command(subcommand)] it: Title } => it.run(cx),
    }

    enum Session(cx) {
        /// Print terminal.frame lines, without resizing the pane or typing into it
        Observe {
            /// An agent's name, a pane's id or a terminal's id
            target: String,
            #[command(flatten)] size: PictureSize,
        } => stream(TerminalOpen { target, access: TerminalAccess::Observe }, size, cx),
        /// Also size the pane, and read terminal.input, .resize, .scroll and .release lines
        Control {
            #[command(flatten)] claim: Claim,
            #[command(flatten)] size: PictureSize,
        } => stream(claim.into(), size, cx),
    }

    enum Title(cx) {
        /// Show this title
        Set {
            /// The title
            #[arg(allow_hyphen_values = true)]
            title: String,
        } => cx.reply(op::ClientWindowTitleSet(ClientWindowTitleSet { title })),
        /// Show the configured title again
        Clear => cx.reply(op::ClientWindowTitleClear(Empty {})),
    }

    enum Notification(cx) {
        /// Show a notification
        #[command(after_help = "Example:\n  muster notification show Deployed --body 'build 412'")]
        Show(it: NotificationShow) => cx.reply(op::NotificationShow(it)),
    }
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

pub fn attach(claim: Claim, context: &Context) -> Outcome {
    let find = |target| open(TerminalOpen { target, access: TerminalAccess::Observe }, context);
    let pane = find(claim.target.clone())?;
    ensure!(context.pane().map(find) != Some(Ok(pane)), "a pane cannot show itself");
    ensure!(io::stdin().is_terminal() && io::stdout().is_terminal(), "attaching needs a terminal");
    open(claim.into(), context)?;
    crate::lifecycle::attach_to_pane(context.paths()?, pane)
}

fn stream(request: TerminalOpen, size: PictureSize, context: &Context) -> Outcome {
    let (access, size) = (request.access, Size { cols: size.cols, rows: size.rows }.clamped());
    stream::run(&context.paths()?.wire_socket, open(request, context)?, size, access)
}

fn open(request: TerminalOpen, context: &Context) -> Result<TerminalId, ApiError> {
    let reply = context.api()?.call(op::TerminalOpen(request))?;
    let id = TerminalId::parse(&reply.pane.terminal_id);
    id.ok_or_else(|| ApiError::protocol_mismatch("it names no terminal"))
}

impl From<Claim> for TerminalOpen {
    fn from(Claim { target, takeover }: Claim) -> Self {
        let access = if takeover { TerminalAccess::Takeover } else { TerminalAccess::Control };
        Self { target, access }
    }
}
