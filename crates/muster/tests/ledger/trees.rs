//! The tree hash that a verdict is bound to.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use muster_testkit::{Ran, wait_until};
use serde_json::Value;

use super::Project;

impl Project {
    /// Runs a shell script in the repository.
    pub fn sh(&self, script: &str) -> String {
        Ran::of(self.sandbox.program("sh").args(["-ec", script]).current_dir(&self.root), "").ok()
    }

    fn tree(&self) -> Value {
        self.json(&["goal", "show"])["tree"].take()
    }

    /// The tree, once a snapshot has found nothing new to remember.
    fn tree_at_rest(&self) -> Value {
        let cache = self.root.join(".git/muster/cache/files");
        let written = || cache.metadata().and_then(|file| file.modified()).ok();
        wait_until("the files to settle", || {
            let before = written();
            self.tree();
            written() == before
        });
        self.tree()
    }

    fn changed_paths(&self) -> Vec<String> {
        let changes = self.json(&["verify"])["packet"]["changed_paths"].take();
        changes.as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap().into()).collect()
    }

    /// Puts a script before `git` on the PATH of one command. `$GIT` is the real one.
    fn with_git(&self, script: &str, args: &[&str]) -> Ran {
        let real = self.sh("command -v git");
        let file = self.sandbox.write("shim/git", format!("#!/bin/sh\nGIT={real}{script}\n"));
        fs::set_permissions(&file, fs::Permissions::from_mode(0o755)).unwrap();
        let path =
            format!("{}:{}", file.parent().unwrap().display(), self.sh("printf %s \"$PATH\""));
        Ran::of(self.sandbox.command().args(args).env("PATH", path).current_dir(&self.root), "")
    }
}

const PRUNE: &str = "git reflog expire --expire=now --all; git gc -q --prune=now";

#[test]
fn an_edit_that_keeps_size_and_mtime_is_stale_whatever_the_index_assumes() {
    let project = Project::at_work();
    project.commit();
    project.git(&["update-index", "--assume-unchanged", "app.txt"]);
    project.ok(&["verify"]);
    let modified = project.root.join("app.txt").metadata().unwrap().modified().unwrap();
    let file = project.write("app.txt", "fails better\n");
    File::options().write(true).open(file).unwrap().set_modified(modified).unwrap();
    assert_eq!(project.verdict(), "stale");
    project.write("app.txt", "works better\n");
    assert_eq!(project.verdict(), "verified");
}

