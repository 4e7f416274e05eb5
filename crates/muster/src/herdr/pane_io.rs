//! The `muster pane` commands that type into a pane and read from it.

use muster_protocol::api::*;

use super::Call;
use super::args::{self, Reading};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Type a command line, then Enter
    Run {
        /// The pane, such as w1:p2
        pane: String,
        /// The text; words are joined with spaces
        #[arg(required = true, allow_hyphen_values = true)]
        words: Vec<String>,
    },
    /// Type text, with no Enter
    SendText {
        /// The pane, such as w1:p2
        pane: String,
        /// The text; words are joined with spaces
        #[arg(required = true, allow_hyphen_values = true)]
        words: Vec<String>,
    },
    /// Press keys, such as enter, ctrl+c or shift+tab
    SendKeys {
        /// The pane, such as w1:p2
        pane: String,
        /// The keys, in order; if one is unknown, none is sent
        #[arg(required = true)]
        keys: Vec<String>,
    },
    /// Print a pane's text
    #[command(after_help = "\
Examples:
  muster pane read w1:p2 --lines 200
  muster pane read w1:p2 --all --source recent-unwrapped")]
    Read {
        /// The pane, such as w1:p2
        pane: String,
        #[command(flatten)]
        reading: Reading,
    },
    /// Wait until a line of a pane matches; text that is already there counts
    #[command(after_help = "\
Example:
  muster pane wait-output w1:p2 --regex '^test result' --timeout 600000")]
    WaitOutput(WaitArgs),
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("pattern").required(true))]
pub struct WaitArgs {
    /// The pane, such as w1:p2
    pane: String,
    /// Text that the line contains
    #[arg(long = "match", value_name = "TEXT", group = "pattern", allow_hyphen_values = true)]
    substring: Option<String>,
    /// A regular expression that is found in the line
    #[arg(long, group = "pattern", allow_hyphen_values = true)]
    regex: Option<String>,
    /// Which rows to search
    #[arg(long, default_value = "recent", value_parser = args::source())]
    source: ReadSource,
    /// How many rows [default: 80 for the recent sources]
    #[arg(long, value_name = "N")]
    lines: Option<usize>,
    /// Give up after this many milliseconds [default: never]
    #[arg(long, value_name = "MS")]
    timeout: Option<u64>,
    // herdr accepts it, to no effect.
    #[arg(long, hide = true)]
    raw: bool,
}

impl From<Command> for Call {
    fn from(command: Command) -> Self {
        match command {
            Command::Run { pane: pane_id, words } => {
                let (text, keys) = (words.join(" "), vec!["enter".to_owned()]);
                Self::silent(op::PaneSendInput(PaneSendInput { pane_id, text, keys }))
            }
            Command::SendText { pane: pane_id, words } => {
                Self::silent(op::PaneSendText(PaneSendText { pane_id, text: words.join(" ") }))
            }
            Command::SendKeys { pane: pane_id, keys } => {
                Self::silent(op::PaneSendKeys(PaneSendKeys { pane_id, keys }))
            }
            Command::Read { pane: pane_id, reading } => {
                let Reading { source, before_row, .. } = reading;
                let (lines, format) = (reading.lines(), reading.format());
                let params = PaneRead { pane_id, source, lines, format, before_row };
                Self::read(op::PaneRead(params), lines)
            }
            Command::WaitOutput(args) => Self::json(op::PaneWaitForOutput(PaneWaitForOutput {
                pane_id: args.pane,
                source: args.source,
                pattern: match args.regex {
                    Some(value) => Match::Regex { value },
                    None => Match::Substring { value: args.substring.unwrap_or_default() },
                },
                lines: args.lines,
                timeout_ms: args.timeout,
            })),
        }
    }
}
