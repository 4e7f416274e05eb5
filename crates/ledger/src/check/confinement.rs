//! Where an automatic run may write, and reading a refusal from its log.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use muster_os::{confine, env::Environment, folder::real};
use regex::Regex;

use crate::Confinement;

/// What a toolchain downloads and compiles into. Its programs and settings are not among them.
struct Caches {
    /// Its files at the top of a project. There its caches are made, since a run could not.
    signs: &'static [&'static str],
    /// For each cache, the first path whose variable is set. A folder ends in `/`.
    places: &'static [&'static [&'static str]],
}

const TOOLCHAINS: &[Caches] = &[
    Caches {
        signs: &["Cargo.toml"],
        places: &[
            &["$CARGO_HOME/registry/", "~/.cargo/registry/"],
            &["$CARGO_HOME/git/", "~/.cargo/git/"],
            &["$CARGO_HOME/.package-cache", "~/.cargo/.package-cache"],
            &["$CARGO_HOME/.package-cache-mutate", "~/.cargo/.package-cache-mutate"],
            &["$CARGO_TARGET_DIR/"],
        ],
    },
    Caches {
        signs: &["go.mod", "go.work"],
        places: &[
            &["$GOCACHE/", "$CACHES/go-build/"],
            &["$GOMODCACHE/", "$GOPATH/pkg/mod/", "~/go/pkg/mod/"],
            &["$GOPATH/pkg/sumdb/", "~/go/pkg/sumdb/"],
        ],
    },
    Caches {
        signs: &["package.json"],
        places: &[
            &["$npm_config_cache/_cacache/", "$NPM_CONFIG_CACHE/_cacache/", "~/.npm/_cacache/"],
            &["$npm_config_cache/_logs/", "$NPM_CONFIG_CACHE/_logs/", "~/.npm/_logs/"],
            &["$CACHES/node-gyp/"],
        ],
    },
    Caches {
        signs: &["pnpm-lock.yaml", "pnpm-workspace.yaml"],
        places: &[&["$PNPM_HOME/store/", "$DATA/pnpm/store/"], &["$CACHES/pnpm/"]],
    },
    Caches {
        signs: &["yarn.lock"],
        places: &[
            &["$YARN_CACHE_FOLDER/", "$CACHES/yarn/"],
            &["$XDG_DATA_HOME/yarn/berry/", "~/.yarn/berry/"],
        ],
    },
    Caches {
        signs: &["bun.lock", "bun.lockb"],
        places: &[&[
            "$BUN_INSTALL_CACHE_DIR/",
            "$BUN_INSTALL/install/cache/",
            "~/.bun/install/cache/",
        ]],
    },
    Caches {
        signs: &["pyproject.toml", "setup.py", "requirements.txt", "tox.ini"],
        places: &[
            &["$PIP_CACHE_DIR/", "$CACHES/pip/"],
            &["$CACHES/virtualenv/"],
            &["$PYTHONPYCACHEPREFIX/"],
        ],
    },
    Caches {
        signs: &["uv.lock", "tox.ini"],
        places: &[&["$UV_CACHE_DIR/", "$XDG_CACHE_HOME/uv/", "~/.cache/uv/"]],
    },
    Caches {
        signs: &["poetry.lock"],
        places: &[
            &["$POETRY_CACHE_DIR/cache/", "$CACHES/pypoetry/cache/"],
            &["$POETRY_CACHE_DIR/artifacts/", "$CACHES/pypoetry/artifacts/"],
        ],
    },
    Caches {
        signs: &[],
        places: &[
            &["$CCACHE_DIR/", "$CACHES/ccache/"],
            &["$SCCACHE_DIR/", "$CACHES/sccache/"],
            &["$DENO_DIR/", "$CACHES/deno/"],
            &["$DATA/virtualenv/"],
            &["$CACHES/golangci-lint/"],
            &["$CACHES/staticcheck/"],
            &["$CACHES/zig/"],
            &["$GRADLE_USER_HOME/caches/", "~/.gradle/caches/"],
            &["~/.m2/repository/"],
        ],
    },
];

/// How far above a refusal its path may stand, as in cargo's "Caused by".
const LINES_ABOVE: usize = 4;

/// All that a confined run in `folder` may write.
pub(super) fn writable(
    settings: &Confinement,
    folder: &Path,
    environment: &Environment,
) -> Vec<PathBuf> {
    let mut paths = confine::temporary_folders();
    paths.push(folder.to_owned());
    paths.extend(expand("$TMPDIR/", environment));
    for Caches { signs, places } in TOOLCHAINS {
        let is_used = signs.iter().any(|name| folder.join(name).exists());
        for choices in *places {
            let Some(path) = choices.iter().find_map(|it| expand(it, environment)) else {
                continue;
            };
            if is_used && !path.exists() {
                // If this fails, so does the tool's own attempt, which reports it better.
                let is_folder = choices[0].ends_with('/');
                let _ = if is_folder { fs::create_dir_all(&path) } else { fs::write(&path, "") };
            }
            paths.push(path);
        }
    }
    for named in &settings.writable {
        let path = expand(named, environment).unwrap_or_else(|| folder.join(named));
        if named.ends_with('/') {
            let _ = fs::create_dir_all(&path);
        }
        paths.push(path);
    }
    paths.iter().map(|path| real(path)).collect()
}

