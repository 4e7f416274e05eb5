//! The tree hash that a verdict is bound to.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::Project;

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
