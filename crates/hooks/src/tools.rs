//! Reads agents' tool calls: which files an edit would change, and what a to-do list holds.

use std::path::{Path, PathBuf};

use muster_os::{env, file};
use muster_protocol::api::{HookTodo, HookTodoStatus};
use serde_json::Value;

const MAX_TODOS: usize = 200;
const MAX_TODO_CHARS: usize = 500;

/// In lower case and without underscores, in which the agents differ.
const EDIT_TOOLS: [&str; 9] = [
    "write",
    "writefile",
    "create",
    "edit",
    "multiedit",
    "notebookedit",
    "replace",
    "strreplace",
    "strreplaceeditor",
];
const PATH_FIELDS: [&str; 4] = ["file_path", "filePath", "path", "notebook_path"];
const PATCH_FIELDS: [&str; 4] = ["command", "patchText", "patch", "input"];
const PATCH_HEADERS: [&str; 4] =
    ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// The absolute paths that a call would write. What a shell command writes cannot be known.
pub(crate) fn edited_paths(tool: &str, arguments: &Value, folder: &Path) -> Vec<String> {
    // Some releases of Copilot give the arguments as JSON text.
    let decoded = arguments.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let arguments = decoded.as_ref().unwrap_or(arguments);
    let texts = |fields: [&str; 4]| fields.map(|it| arguments[it].as_str()).into_iter().flatten();

    let mut paths = Vec::new();
    if EDIT_TOOLS.contains(&tool.to_lowercase().replace('_', "").as_str())
        && arguments["command"] != "view"
    {
        paths.extend(texts(PATH_FIELDS));
    }
    let patches = texts(PATCH_FIELDS).chain(arguments.as_str());
    for line in patches.filter(|text| text.contains("*** Begin Patch")).flat_map(str::lines) {
        paths.extend(PATCH_HEADERS.iter().find_map(|header| line.trim().strip_prefix(header)));
    }
    paths.into_iter().map(|path| absolute(folder, path).to_string_lossy().into_owned()).collect()
}

fn absolute(folder: &Path, path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), env::home()) {
        (Some(rest), Ok(home)) => home.join(rest),
        _ => folder.join(path),
    }
}

/// The list of a tool that is given all of it each time.
pub(crate) fn todos(arguments: &Value) -> Option<Vec<HookTodo>> {
    let items = arguments.get("todos").unwrap_or(&arguments["plan"]).as_array()?;
    Some(items.iter().filter_map(todo).take(MAX_TODOS).collect())
}

/// Claude Code's task tools change one item at a time, and keep each in a file `NUMBER.json`.
pub(crate) fn stored_todos(folder: &Path) -> Option<Vec<HookTodo>> {
    let numbered = |path: PathBuf| Some((path.file_stem()?.to_str()?.parse::<u64>().ok()?, path));
    let entries = folder.read_dir().ok()?.flatten();
    let mut files: Vec<_> = entries.filter_map(|entry| numbered(entry.path())).collect();
    files.sort();
    let read = |path| todo(&serde_json::from_str(&file::read_text(path).ok()?).ok()?);
    Some(files.into_iter().filter_map(|(_, path)| read(path)).take(MAX_TODOS).collect())
}

fn todo(item: &Value) -> Option<HookTodo> {
    let text =
        ["content", "subject", "step", "description"].iter().find_map(|it| item[it].as_str());
    let status = match item["status"].as_str()? {
        "cancelled" | "deleted" => return None,
        "completed" | "done" => HookTodoStatus::Done,
        "in_progress" => HookTodoStatus::InProgress,
        _ => HookTodoStatus::Pending,
    };
    Some(HookTodo { text: text?.chars().take(MAX_TODO_CHARS).collect(), status })
}