/// An absolute path, with `~` or the variable at its start filled in.
fn expand(path: &str, environment: &Environment) -> Option<PathBuf> {
    let (first, rest) = path.split_once('/').unwrap_or((path, ""));
    let or_in_home = |variable, in_home| {
        let named = environment.get(variable).map(PathBuf::from);
        named.or_else(|| Some(Path::new(environment.get("HOME")?).join(in_home)))
    };
    let start: PathBuf = match first {
        "~" => environment.get("HOME")?.into(),
        "$CACHES" => or_in_home("XDG_CACHE_HOME", confine::CACHES_IN_HOME)?,
        "$DATA" => or_in_home("XDG_DATA_HOME", confine::DATA_IN_HOME)?,
        "" => "/".into(),
        variable => environment.get(variable.strip_prefix('$')?)?.into(),
    };
    Some(start.join(rest)).filter(|path| path.is_absolute())
}

/// A write that only the confinement can have refused.
#[derive(Clone, Debug, PartialEq)]
pub struct RefusedWrite {
    /// Absent if the program did not print it.
    pub path: Option<PathBuf>,
}

impl std::fmt::Display for RefusedWrite {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let place = self
            .path
            .as_ref()
            .map_or("outside the worktree".into(), |it| format!("to {}", it.display()));
        write!(
            f,
            "a write {place} was refused; `writable` under [confinement] in muster.toml can allow it"
        )
    }
}

pub(super) fn refused_write(
    log: &str,
    folder: &Path,
    writable: &[PathBuf],
) -> Option<RefusedWrite> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"[Pp]ermission denied|[Oo]peration not permitted|EACCES|EPERM",
            r"\(os error (?:1|13)\)|code: (?:1|13), kind: PermissionDenied",
            r#"['"`‘]((?:\.\.)?/[^'"`’\n]+)['"`’]|(?:^|[ (=])((?:\.\.)?/[^ \t:,)]+)"#,
        ]
        .map(|pattern| Regex::new(pattern).expect("a constant pattern"))
    });
    let [refusal, system_error, path] = &*PATTERNS;
    // Programs name themselves, and the source line of the failure, beside the path.
    let paths_in = |line: &&str| {
        let named = path.captures_iter(line).map(|it| real(&folder.join(it.extract::<1>().1[0])));
        let may = |path: &Path, access| rustix::fs::access(path, access).is_ok();
        let is_program = |path: &PathBuf| path.is_file() && may(path, rustix::fs::Access::EXEC_OK);
        named.filter(|path| !is_program(path)).collect::<Vec<_>>()
    };
    let was_refused = |path: &PathBuf| {
        // A path with nothing real above it but the root is more likely part of a URL.
        let existing = path
            .ancestors()
            .find(|it| it.exists())
            .filter(|it| it.parent().is_some() || path.parent() == Some(it));
        !writable.iter().any(|allowed| path.starts_with(allowed))
            && existing
                .is_some_and(|it| rustix::fs::access(it, rustix::fs::Access::WRITE_OK).is_ok())
    };
    let lines: Vec<_> = log.lines().collect();
    let mut unplaced = None;
    // A tool may have shrugged an earlier one off.
    for (at, line) in lines.iter().enumerate().rev().filter(|(_, line)| refusal.is_match(line)) {
        let is_system_error = system_error.is_match(line);
        let above = if is_system_error { LINES_ABOVE } else { 0 };
        let near = lines[at.saturating_sub(above)..=at].iter().rev().map(paths_in);
        match near.into_iter().find(|paths| !paths.is_empty()) {
            Some(paths) => match paths.into_iter().rfind(was_refused) {
                Some(path) => return Some(RefusedWrite { path: Some(path) }),
                None => continue,
            },
            None if is_system_error => unplaced = Some(RefusedWrite { path: None }),
            None => {}
        }
    }
    unplaced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_read_with_its_path_from_each_kind_of_message() {
        let home = tempfile::tempdir().unwrap();
        let home = real(home.path());
        let folder = home.join("app");
        fs::create_dir(&folder).unwrap();
        let read = |log: &str| {
            let log = log.replace('~', &home.to_string_lossy());
            refused_write(&log, &folder, std::slice::from_ref(&folder)).map(|it| it.path)
        };
        for log in [
            "/bin/sh: 1: cannot create ~/a: Permission denied",
            "touch: cannot touch '../a': Permission denied",
            "E   PermissionError: [Errno 13] Permission denied: '~/a'",
            "Error: EPERM: operation not permitted, mkdir '~/a'",
            "    a_test.go:9: open ~/a: permission denied",
            "error: failed to create directory `~/a`\n\nCaused by:\n  Permission denied (os error 13)",
        ] {
            assert_eq!(read(log), Some(Some(home.join("a"))), "{log}");
        }
        assert_eq!(
            read(r#"Os { code: 13, kind: PermissionDenied, message: "Permission denied" }"#),
            Some(None)
        );
        for log in [
            "AssertionError: Permission denied",
            "sh: 1: ~/app/run: Permission denied",
            "GET /no/such/page: permission denied",
        ] {
            assert_eq!(read(log), None, "{log}");
        }
    }
}
