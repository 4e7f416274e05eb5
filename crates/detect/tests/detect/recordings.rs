//! Replays asciicasts of the real agents, whose markers give the true state (model-labelled).
//!
//! `MUSTER_RECORDINGS` names a further folder of them to score.

use std::fs;
use std::io::read_to_string;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use muster_detect::{Catalog, Tracker};
use muster_term::{Event, Size, Terminal};
use serde_json::Value;

/// How long after its marker a state must have settled.
const GRACE: Duration = Duration::from_millis(400);

struct Marker {
    at: f64,
    truth: String,
    state: &'static str,
    /// All else that the tracker tells.
    details: String,
}

fn casts(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut found: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { casts(&path) } else { vec![path] }).collect();
    found.retain(|path| path.extension().is_some_and(|it| it == "cast" || it == "gz"));
    found.sort();
    found
}

/// `stand_in` is an agent whose manifest is used in place of the recorded one's.
fn replay(catalog: &Catalog, cast: &Path, stand_in: Option<&str>) -> Vec<Marker> {
    let file = fs::File::open(cast).unwrap();
    let text = match cast.extension().unwrap() == "gz" {
        true => read_to_string(flate2::read::GzDecoder::new(file)).unwrap(),
        false => read_to_string(file).unwrap(),
    };
    let mut lines = text.lines();
    let header: Value = serde_json::from_str(lines.next().unwrap()).unwrap();
    let side = |name: &str| header[name].as_u64().unwrap() as u16;
    let mut terminal = Terminal::new(Size { cols: side("width"), rows: side("height") }, 0);
    let mut start = Instant::now();
    let mut tracker =
        Tracker::new(catalog.get(stand_in.or(header["agent"].as_str()).unwrap()), start);
    let mut markers = Vec::new();
    for line in lines {
        let (at, kind, data): (f64, char, String) = serde_json::from_str(line).unwrap();
        start += if kind == 'm' { GRACE } else { Duration::ZERO };
        let now = start + Duration::from_secs_f64(at);
        while let Some(due) = tracker.deadline().filter(|&due| due <= now) {
            tracker.observe(&terminal, due);
        }
        if kind == 'm' {
            let details = describe(&tracker, &terminal);
            markers.push(Marker { at, truth: data, state: tracker.state().word(), details });
        } else if kind == 'o' {
            terminal.feed(data.as_bytes());
            for event in terminal.take_events() {
                if let (Event::AgentReport(report), None) = (event, stand_in) {
                    tracker.report(&report);
                }
            }
            tracker.observe(&terminal, now);
        }
    }
    markers
}

fn describe(tracker: &Tracker, terminal: &Terminal) -> String {
    let mut words = vec![format!("turn {}", tracker.turns_begun())];
    words.extend(
        tracker.attention().map(|attention| format!("{:?} {:?}", attention.reason, attention.text)),
    );
    words.extend(
        tracker.dialog().map(|dialog| format!("{:?} at {:?}", dialog.options, dialog.selected)),
    );
    words.push(tracker.draft(terminal).map_or("no box".to_owned(), |draft| format!("{draft:?}")));
    words.join(" | ")
}

fn own_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings")
}

fn all_casts() -> Vec<PathBuf> {
    let more = std::env::var_os("MUSTER_RECORDINGS").map(PathBuf::from);
    [own_folder()].into_iter().chain(more).flat_map(|folder| casts(&folder)).collect()
}

#[test]
fn the_shared_rules_alone_catch_four_dialogs_in_five_and_seldom_cry_wolf() {
    let mut catalog = Catalog::bundled();
    catalog.set_files([("stranger.toml".into(), Ok("id = 'stranger'".to_owned()))]);
    let (mut dialogs, mut caught, mut others, mut false_alarms) = (0, 0, 0, 0);
    for cast in all_casts() {
        for Marker { at, truth, state, .. } in replay(&catalog, &cast, Some("stranger")) {
            let (all, blocked) = if truth == "blocked" {
                (&mut dialogs, &mut caught)
            } else {
                (&mut others, &mut false_alarms)
            };
            *all += 1;
            *blocked += u32::from(state == "blocked");
            if (truth == "blocked") != (state == "blocked") {
                println!("{} at {at:.2}: {truth}, read as {state}", cast.display());
            }
        }
    }
    println!(
        "{caught} of {dialogs} dialogs caught; {false_alarms} of {others} other moments read as blocked"
    );
    assert!(caught * 5 >= dialogs * 4 && false_alarms * 10 <= others);
}

#[test]
fn every_marker_is_read_as_its_true_state() {
    let catalog = Catalog::bundled();
    let (mut total, mut misses) = (0, Vec::new());
    for cast in all_casts() {
        println!("{}", cast.display());
        for Marker { at, truth, state, details } in replay(&catalog, &cast, None) {
            println!("  {state}: {details}");
            total += 1;
            if state != truth {
                misses.push(format!("{} at {at:.2}: {truth}, read as {state}", cast.display()));
            }
        }
    }
    assert!(
        total > 0 && misses.is_empty(),
        "{} of {total} wrong:\n{}",
        misses.len(),
        misses.join("\n")
    );
}
