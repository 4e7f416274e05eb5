//! The tables that list commands print on a terminal.

use serde_json::Value;

use crate::output::Table;

/// Longer cells are cut, so that a row stays on one line.
const MAX_CELL_CHARS: usize = 60;

/// A heading, and JSON pointers into an item, of which the first that leads to a value is shown.
type Column = (&'static str, &'static [&'static str]);

const STATUS: Column = ("STATUS", &["/agent_status"]);
const FOCUS: Column = ("FOCUS", &["/focused"]);

pub fn workspaces(result: &Value) -> String {
    let columns = [
        ("WORKSPACE", &["/workspace_id"][..]),
        ("LABEL", &["/label"]),
        STATUS,
        ("TABS", &["/tab_count"]),
        ("PANES", &["/pane_count"]),
        FOCUS,
    ];
    table(result, "workspaces", columns)
}

pub fn tabs(result: &Value) -> String {
    let columns = [
        ("TAB", &["/tab_id"][..]),
        ("LABEL", &["/label"]),
        STATUS,
        ("PANES", &["/pane_count"]),
        FOCUS,
    ];
    table(result, "tabs", columns)
}

pub fn panes(result: &Value) -> String {
    let columns = [
        ("PANE", &["/pane_id"][..]),
        ("TAB", &["/tab_id"]),
        ("LABEL", &["/label", "/title", "/terminal_title_stripped"]),
        ("AGENT", &["/agent"]),
        STATUS,
        FOCUS,
        ("DIRECTORY", &["/foreground_cwd", "/cwd"]),
    ];
    table(result, "panes", columns)
}

pub fn agents(result: &Value) -> String {
    let columns = [
        ("PANE", &["/pane_id"][..]),
        ("NAME", &["/name"]),
        ("AGENT", &["/display_agent", "/agent"]),
        STATUS,
        ("VERDICT", &["/work/verdict"]),
        ("ATTENTION", &["/attention/reason"]),
        ("TEXT", &["/attention/text", "/title"]),
    ];
    table(result, "agents", columns)
}

pub fn worktrees(result: &Value) -> String {
    let columns = [
        ("BRANCH", &["/branch"][..]),
        ("WORKSPACE", &["/open_workspace_id"]),
        ("PORT", &["/port"]),
        ("PATH", &["/path"]),
    ];
    table(result, "worktrees", columns)
}

pub fn actions(result: &Value) -> String {
    let columns =
        [("PLUGIN", &["/plugin_id"][..]), ("ACTION", &["/action_id"]), ("TITLE", &["/title"])];
    table(result, "actions", columns)
}

pub fn logs(result: &Value) -> String {
    let columns = [
        ("PLUGIN", &["/plugin_id"][..]),
        ("FOR", &["/action_id", "/event"]),
        ("STATUS", &["/status"]),
        ("EXIT", &["/exit_code"]),
        ("TEXT", &["/error", "/stderr", "/stdout"]),
    ];
    table(result, "logs", columns)
}

fn table<const N: usize>(result: &Value, items: &str, columns: [Column; N]) -> String {
    let Some(rows) = result[items].as_array().filter(|rows| !rows.is_empty()) else {
        return format!("no {items}");
    };
    let rows = rows.iter().map(|item| columns.map(|column| cell(item, column)));
    Table::new(columns.map(|(heading, _)| heading), rows).to_string()
}

fn cell(item: &Value, (heading, pointers): Column) -> String {
    let mut values = pointers.iter().filter_map(|pointer| item.pointer(pointer));
    match values.find(|value| *value != "") {
        None | Some(Value::Null | Value::Bool(false)) => "-".to_owned(),
        Some(Value::Bool(true)) => "*".to_owned(),
        Some(Value::String(text)) => match text.char_indices().nth(MAX_CELL_CHARS) {
            // A path is of no use in part.
            Some((end, _)) if !matches!(heading, "PATH" | "DIRECTORY") => {
                format!("{}…", &text[..end])
            }
            _ => text.clone(),
        },
        Some(other) => other.to_string(),
    }
}
