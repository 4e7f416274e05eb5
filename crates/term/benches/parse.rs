//! The terminal core alone, beside `alacritty_terminal`: `cargo bench -p muster-term`.
//!
//! 200x50 with 10,000 lines of scrollback, 8 MiB of each kind of output in 4 KiB reads. The two
//! take turns, and each figure is the best of five runs.

use std::fmt::Write;
use std::hint::black_box;
use std::time::{Duration, Instant};

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term};
use alacritty_terminal::vte::ansi::Processor;
use muster_term::{FrameReader, Size, Terminal};

const SIZE: Size = Size { cols: 200, rows: 50 };
const INPUT_BYTES: usize = 8 << 20;
const READ_BYTES: usize = 4096;
const RUNS: usize = 5;

const WORDS: [&str; 7] = ["compiling", "request", "a", "handler", "0x7f3a", "src/main.rs:12", "ok"];
const WIDE_WORDS: [&str; 5] = ["日本語の文章", "테스트", "编译完成", "🚀", "ok"];

fn words(from: &'static [&str], line: usize) -> impl Iterator<Item = &'static str> {
    (0..6 + line % 11).map(move |word| from[(line * 31 + word * word) % from.len()])
}

fn plain(line: usize, out: &mut String) {
    out.extend(words(&WORDS, line).flat_map(|word| [word, " "]).chain(["\r\n"]));
}

fn colour_dense(line: usize, out: &mut String) {
    for (index, word) in words(&WORDS, line).enumerate() {
        _ = write!(out, "\x1b[38;2;{};{};90m{word}\x1b[0m ", line % 256, index * 15);
    }
    out.push_str("\r\n");
}

fn cjk(line: usize, out: &mut String) {
    out.extend(words(&WIDE_WORDS, line).flat_map(|word| [word, " "]).chain(["\r\n"]));
}

fn redraw(line: usize, out: &mut String) {
    _ = write!(out, "\x1b[{};1H\x1b[3{}m│\x1b[m ", line % 50 + 1, line % 8);
    out.extend(words(&WORDS, line).flat_map(|word| [word, " "]).chain(["\x1b[K"]));
}

fn generate(write_line: fn(usize, &mut String)) -> String {
    let (mut out, mut line) = (String::new(), 0);
    while out.len() < INPUT_BYTES {
        write_line(line, &mut out);
        line += 1;
    }
    out
}

fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    black_box(work());
    start.elapsed()
}

fn race(name: &str, input: &[u8]) {
    let (mut ours, mut theirs, mut scrollback) = (Duration::MAX, Duration::MAX, 0);
    for _ in 0..RUNS {
        let mut terminal = Terminal::new(SIZE, 10_000);
        ours = ours.min(time(|| input.chunks(READ_BYTES).for_each(|read| terminal.feed(read))));
        scrollback = terminal.scrollback_bytes();

        let mut oracle = Term::new(
            Config::default(),
            &TermSize::new(SIZE.cols.into(), SIZE.rows.into()),
            VoidListener,
        );
        let mut parser: Processor = Processor::new();
        theirs = theirs.min(time(|| {
            input.chunks(READ_BYTES).for_each(|read| parser.advance(&mut oracle, read))
        }));
    }
    let [ours, theirs] = [ours, theirs].map(|time| input.len() as f64 / 1e6 / time.as_secs_f64());
    println!(
        "{name:<13}{ours:>12.0}{theirs:>15.0}{:>7.1}{:>15.2}",
        ours / theirs,
        scrollback as f64 / 1e6
    );
}

fn operations() {
    let mut terminal = Terminal::new(SIZE, 100_000);
    terminal.feed(generate(plain).repeat(2).as_bytes());
    let best = |work: &mut dyn FnMut(u16)| {
        (0..RUNS as u16).map(|run| time(|| work(run))).min().unwrap_or_default()
    };
    println!("\nwith 100,000 lines of scrollback");
    println!("checkpoint    {:>10.1?}", best(&mut |_| _ = black_box(terminal.checkpoint())));
    println!(
        "whole frame   {:>10.1?}",
        best(&mut |_| _ = black_box(FrameReader::default().next_frame(&terminal)))
    );
    println!("screen text   {:>10.1?}", best(&mut |_| _ = black_box(terminal.screen_text())));
    println!(
        "resize        {:>10.1?}",
        best(&mut |run| terminal.resize(Size { cols: 60 + run, rows: 40 }))
    );
    let page = terminal.first_line() + 5000..terminal.first_line() + 5050;
    println!("page, resized {:>10.1?}", best(&mut |_| _ = black_box(terminal.lines(page.clone()))));
}

fn main() {
    println!(
        "{:<13}{:>12}{:>15}{:>7}{:>15}",
        "output", "muster MB/s", "alacritty MB/s", "ratio", "scrollback MB"
    );
    race("plain", generate(plain).as_bytes());
    race("colour-dense", generate(colour_dense).as_bytes());
    race("CJK", generate(cjk).as_bytes());
    race("redraw", generate(redraw).as_bytes());
    operations();
}
