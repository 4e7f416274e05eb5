//! Rust lets a crate's modules name each other freely, so this keeps the server's calls one way.

use std::path::{Path, PathBuf};

use regex::Regex;

/// Each with its field in `Server`. A feature may use those before it, and reaches those after it
/// only through `moments.rs`.
const FEATURES: [(&str, &str); 17] = [
    ("agents", "agents"),
    ("overlays", "overlays"),
    ("survival", "survival"),
    ("plugins", "plugins"),
    ("metadata", "metadata"),
    ("commands", ""),
    ("inbox", ""),
    ("timeline", "timeline"),
    ("work", "work"),
    ("usage", "usage"),
    ("vitals", "vitals"),
    ("worktrees", ""),
    ("assignments", "assignments"),
    ("landing", "landings"),
    ("notify", "notifier"),
    ("hooks", ""),
    ("workflows", ""),
];
/// They put the server together.
const JOINERS: [&str; 4] = ["lib", "moments", "runtime", "server"];

/// Each source file, with the module of the crate's root that it belongs to.
fn sources() -> Vec<(String, PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = ignore::Walk::new(&root).flatten().map(|entry| entry.into_path());
    let source = |path: PathBuf| {
        let top = Path::new(path.strip_prefix(&root).ok()?.iter().next()?);
        let module = top.file_stem()?.to_str()?.to_owned();
        let text = std::fs::read_to_string(&path).ok()?;
        (!JOINERS.contains(&module.as_str())).then_some((module, path, text))
    };
    let all = Vec::from_iter(files.filter_map(source));
    assert!(FEATURES.iter().all(|(name, _)| all.iter().any(|it| it.0 == *name)));
    all
}

#[test]
fn no_feature_uses_a_later_one() {
    for (module, path, text) in sources() {
        // The core asks `agents` who is calling, and what they may do.
        let own = FEATURES.iter().position(|it| it.0 == module).unwrap_or(0);
        for (later, _) in &FEATURES[own + 1..] {
            let named = Regex::new(&format!(r"crate::(\{{[^;]*?\b)?{later}\b")).unwrap();
            assert!(!named.is_match(&text), "{} uses {later}", path.display());
        }
    }
}

#[test]
fn only_its_feature_touches_a_field() {
    for (module, path, text) in sources() {
        for (_, field) in FEATURES.iter().filter(|it| it.0 != module && !it.1.is_empty()) {
            let touched = Regex::new(&format!(r"\bserver\s*\.{field}\b")).unwrap();
            assert!(!touched.is_match(&text), "{} touches server.{field}", path.display());
        }
    }
}
