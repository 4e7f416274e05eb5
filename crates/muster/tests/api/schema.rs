//! The API's schema, and its promise to programs that were written against an earlier one.

use muster_protocol::api::operations;
use serde_json::{Value, json};

use super::{sandbox, text};

const RELEASED: &str = include_str!("fixtures/schema-1.json");

/// Compares one part of a released schema with today's.
struct Comparison<'a> {
    schemas: [&'a Value; 2],
    /// Callers write this part, so it may accept more. Otherwise it may only promise more.
    is_written: bool,
    /// The definitions being compared, at which a recursive type ends.
    open: Vec<&'a str>,
}

fn list(value: &Value) -> Vec<&Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().collect(),
        one => vec![one],
    }
}

fn covers(all: &Value, some: &Value) -> bool {
    list(some).iter().all(|item| list(all).contains(item))
}

fn alternatives(schema: &Value) -> Vec<&Value> {
    [list(&schema["oneOf"]), list(&schema["anyOf"])].concat()
}

impl<'a> Comparison<'a> {
    fn follow(&self, side: usize, schema: &'a Value) -> &'a Value {
        let target = schema["$ref"].as_str().and_then(|to| self.schemas[side].pointer(&to[1..]));
        target.unwrap_or(schema)
    }

    fn holds(&mut self, old: &'a Value, new: &'a Value) -> Result<(), String> {
        let name = old["$ref"].as_str().unwrap_or_default();
        if !name.is_empty() && self.open.contains(&name) {
            return Ok(());
        }
        // That release left the ledger's parameters out of its schema, though it required them.
        if name.ends_with("/LedgerCall") {
            let today = &self.follow(1, new)["properties"];
            return if today["cwd"].is_object() { Ok(()) } else { Err("cwd is gone".to_owned()) };
        }
        self.open.push(name);
        let held = self.parts_hold(self.follow(0, old), self.follow(1, new));
        self.open.pop();
        held
    }

    fn parts_hold(&mut self, old: &'a Value, new: &'a Value) -> Result<(), String> {
        let (wider, narrower) = if self.is_written { (new, old) } else { (old, new) };
        let rules = [
            ("const", old["const"] == new["const"]),
            ("enum", covers(&new["enum"], &old["enum"])),
            ("type", wider["type"].is_null() || covers(&wider["type"], &narrower["type"])),
            ("required", covers(&narrower["required"], &wider["required"])),
        ];
        if let Some((key, _)) = rules.iter().find(|(_, holds)| !holds) {
            return Err(format!("{key} was {}, and is {}", old[key], new[key]));
        }
        for (name, field) in old["properties"].as_object().into_iter().flatten() {
            let today = new["properties"].get(name).ok_or_else(|| format!("{name} is gone"))?;
            self.holds(field, today).map_err(|why| format!("{name}: {why}"))?;
        }
        for key in ["items", "additionalProperties"].into_iter().filter(|key| old[key].is_object())
        {
            self.holds(&old[key], &new[key])?;
        }
        for form in alternatives(old) {
            if !alternatives(new).into_iter().any(|today| self.holds(form, today).is_ok()) {
                return Err(format!("nothing stands in for {form}"));
            }
        }
        Ok(())
    }
}

fn keeps_promise(released: &Value, today: &Value) -> Result<(), String> {
    list(&released["anyOf"]).into_iter().try_for_each(|message| {
        let is_written = message["$ref"] == "#/$defs/Request";
        Comparison { schemas: [released, today], is_written, open: Vec::new() }
            .holds(message, message)
    })
}

#[test]
fn the_schema_names_every_method_and_needs_no_server() {
    let schema = sandbox().json(&["api", "schema"]);
    let requests = schema["$defs"]["Request"]["oneOf"].as_array().unwrap();
    let names: Vec<_> =
        requests.iter().map(|it| text(&it["properties"]["method"]["const"])).collect();
    assert_eq!(names, Vec::from_iter(operations().map(|it| it.name)));
    assert_eq!(schema["$defs"]["PaneTarget"]["required"], json!(["pane_id"]));
}

#[test]
fn todays_schema_keeps_the_promise_of_the_released_one() {
    let released = serde_json::from_str(RELEASED).unwrap();
    assert_eq!(keeps_promise(&released, &sandbox().json(&["api", "schema"])), Ok(()));
}

#[test]
fn the_comparison_tells_a_break_from_an_addition() {
    let released: Value = serde_json::from_str(RELEASED).unwrap();
    for (part, value, is_kept) in [
        ("Request/oneOf/0/properties/method/const", json!("renamed"), false),
        ("PaneTarget/required", json!(["pane_id", "more"]), false),
        ("PaneTarget/required", json!([]), true),
        ("PaneTarget/properties/pane_id/type", json!(["string", "null"]), true),
        ("PaneInfo/properties/pane_id/type", json!(["string", "null"]), false),
        ("PaneInfo/required", json!([]), false),
        ("PaneInfo/properties", json!({}), false),
        ("Status/oneOf/0/enum", json!(["idle"]), false),
    ] {
        let mut changed = released.clone();
        *changed["$defs"].pointer_mut(&format!("/{part}")).unwrap() = value;
        assert_eq!(keeps_promise(&released, &changed).is_ok(), is_kept, "{part}");
    }
}
