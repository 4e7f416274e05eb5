//! Kills at random moments, under panes that print numbered lines. `just chaos` runs the long one.

use std::time::{Duration, UNIX_EPOCH};

use muster_os::process::{self, Process, Signal};
use muster_testkit::{Sandbox, wait_for};
use serde_json::json;

use super::*;

/// Prints bursts until the file `stop` exists. Its argument pads each line with sequences that
/// show nothing, so that journals fill and reads end inside a sequence.
const PRINTER: &str = r#"
$| = 1;
until (-e "stop") {
    print "\e[1m\e[m" x $ARGV[0], "\e[3", $n % 8, "m", ++$n, " \xe6\x97\xa5\e[m\n" for 0 .. rand 8;
    select undef, undef, undef, rand 0.06;
}
print "end $n\n";
sleep;"#;

/// SplitMix64.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) % bound
    }

    /// The pause is the random moment, not a wait for anything.
    pub fn pause(&mut self, most_ms: u64) {
        std::thread::sleep(Duration::from_micros(self.below(most_ms * 1000)));
    }
}

/// Finds the server without asking it, so also one that is still recovering.
fn server_other_than(sandbox: &Sandbox, old: u32) -> u32 {
    wait_for("a new server's process", || {
        let mut all = sandbox.processes().into_iter().filter_map(Process::inspect);
        let is_server = |found: &Process| {
            found.argv.ends_with(&["--kept".to_owned()]) && found.group == found.pid
        };
        all.find(|found| found.pid != old && is_server(found)).map(|found| found.pid)
    })
}

/// Waits for a printer's end, checks that no number is missing or repeated, and counts them.
fn lines_in_order(sandbox: &Sandbox, pane: &str) -> usize {
    let shown = sandbox.wait_for_text(pane, "end ");
    let (lines, last) = shown.trim_end().rsplit_once("\nend ").unwrap();
    for (line, number) in lines.lines().zip(1..) {
        assert_eq!(line, format!("{number} 日"), "in {pane}");
    }
    assert_eq!(lines.lines().count().to_string(), last, "in {pane}");
    lines.lines().count()
}

fn chaos(seed: u64, kills: usize, pane_count: usize, most_pause_ms: u64) {
    println!("seed {seed}");
    let mut dice = Dice(seed);
    let sandbox = server_with("[terminal]\nscrollback_lines = 100000\n");
    let start = |index: usize| {
        let padding = if index.is_multiple_of(10) { "1000" } else { "2" };
        let made =
            sandbox.api("workspace.create", json!({"command": ["perl", "-e", PRINTER, padding]}));
        let pane = text(&made["root_pane"]["pane_id"]);
        sandbox.wait_for_text(&pane, "1 日");
        (pane_pid(&sandbox, &pane), pane)
    };
    let printers: Vec<_> = (0..pane_count).map(start).collect();

    let (mut keepers, mut recovering) = (0, 0);
    for _ in 0..kills {
        if dice.below(5) == 0 {
            kill_keeper(&sandbox);
            keepers += 1;
        }
        let server = pid(&status(&sandbox)["pid"]);
        dice.pause(most_pause_ms);
        process::signal(server, Signal::KILL).unwrap();
        let next = server_other_than(&sandbox, server);
        if dice.below(4) == 0 {
            dice.pause(20);
            process::signal(next, Signal::KILL).unwrap();
            server_other_than(&sandbox, next);
            recovering += 1;
        }
    }

    sandbox.write("stop", "");
    let mut total = 0;
    for (process, pane) in &printers {
        assert_eq!(pane_pid(&sandbox, pane), *process);
        total += lines_in_order(&sandbox, pane);
    }
    assert_eq!(notices(&sandbox), "null");
    println!(
        "{kills} kills of the server, {recovering} more as it started and {keepers} of the keeper: \
         {pane_count} processes alive, {total} lines in order"
    );
}

#[test]
fn a_few_seeded_kills_lose_no_line() {
    chaos(1, 8, 4, 80);
}

#[test]
fn kills_in_a_flood_that_fills_the_journal_lose_no_line() {
    // A hundred lines are 5 MB, so each kill follows a checkpoint taken in the flood.
    const FLOOD: &str = r#"
        $| = 1;
        print "\e[1m\e[m" x 7000, ++$n, " \xe6\x97\xa5\n" until -e "stop";
        print "end $n\n";
        sleep;"#;
    let sandbox = server_with("[terminal]\nscrollback_lines = 100000\n");
    let made = sandbox.api("workspace.create", json!({"command": ["perl", "-e", FLOOD]}));
    let pane = text(&made["root_pane"]["pane_id"]);
    for line in [100, 300] {
        sandbox.wait_for_text(&pane, &format!("\n{line} 日"));
        crash(&sandbox, Signal::KILL);
    }
    sandbox.write("stop", "");
    assert!(lines_in_order(&sandbox, &pane) >= 300);
    assert_eq!(notices(&sandbox), "null");
}

#[test]
#[ignore = "takes minutes"]
fn a_hundred_kills_under_fifty_panes_lose_no_line() {
    let seed = std::env::var("SEED").ok().map(|seed| seed.parse().unwrap());
    chaos(seed.unwrap_or_else(|| UNIX_EPOCH.elapsed().unwrap().as_secs()), 100, 50, 600);
}
