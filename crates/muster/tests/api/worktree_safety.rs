//! Worktrees lose nothing when they go, and never stay half made.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use muster_os::process::{self, Signal};
use muster_testkit::{Screen, wait_until};

use super::worktrees::{Worktree, create, labels, shop};
use super::*;

fn removing(made: &Worktree, options: &str) -> String {
    format!("worktree remove --workspace {} {options}", made.workspace)
}

/// Removes the worktree, and gives the trash folder that the reply names.
fn remove(sandbox: &Sandbox, made: &Worktree, options: &str) -> Option<PathBuf> {
    let reply = cli(sandbox, &removing(made, options)).json();
    assert!(!made.path.exists());
    reply["trash"].as_str().map(PathBuf::from)
}

fn refusal(sandbox: &Sandbox, made: &Worktree) -> String {
    let error = cli_error(sandbox, &removing(made, ""));
    assert!(made.path.exists());
    format!("{}: {}", text(&error["code"]), text(&error["message"]))
}

fn files_in(sandbox: &Sandbox, folder: &Path) -> Vec<String> {
    let mut find = sandbox.program("find");
    let found = Ran::of(find.current_dir(folder).args([".", "!", "-type", "d"]), "").ok();
    let mut names: Vec<_> = found.lines().map(|name| name[2..].to_owned()).collect();
    names.sort();
    names
}

