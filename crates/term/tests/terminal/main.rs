//! The terminal through its public interface.

mod checkpoint;
mod frames;
mod images;
mod input;
mod limits;
mod oracle;
mod properties;
mod reports;
mod screen;
mod scrollback;

use muster_term::{Size, Terminal, plain_text};
use proptest::test_runner::{Config, RngSeed};

fn terminal(cols: u16, rows: u16, output: impl AsRef<[u8]>) -> Terminal {
    let mut terminal = Terminal::new(Size { cols, rows }, 10_000);
    terminal.feed(output.as_ref());
    terminal
}

/// The screen's rows joined by `|`, less blank rows at the end.
fn screen(terminal: &Terminal) -> String {
    terminal.screen_text().join("|").trim_end_matches('|').to_owned()
}

fn scrollback(terminal: &Terminal) -> String {
    plain_text(&terminal.lines(terminal.first_line()..terminal.screen_top()))
        .trim_end()
        .replace('\n', "|")
}

fn cursor(terminal: &Terminal) -> (u16, u16) {
    (terminal.cursor().col, terminal.cursor().row)
}

/// All that can be seen of a terminal from outside, for comparing two.
fn observe(terminal: &mut Terminal) -> impl PartialEq + std::fmt::Debug + use<> {
    terminal.end_synchronized_update();
    (
        (terminal.line_range(), terminal.lines(terminal.line_range()), terminal.epoch()),
        (terminal.cursor(), terminal.modes(), terminal.colors().clone()),
        (terminal.title().to_owned(), terminal.cwd().map(str::to_owned), terminal.progress()),
        (terminal.take_replies(), terminal.take_events()),
    )
}

/// The same cases in every run. `PROPTEST_CASES` asks for more.
fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
