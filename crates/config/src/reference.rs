//! Every setting with its default, written out as a commented config.toml and as Markdown.

use crate::schema::{Entry, Table};
use crate::sidebar::token_names;
use crate::{Config, THEMES};

/// All settings, grouped by table, with each table's values before its subtables as TOML needs.
fn tables() -> Vec<(String, Vec<Entry>)> {
    let mut entries = Vec::new();
    Config::default().describe_table("", &mut entries);
    let mut tables: Vec<(String, Vec<Entry>)> = Vec::new();
    for entry in entries {
        match tables.iter_mut().find(|(name, _)| *name == entry.table) {
            Some((_, members)) => members.push(entry),
            None => tables.push((entry.table.clone(), vec![entry])),
        }
    }
    tables
}

fn meaning(entry: &Entry) -> String {
    match entry.choices {
        [] => entry.doc.clone(),
        choices => format!("{} One of {}.", entry.doc, code_list(choices.iter().copied())),
    }
}

fn code_list<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    words.into_iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ")
}

/// A config.toml that sets nothing: `##` lines explain, and `#` lines hold the defaults.
pub fn default_config() -> String {
    let mut file =
        String::from("## muster's settings. Remove the `# ` before a line to change it.\n");
    for (table, entries) in tables() {
        if !table.is_empty() {
            file += &format!("\n[{table}]\n");
        }
        for entry in &entries {
            file += &format!("## {}\n", meaning(entry));
            file += &match &entry.default {
                Some(default) => format!("# {} = {default}\n", entry.key),
                None => format!("## {} is unset\n", entry.key),
            };
        }
    }
    file
}

/// The generated part of the manual's page on settings.
pub fn reference_tables() -> String {
    let mut page = format!(
        "Themes: {}.\n\nSidebar tokens: {}, and `$NAME` for a reported metadata token.\n",
        code_list(THEMES.iter().map(|theme| theme.name)),
        code_list(token_names()),
    );
    for (table, entries) in tables() {
        let title = if table.is_empty() { "Top level".to_owned() } else { format!("`[{table}]`") };
        page += &format!("\n### {title}\n\n| Key | Default | Meaning |\n|---|---|---|\n");
        for entry in &entries {
            let default = entry.default.as_ref().map_or("unset".to_owned(), |it| format!("`{it}`"));
            page += &format!("| `{}` | {default} | {} |\n", entry.key, meaning(entry));
        }
    }
    page
}