#[test]
fn ignored_files_that_exist_nowhere_else_go_to_a_private_trash() {
    let sandbox = shop(&[("local.yml", "a"), ("muster.toml", "[worktree]\ncopy = ['.env']\n")]);
    let untouched = create(&sandbox, "untouched");
    sandbox.write(untouched.path.join("cache/node_modules/left/index.js"), "");
    assert_eq!(remove(&sandbox, &untouched, ""), None);

    let made = create(&sandbox, "side");
    sandbox.git(&made.path, &["update-index", "--skip-worktree", "local.yml"]);
    for name in [".env", "local.yml", "cache/dev.db", "cache/mods/go.sum", "cache/a.pyc"] {
        sandbox.write(made.path.join(name), "only here");
    }
    sandbox.write(made.path.join("cache/py/pyvenv.cfg"), "");
    sandbox.write("outside/file", "stays");
    symlink(sandbox.home().join("outside"), made.path.join("cache/link")).unwrap();
    // The main checkout's `cache` shows the same files, but only through a link.
    symlink(made.path.join("cache"), sandbox.home().join("shop/cache")).unwrap();
    fs::set_permissions(made.path.join("cache/mods"), fs::Permissions::from_mode(0o555)).unwrap();

    let trash = remove(&sandbox, &made, "").unwrap();
    let kept = [".env", "cache/dev.db", "cache/link", "cache/mods/go.sum", "local.yml"];
    assert_eq!(files_in(&sandbox, &trash), kept);
    assert_eq!(
        [sandbox.read(trash.join(".env")), sandbox.read("outside/file")],
        ["only here", "stays"]
    );
    assert_eq!(trash.parent().unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(made.path.parent().unwrap().read_dir().unwrap().count(), 0);

    let long_ago = SystemTime::now() - Duration::from_secs(31 * 24 * 60 * 60);
    fs::File::open(&trash).unwrap().set_modified(long_ago).unwrap();
    crash(&sandbox);
    wait_until("the trash to be emptied", || !trash.exists());
}

#[test]
fn a_forced_removal_keeps_uncommitted_files_and_commits_on_no_branch() {
    let sandbox = shop(&[("a.txt", "a"), ("b.txt", "b")]);
    let made = create(&sandbox, "side");
    sandbox.git(&made.path, &["checkout", "-q", "--detach"]);
    sandbox.git(&made.path, &["commit", "-qm", "Adrift", "--allow-empty"]);
    sandbox.write(made.path.join("a.txt"), "changed");
    // Not every file system takes such a name.
    let odd = OsStr::from_bytes(b"caf\xe9");
    let has_odd = fs::write(made.path.join(odd), "new").is_ok();
    let trash = remove(&sandbox, &made, "--force").unwrap();
    assert_eq!(sandbox.read(trash.join("a.txt")), "changed");
    assert_eq!((trash.join(odd).exists(), trash.join("b.txt").exists()), (has_odd, false));
    assert!(sandbox.git("shop", &["log", "--branches", "--format=%s"]).contains("Adrift"));
}

#[test]
fn an_agent_in_the_folder_stops_the_removal_whatever_its_workspace() {
    let sandbox = shop(&[]);
    let made = create(&sandbox, "side");
    let report = |pane: &str, state: &str| {
        let report = json!({"pane_id": pane, "source": "test", "agent": "pi", "state": state});
        sandbox.api("pane.report_agent", report);
        let wanted = json!({"pane": {"agent": "pi"}});
        wait_for_result(&sandbox, "pane.get", json!({"pane_id": pane}), wanted);
    };
    report(&made.pane, "working");
    assert!(refusal(&sandbox, &made).starts_with("busy_worktree_requires_force"));
    report(&made.pane, "idle");

    let elsewhere = sandbox.open_pane(&made.path);
    report(&elsewhere, "idle");
    assert!(refusal(&sandbox, &made).contains(&format!("agents:\n  pi in {elsewhere}")));
    sandbox.api("pane.close", json!({"pane_id": elsewhere}));

    let mut outside = sandbox.program(sandbox.script("claude", "echo started; read line"));
    outside.current_dir(&made.path);
    let mut outside = Screen::run(outside, 80, 5);
    outside.wait_for("started");
    assert!(refusal(&sandbox, &made).contains(&format!("claude, process {}", outside.pid())));
    outside.send("\r");
    outside.wait_for_exit();
    remove(&sandbox, &made, "");
}

#[test]
fn submodules_go_with_a_worktree_unless_they_hold_the_only_copy_of_a_commit() {
    let sandbox = shop(&[]);
    sandbox.repository("part", &[(".gitignore", "*.db\n")]);
    let submodule = |folder: &Path, args: &[&str]| {
        sandbox.git(folder, &[&["-c", "protocol.file.allow=always", "submodule"], args].concat())
    };
    submodule(Path::new("shop"), &["add", "../part", "libs/part"]);
    sandbox.git("shop", &["commit", "-qm", "Add the part"]);
    let (clean, ahead) = (create(&sandbox, "clean"), create(&sandbox, "ahead"));
    for made in [&clean, &ahead] {
        submodule(&made.path, &["update", "--init"]);
    }
    sandbox.write(clean.path.join("libs/part/dev.db"), "rows");
    assert_eq!(files_in(&sandbox, &remove(&sandbox, &clean, "").unwrap()), ["libs/part/dev.db"]);

    sandbox.git(ahead.path.join("libs/part"), &["commit", "-qm", "Mend it", "--allow-empty"]);
    sandbox.git(&ahead.path, &["commit", "-qam", "Use the mended part"]);
    sandbox.git("shop", &["merge", "-q", "ahead"]);
    assert!(refusal(&sandbox, &ahead).contains("Mend it"));
    let history = remove(&sandbox, &ahead, "--force").unwrap().join(".git-submodules/libs/part");
    assert!(sandbox.git(history, &["--git-dir=.", "--work-tree=.", "log"]).contains("Mend it"));
}

#[test]
fn a_folder_that_was_deleted_by_hand_can_be_removed_or_made_again() {
    let sandbox = shop(&[("a.txt", "a")]);
    let [listed, pruned, wanted] = ["listed", "pruned", "wanted"].map(|it| create(&sandbox, it));
    sandbox.git("shop", &["worktree", "remove", pruned.path.to_str().unwrap()]);
    for made in [&listed, &wanted] {
        fs::remove_dir_all(&made.path).unwrap();
    }
    remove(&sandbox, &listed, "");
    remove(&sandbox, &pruned, "");
    let again = create(&sandbox, "wanted");
    assert_ne!(again.workspace, wanted.workspace);
    sandbox.type_line(&again.pane, "echo found-$(cat a.txt)");
    sandbox.wait_for_text(&again.pane, "found-a");
    assert_eq!(cli_error(&sandbox, &removing(&wanted, ""))["code"], "not_linked_worktree");
    assert_eq!(sandbox.git("shop", &["worktree", "list"]).lines().count(), 2);
}

#[test]
fn a_locked_worktree_stays_whole() {
    let sandbox = shop(&[]);
    let made = create(&sandbox, "side");
    sandbox.git(&made.path, &["worktree", "lock", "."]);
    assert!(text(&cli_error(&sandbox, &removing(&made, "--force"))["message"]).contains("locked"));
    assert!(made.path.join(".gitignore").exists());
}

/// Starts adding the worktree `side`, and returns once git is in the middle of its files.
fn begin_slowly(sandbox: &Sandbox) {
    sandbox
        .script("slow", ": >\"$HOME/begun\"; until [ -e \"$HOME/go\" ]; do sleep 0.05; done; cat");
    sandbox.git("shop", &["config", "filter.slow.smudge", "slow"]);
    let params = json!({"cwd": sandbox.home().join("shop"), "branch": "side"});
    sandbox.request("worktree.create", params).unwrap();
    wait_until("the filter", || sandbox.home().join("begun").exists());
}

const SLOW_SHOP: [(&str, &str); 3] =
    [(".gitattributes", "z filter=slow"), ("z", "last"), (".worktreeinclude", ".env")];

#[test]
fn a_worktree_that_a_crash_interrupts_is_finished_when_asked_for_again() {
    let sandbox = shop(&SLOW_SHOP);
    begin_slowly(&sandbox);
    crash(&sandbox);
    sandbox.write("go", "");
    let made = create(&sandbox, "side");
    assert_eq!(["z", ".env"].map(|it| sandbox.read(made.path.join(it))), ["last", "KEY=secret\n"]);
    assert_eq!(labels(&sandbox), ["shop", "side"]);
}

#[test]
fn a_worktree_that_a_power_cut_leaves_half_made_is_undone() {
    let sandbox = shop(&SLOW_SHOP);
    begin_slowly(&sandbox);
    // Stopped first, so that none of them tidies up after another.
    sandbox.processes().into_iter().for_each(|pid| drop(process::signal(pid, Signal::STOP)));
    sandbox.kill_all();
    sandbox.start_server();
    let listed = sandbox.api("worktree.list", json!({"cwd": sandbox.home().join("shop")}));
    assert_has(&listed, json!({"worktrees": [{"branch": "main"}]}));
    assert_eq!(sandbox.git("shop", &["branch"]), "* main\n");
    sandbox.write("go", "");
    assert!(create(&sandbox, "side").path.ends_with("side"));
}

#[test]
fn a_branch_of_the_remote_is_checked_out_and_tracked() {
    let sandbox = server();
    sandbox.repository("hub", &[]);
    for branch in ["review", "named"] {
        sandbox.git("hub", &["checkout", "-qb", branch, "main"]);
        sandbox.git("hub", &["commit", "-qm", branch, "--allow-empty"]);
    }
    sandbox.git("hub", &["checkout", "-q", "main"]);
    sandbox.git("", &["clone", "-q", "hub", "shop"]);
    for (asked, branch) in [("review --base main", "review"), ("origin/named", "named")] {
        let path = create(&sandbox, asked).path;
        assert_eq!(
            sandbox.git(&path, &["status", "-sb"]),
            format!("## {branch}...origin/{branch}\n")
        );
        assert_eq!(sandbox.git(&path, &["log", "-1", "--format=%s"]).trim(), branch);
    }
}

#[test]
fn in_the_interface_a_worktree_starts_from_the_main_line_and_the_dialog_says_so() {
    let sandbox = shop(&[]);
    let first = create(&sandbox, "first --focus");
    sandbox.git(&first.path, &["commit", "-qm", "The first agent's", "--allow-empty"]);
    let screen = Screen::attach(&sandbox, 110, 30);
    screen.wait_for("first");
    screen.send("\x02G");
    screen.wait_for("A new branch starts from main");
    screen.send("second\r");
    wait_until("the workspace", || labels(&sandbox).len() == 3);
    assert_eq!(sandbox.git("shop", &["log", "--format=%s", "second"]), "Start\n");
}
