//! Changes to the text of config.toml that keep its comments and layout.

use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error(transparent)]
    Syntax(#[from] toml_edit::TomlError),
    #[error("`{0}` is not a table")]
    NotATable(String),
}

/// The file with one dotted key, such as `theme.name`, set to a string, boolean or `i64`.
pub fn with_setting(file: &str, key: &str, value: impl Into<Value>) -> Result<String, EditError> {
    let mut document: DocumentMut = file.parse()?;
    let (parents, name) = key.rsplit_once('.').unwrap_or(("", key));
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for parent in parents.split_terminator('.') {
        let mut fresh = Table::new();
        fresh.set_implicit(true);
        if !table.contains_key(parent) {
            table.insert(parent, Item::Table(fresh));
        }
        let child = table.get_mut(parent).and_then(Item::as_table_like_mut);
        table = child.ok_or_else(|| EditError::NotATable(parent.to_owned()))?;
    }
    let mut value = value.into();
    match table.get_mut(name).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(name, Item::Value(value))),
    }
    Ok(document.to_string())
}

/// The file without its `[keys]` table; `None` if it binds nothing.
pub fn without_keys(file: &str) -> Result<Option<String>, EditError> {
    let mut document: DocumentMut = file.parse()?;
    Ok(document.remove("keys").map(|_| document.to_string()))
}

/// The file with each setting of `other` that it lacks, and the dotted keys on which they differ.
pub fn with_missing_settings(file: &str, other: &str) -> Result<(String, Vec<String>), EditError> {
    let (mut document, other): (DocumentMut, DocumentMut) = (file.parse()?, other.parse()?);
    let mut differing = Vec::new();
    let added = fill(document.as_table_mut(), other.as_table(), "", &mut differing);
    Ok((if added { document.to_string() } else { file.to_owned() }, differing))
}

/// Returns whether anything was added.
fn fill(
    table: &mut dyn TableLike,
    other: &dyn TableLike,
    path: &str,
    differing: &mut Vec<String>,
) -> bool {
    let mut added = false;
    for (key, theirs) in other.iter() {
        let Some(ours) = table.get_mut(key) else {
            table.insert(key, theirs.clone());
            added = true;
            continue;
        };
        if let (Some(ours), Some(theirs)) = (ours.as_table_like_mut(), theirs.as_table_like()) {
            added |= fill(ours, theirs, &format!("{path}{key}."), differing);
        } else if meaning(ours) != meaning(theirs) {
            differing.push(format!("{path}{key}"));
        }
    }
    added
}

/// A value without its layout and comments.
fn meaning(item: &Item) -> Option<toml::Value> {
    item.clone().into_value().ok()?.decorated("", "").to_string().parse().ok()
}
