//! The workflows that come with muster.

use crate::Source;

const PREFIX: &str = "bundled:";

/// Those that `workflow run` offers by name.
const OFFERED: [(&str, &str); 3] = [
    ("council", include_str!("../workflows/council.js")),
    ("implement", include_str!("../workflows/implement.js")),
    ("review", include_str!("../workflows/review.js")),
];

pub fn offered() -> impl Iterator<Item = Source> {
    OFFERED.iter().map(|(name, text)| Source::new(format!("{PREFIX}{name}"), text))
}

/// The script behind `harness build`, which needs that command's services.
pub fn harness() -> Source {
    Source::new(format!("{PREFIX}harness"), include_str!("../workflows/harness.js"))
}

pub fn at(origin: &str) -> Option<Source> {
    offered().chain([harness()]).find(|source| source.origin == origin)
}
