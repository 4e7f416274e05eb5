//! What a file is to the checks, as far as its own name and text tell.
//!
//! This only chooses what to put back for a run of the earlier tests. That run decides.

use super::tokens::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// What the tests are about.
    Product,
    /// Tests, and the code that helps them.
    Tests,
    /// Data that tests read or compare with.
    Fixture,
    /// What chooses the tests and how they run: a runner's settings, or a script.
    Settings,
    /// Part settings and part product, such as `package.json`.
    Manifest,
}

impl Role {
    pub fn is_settings(self) -> bool {
        matches!(self, Self::Settings | Self::Manifest)
    }
}

const TEST_FOLDERS: &str = "test tests testing spec specs __tests__ __mocks__ e2e testdata \
    test_data test-data testsuite testutil testutils test_utils test-utils fixture fixtures \
    __fixtures__ snapshots __snapshots__ tap-snapshots golden goldens expected";
const FIXTURE_WORDS: &str = "snap snapshot ambr golden expected approved fixture fixtures";
const HELPER_WORDS: &str = "helper helpers harness support asserts assertions matchers";

/// By the part of a name before its first dot.
const SETTINGS_STEMS: &str = "conftest pytest unittest tox noxfile sitecustomize usercustomize \
    coveragerc mypy ruff flake8 pylintrc pyrightconfig jest vitest setupTests mocharc ava taprc \
    nycrc c8rc karma playwright babelrc swcrc npmrc yarnrc bunfig eslintrc eslintignore eslint \
    biome prettierignore tsconfig nextest clippy golangci rspec phpunit GNUmakefile Makefile \
    makefile justfile Justfile Taskfile Rakefile";
const SETTINGS_ENDINGS: &str = "setup.cfg go.work go.env .env.test .cargo/config \
    .cargo/config.toml node.config.json pnpm-workspace.yaml turbo.json lerna.json nx.json \
    pytest/__main__.py unittest/__main__.py";
const SETTINGS_STARTS: &str = "vite.config. babel.config. jest- vitest-";
const MANIFESTS: &str = "package.json Cargo.toml pyproject.toml";

const CODE_EXTENSIONS: &str = "sh bash bats c cc cpp h hpp cs java kt scala rb php swift ex exs \
    lua pl t zig dart hs ml clj vue svelte";
const PROSE_EXTENSIONS: &str = "md rst adoc lock sum";

const FRAMEWORK_IMPORTS: &[&str] = &[
    "import pytest",
    "from pytest ",
    "import unittest",
    "from unittest import TestCase",
    "node:test",
    "@jest/globals",
    "from \"vitest\"",
    "from 'vitest'",
];

pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|it| it == word)
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(super) fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub(super) fn is_code(path: &str) -> bool {
    Language::of(path) != Language::Other || is_among(extension(path), CODE_EXTENSIONS)
}

pub(super) fn is_prose(path: &str) -> bool {
    is_among(extension(path), PROSE_EXTENSIONS)
}

/// Whether a file is named as runners expect their tests to be.
pub(super) fn is_named_as_tests(path: &str) -> bool {
    let stem = file_name(path).rsplit_once('.').map_or(file_name(path), |(stem, _)| stem);
    let words: Vec<_> = stem.split(['.', '_', '-']).collect();
    let is_test = |word: &&str| matches!(*word, "test" | "tests");
    is_code(path)
        && (words.iter().any(is_test)
            || words.len() > 1
                && words.ends_with(&["spec"])
                && Language::of(path) != Language::Rust
            || stem.ends_with("Test")
            || stem.ends_with("Tests"))
}

pub(super) fn by_name(path: &str) -> Role {
    let name = file_name(path);
    let stem = name.trim_start_matches('.').split('.').next().unwrap_or(name);
    let mut folders = path.rsplit('/').skip(1);
    let in_tests = folders.any(|folder| is_among(&folder.to_lowercase(), TEST_FOLDERS));
    let ends_with = |ending| path == ending || path.ends_with(&format!("/{ending}"));
    // `src/jest.ts` or `lib/tox.py` would be a project's own module.
    let is_module = is_code(path) && name.matches('.').count() == 1 && path.contains('/');
    let is_settings = is_among(stem, SETTINGS_STEMS)
        && (!is_module || is_among(stem, "conftest setupTests sitecustomize usercustomize"))
        || SETTINGS_ENDINGS.split_whitespace().any(ends_with)
        || SETTINGS_STARTS.split_whitespace().any(|start| name.starts_with(start));
    if is_prose(path) && !in_tests {
        Role::Product
    } else if is_among(name, MANIFESTS) {
        Role::Manifest
    } else if is_settings {
        Role::Settings
    } else if is_named_as_tests(path) || in_tests && is_code(path) {
        Role::Tests
    } else if in_tests || name.split(['.', '_', '-']).any(|word| is_among(word, FIXTURE_WORDS)) {
        let is_own_module =
            is_code(path) && !name.contains("fixture") && !name.contains("expected");
        if is_own_module { Role::Product } else { Role::Fixture }
    } else {
        Role::Product
    }
}

/// Whether code with an ordinary name is written for a test runner.
pub(super) fn uses_a_test_framework(path: &str, text: &str) -> bool {
    let is_import =
        |line: &&str| ["import", "from", "const", "}"].iter().any(|it| line.starts_with(it));
    let is_library = path.split('/').any(|folder| matches!(folder, "src" | "lib"));
    let mut imports = text.lines().filter(is_import);
    !is_library && imports.any(|line| FRAMEWORK_IMPORTS.iter().any(|it| line.contains(it)))
}

/// Whether code could be the tests' own way of comparing results.
pub(super) fn may_assert_for_tests(path: &str, text: &str) -> bool {
    let mut words = file_name(path).split(['.', '_', '-']);
    words.any(|word| is_among(word, HELPER_WORDS))
        && ["assert", "Assert", "expect(", "*testing.T"].iter().any(|it| text.contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_tell_roles() {
        let cases = [
            (
                Role::Tests,
                "test_a.py a/b_test.go a.spec.ts tests/util.rs src/tests.rs a/BTest.java",
            ),
            (Role::Fixture, "testdata/a.txt src/snapshots/a.snap a.golden expected.txt tests/a.md"),
            (Role::Settings, "a/conftest.py .mocharc.yml web/jest.config.ts .cargo/config.toml"),
            (Role::Manifest, "package.json crates/a/Cargo.toml"),
            (
                Role::Product,
                "app.txt src/snapshot.rs latest.py src/spec.rs src/jest.ts docs/pytest.md",
            ),
        ];
        for (role, paths) in cases {
            paths.split(' ').for_each(|path| assert_eq!(by_name(path), role, "{path}"));
        }
    }
}
