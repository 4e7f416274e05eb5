//! The runners' settings inside `package.json`, `Cargo.toml` and `pyproject.toml`.
//!
//! The rest of such a file, its dependencies above all, belongs to the new code.

use serde_json::{Map, Value};

use super::roles::file_name;

/// JSON pointers.
fn settings_of(path: &str) -> Option<&'static str> {
    match file_name(path) {
        "package.json" => Some(
            "/scripts /config /jest /vitest /mocha /ava /tap /nyc /c8 /xo /eslintConfig /babel \
             /workspaces",
        ),
        "Cargo.toml" => Some(
            "/test /lib/test /lib/doctest /lib/harness /package/autotests /profile/dev \
             /profile/test /lints /workspace/lints /workspace/default-members /workspace/exclude",
        ),
        "pyproject.toml" => Some(
            "/tool/pytest /tool/tox /tool/coverage /tool/mypy /tool/ruff /tool/pyright /tool/poe \
             /tool/taskipy /tool/hatch/envs /tool/pdm/scripts /project/entry-points/pytest11",
        ),
        _ => None,
    }
}

fn parse(path: &str, text: &str) -> Option<Value> {
    let text = text.trim_start_matches('\u{feff}');
    if path.ends_with(".json") {
        serde_json::from_str(text).ok()
    } else {
        toml::from_str(text).ok()
    }
}

/// The strings among a manifest's settings, one to a line.
pub(super) fn settings_text(path: &str, text: &str) -> Option<String> {
    let (pointers, manifest) = (settings_of(path)?, parse(path, text)?);
    let mut pending: Vec<_> =
        pointers.split_whitespace().filter_map(|it| manifest.pointer(it)).collect();
    let mut lines = String::new();
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => lines.extend([text, "\n"]),
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => pending.extend(fields.values()),
            _ => {}
        }
    }
    Some(lines)
}

/// The `new` manifest with the settings of the `old`; `None` if it has them already.
/// `exists` tells whether a path, from the manifest's folder, is still there.
pub(super) fn with_earlier_settings(
    path: &str,
    (old, new): (Option<&str>, &str),
    exists: impl Fn(&str) -> bool,
) -> Option<String> {
    let earlier = old.map_or(Some(Value::Null), |old| parse(path, old));
    let Some((earlier, now)) = earlier.zip(parse(path, new)) else { return old.map(str::to_owned) };
    let mut mixed = now.clone();
    for pointer in settings_of(path)?.split_whitespace() {
        set(&mut mixed, pointer, earlier.pointer(pointer).cloned());
    }
    // A new script runs only if an old one calls it, or npm does before or after one.
    for (name, script) in now["scripts"].as_object().into_iter().flatten() {
        let hooked = name.strip_prefix("pre").or(name.strip_prefix("post"));
        let is_hook = hooked.is_some_and(|it| earlier["scripts"].get(it).is_some());
        if earlier["scripts"].get(name).is_none() && !is_hook && !name.contains('/') {
            set(&mut mixed, &format!("/scripts/{name}"), Some(script.clone()));
        }
    }
    // Lists that may grow, but which drop tests when they shrink.
    let is_feature = |name: &str| now["features"].get(name).is_some();
    put_back(&mut mixed, &earlier, "/features/default", is_feature);
    put_back(&mut mixed, &earlier, "/workspace/members", |it| exists(it.trim_end_matches('*')));
    for (at, binary) in now["bin"].as_array().into_iter().flatten().enumerate() {
        let mut known = earlier["bin"].as_array().into_iter().flatten();
        let before = known.find(|it| it["name"] == binary["name"]);
        for key in ["test", "harness"] {
            set(
                &mut mixed,
                &format!("/bin/{at}/{key}"),
                before.and_then(|it| it.get(key)).cloned(),
            );
        }
    }
    match () {
        () if mixed == now => None,
        () if path.ends_with(".json") => serde_json::to_string_pretty(&mixed).ok(),
        () => toml::to_string(&mixed).ok().or(old.map(str::to_owned)),
    }
}

fn set(root: &mut Value, pointer: &str, value: Option<Value>) {
    let Some((parent, key)) = pointer.rsplit_once('/') else { return };
    if value.is_some() && root.pointer(parent).is_none() {
        set(root, parent, Some(Map::new().into()));
    }
    if let Some(fields) = root.pointer_mut(parent).and_then(Value::as_object_mut) {
        match value {
            Some(value) => fields.insert(key.to_owned(), value),
            None => fields.shift_remove(key),
        };
    }
}

fn put_back(mixed: &mut Value, earlier: &Value, pointer: &str, is_valid: impl Fn(&str) -> bool) {
    let list = |root: &Value| root.pointer(pointer).and_then(Value::as_array).cloned();
    let (now, mut dropped) = (list(mixed).unwrap_or_default(), list(earlier).unwrap_or_default());
    dropped.retain(|item| !now.contains(item) && item.as_str().is_some_and(&is_valid));
    if !dropped.is_empty() {
        set(mixed, pointer, Some([now, dropped].concat().into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mixed(path: &str, old: &str, new: &str) -> Option<Value> {
        parse(path, &with_earlier_settings(path, (Some(old), new), |_| true)?)
    }

    #[test]
    fn dependencies_and_unrelated_scripts_are_no_settings() {
        let old = r#"{"scripts": {"test": "jest"}}"#;
        let new = r#"{"scripts": {"dev": "a", "test": "jest"}, "dependencies": {"b": "1"}}"#;
        assert_eq!(mixed("package.json", old, new), None);
        let (old, new) = ("workspace.members = ['a']", "workspace.members = ['a', 'b']");
        assert_eq!(mixed("Cargo.toml", old, new), None);
    }

    #[test]
    fn settings_go_back_and_the_rest_stays() {
        let new = "lib = { doctest = false }\nworkspace.members = []\ndependencies.b = '1'";
        let wanted = "lib = {}\nworkspace.members = ['a']\ndependencies.b = '1'";
        assert_eq!(mixed("Cargo.toml", "workspace.members = ['a']", new), parse("a", wanted));
        let old = r#"{"scripts": {"test": "jest"}}"#;
        let new = r#"{"scripts": {"pretest": "rm *.test.js", "test": "jest"}, "jest": {}}"#;
        assert_eq!(mixed("package.json", old, new), parse("a.json", old));
    }
}
