//! What tools leave in a folder as they run. It is protected only by a pattern that names it.

const CACHE_FOLDERS: [&str; 14] = [
    ".cache",
    ".gradle",
    ".hypothesis",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".nox",
    ".nyc_output",
    ".pytest_cache",
    ".ruff_cache",
    ".terraform",
    ".tox",
    ".turbo",
    ".venv",
    "node_modules",
];

const CACHE_FILES: [&str; 3] = [".DS_Store", ".coverage", ".eslintcache"];

/// Whether a file, or a folder with its closing slash, is or lies in a cache that `patterns` do not
/// name.
pub(crate) fn is_cache(path: &str, patterns: &[String]) -> bool {
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
    let is_unnamed = |name: &str| !patterns.iter().any(|it| it.split('/').any(|part| part == name));
    // Python would run a source file there, and writes its own under names such as `a.pyc.1234`.
    let is_cache = |name: &str| {
        CACHE_FOLDERS.contains(&name) || name == "__pycache__" && file.contains(".pyc")
    };
    folders.split('/').any(|name| is_cache(name) && is_unnamed(name))
        || CACHE_FILES.contains(&file) && is_unnamed(file)
}

#[cfg(test)]
mod tests {
    use super::is_cache;

    #[test]
    fn a_cache_is_left_out_unless_a_pattern_names_it() {
        for path in ["t/__pycache__/a.cpython-312.pyc", "t/.pytest_cache/v/x", "t/.DS_Store"] {
            assert!(is_cache(path, &["t/".into()]), "{path}");
        }
        for path in ["t/__pycache__/a.py", "t/cache/a", "t/.cache"] {
            assert!(!is_cache(path, &["t/".into()]), "{path}");
        }
        assert!(!is_cache("node_modules/a/index.js", &["node_modules/a".into()]));
    }
}
