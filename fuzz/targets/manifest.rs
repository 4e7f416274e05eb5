//! A user's manifest and then, after a NUL, a screen: the file is refused with a reason, or works.

#![no_main]

use std::time::{Duration, Instant};

use muster_detect::{Catalog, PlainText, Tracker};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Without a screen of its own, a manifest is tried on its own text, which its rules match.
    let (file, screen) = text.split_once('\0').unwrap_or((text, text));
    let id = file.split("id = \"").nth(1).and_then(|rest| rest.split('"').next());
    let id = id.unwrap_or("claude");
    let mut catalog = Catalog::bundled();
    catalog.set_files([(format!("{id}.toml").into(), Ok(file.to_owned()))]);
    if let Some(problem) = catalog.problems().first() {
        return assert!(!problem.reason.is_empty());
    }

    let start = Instant::now();
    let Some(manifest) = catalog.get(id) else { return };
    let mut tracker = Tracker::new(Some(manifest.clone()), start);
    let last_lines = screen.match_indices('\n').map(|(at, _)| &screen[at..]).nth_back(8);
    for (seconds, shown) in (0..).zip([screen, last_lines.unwrap_or_default(), screen]) {
        let now = start + Duration::from_secs(seconds);
        tracker.observe(&PlainText(shown), now);
        tracker.explain(&manifest, &PlainText(shown), now);
        tracker.draft(&PlainText(shown));
    }
    tracker.last_reply(screen);
});
