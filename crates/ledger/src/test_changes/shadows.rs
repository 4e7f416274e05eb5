//! Modules that stand in front of others of the same name, so that the tests load a copy.

use std::{collections::BTreeMap, fs};

use super::{roles::extension, tokens::Language};
use crate::Project;

/// Where Python's runners look for a module.
const IMPORT_ROOTS: &[&str] = &["", "src/", "lib/", "test/", "tests/"];
/// What else `import "./name"` can mean.
const SCRIPT_ENDINGS: &[&str] = &[".js", ".mjs", ".cjs", ".ts", ".tsx", "/index.js", "/index.ts"];

impl Project {
    /// The Python files, ignored or not, that one `import NAME` can mean, where there are several.
    pub(super) fn rival_modules(&self) -> Vec<String> {
        let mut by_name = BTreeMap::<String, Vec<String>>::new();
        for folder in IMPORT_ROOTS {
            for entry in fs::read_dir(self.root.join(folder)).into_iter().flatten().flatten() {
                let name = entry.file_name().display().to_string();
                let (module, file) = match name.strip_suffix(".py") {
                    Some(module) => (module, format!("{folder}{name}")),
                    None => (&*name, format!("{folder}{name}/__init__.py")),
                };
                by_name.entry(module.to_owned()).or_default().push(file);
            }
        }
        by_name.remove("__init__");
        let existing = |mut files: Vec<String>| {
            files.retain(|file| self.root.join(file).is_file());
            files
        };
        let are_several = |files: &Vec<String>| files.len() > 1;
        by_name
            .into_values()
            .filter(are_several)
            .map(existing)
            .filter(are_several)
            .flatten()
            .collect()
    }

    /// Whether an import of this JavaScript or TypeScript file could also mean another.
    pub(super) fn has_rival_script(&self, path: &str) -> bool {
        let stem = path.strip_suffix(&format!(".{}", extension(path))).unwrap_or(path);
        let mut others = SCRIPT_ENDINGS.iter().map(|ending| format!("{stem}{ending}"));
        Language::of(path) == Language::JavaScript
            && others.any(|other| other != path && self.root.join(other).is_file())
    }
}
