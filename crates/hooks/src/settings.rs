//! Edits the `hooks` of an agent's JSON settings, keeping their layout, comments and all else.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use crate::install::SIGNATURE;

/// One element of the array `hooks.EVENT`.
pub(crate) struct Entry {
    pub event: &'static str,
    pub group: Value,
}

/// Comments and trailing commas are kept for the agents that allow them. All else is a mistake.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The settings with exactly these hooks of muster's. One that is already right stays where it
/// is, and new ones go last, because Codex trusts a hook by its position.
pub(crate) fn with_entries(text: &str, entries: &[Entry]) -> Result<String, String> {
    let root = CstRootNode::parse(text, &SYNTAX).map_err(|error| error.to_string())?;
    let mut missing: Vec<&Entry> = entries.iter().collect();
    if let Some(settings) = root.object_value() {
        remove_others(&settings, &mut missing);
    }
    for Entry { event, group } in missing {
        let settings = root.object_value_or_create().ok_or("it holds no JSON object")?;
        let hooks = settings.object_value_or_create("hooks").ok_or("`hooks` is no object")?;
        let groups = hooks.array_value_or_create(event);
        groups.ok_or_else(|| format!("`hooks.{event}` is no array"))?.append(input(group));
    }
    Ok(root.to_string())
}

/// Removes muster's hooks but for the `missing` ones, which it ticks off, and what that empties.
fn remove_others(settings: &CstObject, missing: &mut Vec<&Entry>) {
    let Some(hooks) = settings.object_value("hooks") else { return };
    let mut emptied = false;
    for property in hooks.properties() {
        let Some(groups) = property.array_value() else { continue };
        let (event, before) = (property.decoded_name(), groups.elements().len());
        for group in groups.elements() {
            let found = group.to_serde_value();
            let is_it = |entry: &&Entry| {
                event.as_deref() == Some(entry.event) && found.as_ref() == Some(&entry.group)
            };
            match missing.iter().position(is_it) {
                Some(at) => drop(missing.remove(at)),
                None => remove_ours(group),
            }
        }
        if before > 0 && groups.elements().is_empty() {
            property.remove();
            emptied = true;
        }
    }
    if emptied
        && hooks.properties().is_empty()
        && let Some(property) = settings.get("hooks")
    {
        property.remove();
    }
}

/// The user may have added commands of their own to muster's group.
fn remove_ours(group: CstNode) {
    let Some(commands) = group.as_object().and_then(|it| it.array_value("hooks")) else { return };
    let (ours, theirs): (Vec<_>, Vec<_>) = commands.elements().into_iter().partition(|hook| {
        let hook = hook.to_serde_value().unwrap_or_default();
        hook["command"].as_str().is_some_and(|command| command.contains(SIGNATURE))
    });
    if theirs.is_empty() && !ours.is_empty() {
        group.remove();
    } else {
        ours.into_iter().for_each(CstNode::remove);
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
