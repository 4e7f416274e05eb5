//! Text, style and cursor beside `alacritty_terminal`, on what both implement.

use std::path::{Path, PathBuf};

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line as Row};
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term, TermMode};
use alacritty_terminal::vte::ansi::{self, Processor};
use muster_term::{Attributes, Color, Line, Pen, Size, Terminal, Underline};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

struct Pair {
    ours: Terminal,
    oracle: Term<VoidListener>,
    parser: Processor,
}

impl Pair {
    fn new(size: Size) -> Pair {
        let oracle = Term::new(
            Config::default(),
            &TermSize::new(size.cols.into(), size.rows.into()),
            VoidListener,
        );
        Pair { ours: Terminal::new(size, 10_000), oracle, parser: Processor::new() }
    }

    fn feed(&mut self, output: &str) {
        self.ours.feed(output.as_bytes());
        self.parser.advance(&mut self.oracle, output.as_bytes());
    }

    fn oracle_row(&self, row: i32) -> Line {
        let mut line = Line::default();
        let cells =
            (0..self.oracle.columns()).map(|col| &self.oracle.grid()[Row(row)][Column(col)]);
        for cell in cells.filter(|cell| !cell.flags.contains(Flags::WIDE_CHAR_SPACER)) {
            let first = if cell.c == '\t' { ' ' } else { cell.c };
            let text: String = [first].iter().chain(cell.zerowidth().unwrap_or_default()).collect();
            let attributes = [
                (Flags::BOLD, Attributes::BOLD),
                (Flags::DIM, Attributes::DIM),
                (Flags::ITALIC, Attributes::ITALIC),
                (Flags::INVERSE, Attributes::REVERSE),
                (Flags::HIDDEN, Attributes::HIDDEN),
                (Flags::STRIKEOUT, Attributes::STRIKE),
            ];
            let underlines = [
                (Flags::UNDERLINE, Underline::Single),
                (Flags::DOUBLE_UNDERLINE, Underline::Double),
                (Flags::UNDERCURL, Underline::Curly),
            ];
            let pen = Pen {
                fg: color(cell.fg),
                bg: color(cell.bg),
                attributes: attributes
                    .iter()
                    .filter(|pair| cell.flags.contains(pair.0))
                    .map(|pair| pair.1)
                    .collect(),
                underline: underlines
                    .iter()
                    .find(|pair| cell.flags.contains(pair.0))
                    .map_or(Underline::None, |pair| pair.1),
                underline_color: cell.underline_color().map_or(Color::Default, color),
            };
            line.push(&text, pen, cell.hyperlink().as_ref().map(|link| link.uri()));
        }
        line
    }

    fn assert_same(&self, rows: std::ops::Range<i32>, context: &str) {
        let ansi = |line: &Line| {
            let mut out = String::new();
            line.write_ansi(&mut out);
            out.trim_end_matches(' ').to_owned()
        };
        for row in rows {
            let ours = self.ours.line(muster_term::LineNumber(
                self.ours.screen_top().0.strict_add_signed(row.into()),
            ));
            assert_eq!(
                ansi(&ours.unwrap()),
                ansi(&self.oracle_row(row)),
                "row {row} after {context:?}"
            );
        }
        let (cursor, expected) = (self.ours.cursor(), self.oracle.grid().cursor.point);
        assert_eq!(
            (cursor.col.into(), cursor.row.into(), cursor.visible),
            (
                expected.column.0,
                expected.line.0,
                self.oracle.mode().contains(TermMode::SHOW_CURSOR)
            ),
            "cursor after {context:?}"
        );
    }
}

fn color(color: ansi::Color) -> Color {
    match color {
        ansi::Color::Named(name) => {
            u8::try_from(name as usize).map_or(Color::Default, Color::Indexed)
        }
        ansi::Color::Indexed(index) => Color::Indexed(index),
        ansi::Color::Spec(rgb) => Color::Rgb(rgb.r, rgb.g, rgb.b),
    }
}

/// Where the oracle departs from xterm, the cases avoid it, and `screen` has them by hand:
/// editing with a wrap pending, moving out of a scroll region, and deleting past the row's end.
fn shared_output() -> impl Strategy<Value = String> {
    let fixed = select(vec![
        "a",
        "two words",
        "a line that is longer than the row",
        "é─",
        "\r\n",
        "\r\n",
        "\r",
        "\r\n\n",
        "\r\t",
        "\r\x1bM",
        "\r\x1bD",
        "\x1bE",
        "\x1b[m",
        "\x1b[1;3m",
        "\x1b[22;7m",
        "\x1b[31;42m",
        "\x1b[95;49m",
        "\x1b[38;5;200m",
        "\x1b[48;2;1;2;3m",
        "\x1b[4m",
        "\x1b[4:3m",
        "\x1b[58;5;9m",
        "\x1b[24m",
        "\x1b[?25l",
        "\x1b[?25h",
        "\x1b(0lqk\x1b(B",
        "\x1b[2;5r\x1b[5H\n\n\x1b[r",
        "\x1b[2;5r\x1b[2H\x1bM\x1b[r",
        "\x1b[1;4r\x1b[4Hx\r\n\x1b[r",
        "\x1b7\x1b[3;3Hs\x1b8",
        "\x1b[3G\x1b[4hin\x1b[4l",
        "\x1b[3Gr\x1b[3b",
        "\x1b[?7l\rtext that runs off the edge\r\x1b[?7h",
    ]);
    let movement = (1..8u8, select(b"ABCDEFGd".to_vec()))
        .prop_map(|(n, action)| format!("\x1b[{n}{}", char::from(action)));
    let edit = (
        3..7u8,
        1..9u8,
        select(vec!["2@", "3P", "4X", "K", "1K", "2K", "J", "1J", "L", "2M", "2S", "T"]),
    )
        .prop_map(|(row, col, edit)| format!("\x1b[{row};{col}H\x1b[{edit}"));
    vec(prop_oneof![5 => fixed.prop_map(String::from), 1 => movement, 2 => edit], 1..50)
        .prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn generated_output_matches(output in shared_output()) {
        let mut pair = Pair::new(Size { cols: 12, rows: 6 });
        pair.feed(&output);
        let history = pair.oracle.history_size() as i32;
        prop_assert_eq!(pair.ours.screen_top().0, history as u64);
        pair.assert_same(-history..6, &output);
    }
}

/// `MUSTER_TEST_RECORDINGS` names another folder of asciicasts to compare on.
#[test]
fn recordings_of_real_agents_match() {
    let bundled = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings");
    let folder = std::env::var_os("MUSTER_TEST_RECORDINGS").map_or(bundled, PathBuf::from);
    let mut compared = 0;
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let cast = std::fs::read_to_string(&path).unwrap();
        let mut records =
            cast.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        let header = records.next().unwrap();
        let [cols, rows] = ["width", "height"].map(|key| header[key].as_u64().unwrap() as u16);
        let mut pair = Pair::new(Size { cols, rows });
        for record in records {
            match record[1].as_str() {
                Some("o") => pair.feed(record[2].as_str().unwrap()),
                Some("m") if !pair.ours.synchronizing() => {
                    pair.assert_same(
                        0..rows.into(),
                        &format!("{} at {}", path.display(), record[0]),
                    );
                    compared += 1;
                }
                _ => {}
            }
        }
    }
    assert!(compared >= 8, "only {compared} screens were compared");
}
