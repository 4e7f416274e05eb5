//! The `muster pane` commands that type into a pane and read from it.

use muster_protocol::api::*;

use super::args::{self, Reading};
use super::show::print_read;

commands! {
    enum Command(cx) {
        /// Type a command line, then Enter
        Run {
            #[command(flatten)] it: PaneTarget,
            /// The text; words are joined with spaces
            #[arg(required = true, allow_hyphen_values = true)]
            words: Vec<String>,
        } => {
            let (text, keys) = (words.join(" "), vec!["enter".to_owned()]);
            cx.silent(op::PaneSendInput(PaneSendInput { pane_id: it.pane_id, text, keys }))
        },
        /// Type text, with no Enter
        SendText {
            #[command(flatten)] it: PaneTarget,
            /// The text; words are joined with spaces
            #[arg(required = true, allow_hyphen_values = true)]
            words: Vec<String>,
        } => cx.silent(op::PaneSendText(PaneSendText { pane_id: it.pane_id, text: words.join(" ") })),
        /// Press keys, such as enter, ctrl+c or shift+tab
        SendKeys(it: PaneSendKeys) => cx.silent(op::PaneSendKeys(it)),
        /// Print a pane's text
        #[command(after_help = "\
Examples:
  muster pane read w1:p2 --lines 200
  muster pane read w1:p2 --all --source recent-unwrapped")]
        Read { #[command(flatten)] it: PaneTarget, #[command(flatten)] reading: Reading } => {
            let it @ PaneRead { lines, .. } = reading.of(it.pane_id);
            cx.show(op::PaneRead(it), |reply| print_read(reply.read, lines))
        },
        /// Wait until a line of a pane matches; text that is already there counts
        #[command(after_help = "\
Example:
  muster pane wait-output w1:p2 --regex '^test result' --timeout 600000")]
        #[command(group = clap::ArgGroup::new("pattern").required(true))]
        WaitOutput {
            #[command(flatten)] it: PaneTarget,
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
            #[arg(long = "raw", hide = true)]
            _raw: bool,
        } => {
            let substring = Match::Substring { value: substring.unwrap_or_default() };
            let pattern = regex.map_or(substring, |value| Match::Regex { value });
            let it = PaneWaitForOutput { pane_id: it.pane_id, source, pattern, lines, timeout_ms: timeout };
            cx.reply(op::PaneWaitForOutput(it))
        },
    }
}