#[test]
fn the_hash_is_what_git_would_commit_and_leaves_the_repository_alone() {
    let project = Project::at_work();
    for name in ["a/b/c", "a.b", "a-b/é \"q\"", "line\nbreak", "local/ignored", "run"] {
        project.write(name, name);
    }
    fs::set_permissions(project.root.join("run"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("a/b", project.root.join("link")).unwrap();
    fs::remove_file(project.root.join("AGENTS.md")).unwrap();
    project.sandbox.repository("app/nested", &[("file", "")]);
    project.git(&["add", "nested"]);
    let repository = || {
        let index = project.root.join(".git/index");
        (index.metadata().unwrap().modified().unwrap(), project.git(&["count-objects"]))
    };
    let before = repository();
    let tree = project.json(&["goal", "show"])["tree"].take();
    assert_eq!(repository(), before);
    project.git(&["add", "-A"]);
    assert_eq!(tree, project.git(&["write-tree"]).trim());
    project.write("nested/file", "edited");
    assert_ne!(project.json(&["goal", "show"])["tree"], tree);
}

#[test]
fn a_huge_untracked_file_is_refused_rather_than_copied() {
    let project = Project::at_work();
    File::create(project.root.join("weights.bin")).unwrap().set_len(2 << 30).unwrap();
    project.refused(&["verify"], "add them to .gitignore");
}

#[test]
fn a_large_file_counts_without_being_copied() {
    let project = Project::at_work();
    project.write("data", &"0123456789".repeat(200_000));
    let object = project.git(&["hash-object", "data"]);
    project.ok(&["verify"]);
    let (folder, name) = object.trim().split_at(2);
    assert!(!project.root.join(".git/muster/objects").join(folder).join(name).exists());
    project.write("data", &"9876543210".repeat(200_000));
    project.refused(&["goal", "close"], "changed since the checks ran: data");
}

#[test]
fn no_conversion_or_filter_hides_an_edit_and_no_filter_runs() {
    let cases =
        [("* text=auto", "works better\r\n"), ("app.txt filter=strip", "# a note\nworks better\n")];
    for (attributes, edited) in cases {
        let project = Project::at_work();
        project.write(".gitattributes", attributes);
        project.git(&["config", "filter.strip.clean", "touch .git/filtered; sed /^#/d"]);
        project.ok(&["verify"]);
        project.write("app.txt", edited);
        assert_eq!(project.verdict(), "stale", "{attributes}");
        project.ok(&["verify"]);
        assert!(!project.root.join(".git/filtered").exists());
    }
}

#[test]
fn a_checkout_that_git_calls_clean_has_no_changes() {
    let again = "git ls-files -z | xargs -0 rm; git checkout -q .";
    let checkouts = [
        "git config core.fileMode false; chmod +x app.txt migrations/1.sql".to_owned(),
        format!("git config core.symlinks false; {again}"),
        format!("git config core.autocrlf true; {again}"),
        format!("git config core.autocrlf true; {again}; touch app.txt migrations/1.sql"),
        "git config core.autocrlf input; git config core.safecrlf true".to_owned(),
        format!("echo '1.sql eol=crlf' >.git/info/attributes; {again}"),
        format!(
            "echo '*.sql filter=pad' >.git/info/attributes; git config filter.pad.clean 'sed 1d'
            git config filter.pad.smudge 'echo padding; cat'; {again}"
        ),
    ];
    for checkout in checkouts {
        let project = Project::bare();
        project.sh(r"mkdir migrations; echo a >migrations/1.sql; printf 'b\r\n' >migrations/2.sql
            ln -s 1.sql migrations/link");
        project.ok(&["init", "--check", "true"]);
        project.commit();
        project.sh(&checkout);
        assert_eq!(project.git(&["--no-optional-locks", "status", "--short"]), "", "{checkout}");
        assert_eq!(project.changed_paths(), [""; 0], "{checkout}");
        project.write("migrations/1.sql", "padding\r\nedited\r\n");
        assert_eq!(project.changed_paths(), ["migrations/1.sql"], "{checkout}");
    }
}

#[test]
fn every_way_for_a_file_to_start_or_stop_counting_is_noticed() {
    let project = Project::at_work();
    project.sh("mkdir -p empty/deep logs a/b; echo '*.log' >>.gitignore; touch logs/1.log a/b/c");
    let steps = [
        "touch empty/deep/new",
        "touch logs/notes",
        "echo notes >logs/.gitignore",
        "echo '!1.log' >>logs/.gitignore",
        "mkdir -p .git/info; echo new >>.git/info/exclude",
        "git add -f empty/deep/new",
        "echo c >~/ignore; git config --global core.excludesFile '~/ignore'",
        ": >~/ignore",
        "git add a; mv a z; ln -s z a",
        "rm a; mv z a",
        "rm app.txt; mkdir app.txt",
        "touch app.txt/inner",
    ];
    let as_git_would = "cp .git/index .git/other; export GIT_INDEX_FILE=.git/other
        git add -A; git write-tree";
    for step in steps {
        let before = project.tree_at_rest();
        project.sh(step);
        assert_ne!(project.tree(), before, "{step}");
        assert_eq!(project.tree(), project.sh(as_git_would).trim(), "{step}");
    }
}

#[test]
fn git_init_in_a_subfolder_changes_nothing_and_hides_nothing() {
    let project = Project::at_work();
    project.sh("mkdir -p web/src web/local; touch web/src/index.js web/local/ignored");
    project.ok(&["verify"]);
    for step in
        ["git init -q web", "cd web; git add -A; git commit -qm Start", "git init -q web/src"]
    {
        project.sh(step);
        assert_eq!(project.verdict(), "verified", "{step}");
    }
    project.write("web/src/more.js", "");
    project.refused(&["goal", "close"], "changed since the checks ran: web/src/more.js");
}

#[test]
fn an_amend_and_gc_lose_neither_a_tree_nor_the_contents_that_a_goal_began_with() {
    let project = Project::bare();
    project.ok(&["init", "--check", super::CHECK]);
    project.sh("mkdir d; echo first >d/draft; git add -A; git commit -qm Draft");
    let draft = project.git(&["rev-parse", "HEAD:d/draft"]);
    project.ok(&["goal", "start", "Improve the app"]);
    project.sh(&format!("echo second >d/draft; git commit -qa --amend -m Done; {PRUNE}"));
    assert_eq!(project.changed_paths(), ["d/draft"]);
    let kept = format!("GIT_OBJECT_DIRECTORY=.git/muster/objects git cat-file blob {draft}");
    assert_eq!(project.sh(&kept), "first\n");
    project.sh(&format!("git reset -q HEAD~1; {PRUNE}; touch other"));
    project.ok(&["finish"]);
}

#[test]
fn names_that_are_not_utf8_stay_apart() {
    let project = Project::at_work();
    let mut names = [b"caf\xe8", b"caf\xe9"].into_iter().map(|it| OsStr::from_bytes(it));
    // Some file systems refuse such names.
    if names.all(|name| fs::write(project.root.join(name), vec![b'a'; 2 << 20]).is_ok()) {
        assert_eq!(project.changed_paths(), ["app.txt", r"caf\xe8", r"caf\xe9"]);
    }
}

#[test]
fn many_folders_and_either_hash_function_give_the_tree_that_git_would() {
    for format in ["sha1", "sha256"] {
        let project = Project::bare();
        project.sh(&format!("rm -rf .git; git init -q --object-format={format}"));
        project.ok(&["init", "--check", "true"]);
        (0..300).for_each(|number| drop(project.write(&format!("{number}/{number}"), "")));
        project.ok(&["goal", "start", "Improve the app"]);
        assert_eq!(project.tree(), project.sh("git add -A; git write-tree").trim());
        project.sh(&format!("git rm -rqf --cached .; {PRUNE}; echo edited >7/7"));
        assert_eq!(project.changed_paths(), ["7/7"]);
    }
}

#[test]
fn submodules_and_links_that_are_unchanged_cost_no_process() {
    let project = Project::at_work();
    let calls = || {
        project.tree_at_rest();
        project.with_git(r#"echo >>~/calls; exec $GIT "$@""#, &["next"]).ok();
        project.sh("wc -l <~/calls; rm ~/calls")
    };
    let without = calls();
    for name in ["one", "two", "three"] {
        project.sandbox.repository(&format!("app/{name}"), &[("file", "")]);
        project.sh(&format!("ln -s {name} {name}.link; git add {name} {name}.link"));
    }
    assert_eq!(calls(), without);
    let before = project.tree_at_rest();
    project.sh("cd two; git commit -q --allow-empty -m Next");
    assert_ne!(project.tree(), before);
}

#[test]
fn a_failing_git_or_a_file_that_cannot_be_read_is_named() {
    let project = Project::at_work();
    let ran = project.with_git("echo 'fatal: out of memory' >&2; exit 128", &["verify"]);
    assert!(ran.code == 1 && ran.stderr.contains("failed: out of memory"), "{ran:#?}");

    let locked = project.write("locked", "");
    fs::set_permissions(&locked, fs::Permissions::from_mode(0o000)).unwrap();
    // root reads anything.
    if File::open(&locked).is_err() {
        project.refused(&["verify"], "cannot read locked: Permission denied");
    }
    fs::remove_file(locked).unwrap();

    File::create(project.root.join("app.txt")).unwrap().set_len(9 << 30).unwrap();
    project.refused(&["verify"], "app.txt is larger than the 8 GiB");
}
