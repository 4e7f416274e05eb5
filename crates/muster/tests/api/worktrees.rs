//! Git worktrees as workspaces.

use std::path::{Path, PathBuf};

use muster_testkit::Screen;

use super::*;

/// A server, and a repository called `shop` with these files and an ignored `.env`.
pub fn shop(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = server();
    sandbox.repository("shop", &[files, &[(".gitignore", ".env\ncache/\n")]].concat());
    sandbox.write("shop/.env", "KEY=secret\n");
    sandbox
}

pub struct Worktree {
    pub workspace: String,
    pub pane: String,
    pub path: PathBuf,
    reply: Value,
}

pub fn create(sandbox: &Sandbox, branch: &str) -> Worktree {
    let reply = cli(sandbox, &format!("worktree create --cwd shop --branch {branch}")).json();
    let (workspace, pane) = (&reply["workspace"]["workspace_id"], &reply["root_pane"]["pane_id"]);
    let path = text(&reply["worktree"]["path"]).into();
    Worktree { workspace: text(workspace), pane: text(pane), path, reply }
}

pub fn labels(sandbox: &Sandbox) -> Vec<String> {
    let listed = sandbox.api("workspace.list", json!({}));
    listed["workspaces"].as_array().unwrap().iter().map(|it| text(&it["label"])).collect()
}

#[test]
fn worktrees_stand_under_their_repository_and_outlive_its_workspace() {
    let sandbox = shop(&[]);
    sandbox.open_pane("shop");
    cli(&sandbox, "workspace create --label other --cwd bin --focus").ok();
    let made = create(&sandbox, "Fix/Log_in");
    assert!(made.path.ends_with("worktrees/shop/fix-log-in"), "{:?}", made.path);
    let origin = json!({"repo_name": "shop", "is_linked_worktree": true});
    assert_has(&made.reply["workspace"], json!({"focused": false, "worktree": origin}));
    assert_eq!(labels(&sandbox), ["shop", "Fix/Log_in", "other"]);

    cli(&sandbox, "pane close w1:p1").ok();
    assert_eq!(labels(&sandbox), ["Fix/Log_in", "other"]);
    let again = cli(&sandbox, "worktree open --cwd shop --branch Fix/Log_in").json();
    assert_has(
        &again,
        json!({"already_open": true, "workspace": {"workspace_id": made.workspace}}),
    );
    assert_eq!(labels(&sandbox), ["shop", "Fix/Log_in", "other"]);
    cli(&sandbox, "workspace close 1").ok();
    assert_eq!(labels(&sandbox), ["Fix/Log_in", "other"]);
}

#[test]
fn a_new_worktree_gets_the_listed_files_and_a_port_of_its_own() {
    let sandbox = shop(&[
        ("muster.toml", "[worktree]\ncopy = ['.env']\n"),
        (".worktreeinclude", "cache/keep\r\n"),
    ]);
    sandbox.write("shop/cache/keep", "kept");
    sandbox.write("shop/cache/skip", "skipped");
    let (one, two) = (create(&sandbox, "one"), create(&sandbox, "two"));
    let files = [".env", "cache/keep", "cache/skip"].map(|name| sandbox.read(one.path.join(name)));
    assert_eq!(files, ["KEY=secret\n", "kept", ""]);

    let ports = [&one, &two].map(|made| made.reply["worktree"]["port"].as_u64().unwrap());
    assert!(ports[0].abs_diff(ports[1]) >= 10);
    let later = cli(&sandbox, &format!("tab create --workspace {}", two.workspace)).json();
    for (pane, port) in [(one.pane, ports[0]), (text(&later["root_pane"]["pane_id"]), ports[1])] {
        sandbox.type_line(&pane, "echo ports $PORT $MUSTER_PORT");
        sandbox.wait_for_text(&pane, &format!("ports {port} {port}"));
    }
}

#[test]
fn set_up_runs_only_what_a_person_has_trusted() {
    let sandbox = shop(&[
        ("muster.toml", "[worktree]\nsetup = 'sh setup.sh'\n"),
        ("setup.sh", "echo $PORT >ready"),
    ]);
    let first = create(&sandbox, "first");
    assert_eq!(first.reply["preparation"]["setup"], "needs_trust");
    sandbox.wait_for_text(&first.pane, "is not trusted");
    let mut trust = sandbox.command();
    trust.args(["worktree", "trust"]).current_dir(&first.path);
    assert_eq!(Ran::of(&mut trust, "yes\n").code, 1);
    assert!(!first.path.join("ready").exists());

    let mut person = Screen::run(trust, 80, 12);
    assert!(person.wait_for("Type yes").contains("echo $PORT >ready"));
    person.send("yes\r");
    assert_eq!(person.wait_for_exit(), 0);
    let second = create(&sandbox, "second --wait");
    assert_eq!(
        sandbox.read(second.path.join("ready")),
        format!("{}\n", second.reply["worktree"]["port"])
    );

    sandbox.write("shop/setup.sh", "echo something else");
    sandbox.git("shop", &["commit", "-qam", "Change the script"]);
    let third = cli(&sandbox, "worktree create --cwd shop --wait");
    assert!(third.code == 1 && third.stderr.contains("is not trusted"), "{third:?}");
    assert!(third.stdout.contains("needs_trust"), "{third:?}");
}

#[test]
fn removal_lists_the_work_that_it_would_lose() {
    let sandbox = shop(&[("a.txt", "a")]);
    let made = create(&sandbox, "side");
    let remove = format!("worktree remove --workspace {}", made.workspace);
    let refusal = || {
        let error = cli_error(&sandbox, &remove);
        assert_eq!(error["code"], "dirty_worktree_requires_force");
        text(&error["message"])
    };
    sandbox.git(&made.path, &["commit", "-qm", "Note an idea", "--allow-empty"]);
    assert!(refusal().contains("Note an idea"));
    sandbox.write(made.path.join("a.txt"), "changed");
    sandbox.write(made.path.join("new.txt"), "new");
    assert!(refusal().contains("uncommitted:\n   M a.txt\n  ?? new.txt"), "{}", refusal());
    sandbox.git(&made.path, &["add", "-A"]);
    sandbox.git(&made.path, &["commit", "-qm", "Add the basket"]);
    assert!(refusal().contains("Add the basket"));

    sandbox.git("shop", &["merge", "-q", "--squash", "side"]);
    sandbox.git("shop", &["commit", "-qm", "Take the basket"]);
    let mut events = subscribe(&sandbox, json!({"type": "worktree.removed"}));
    assert_has(&cli(&sandbox, &remove).json(), json!({"forced": false, "path": made.path}));
    assert_eq!(events.next().unwrap()["data"]["worktree"]["branch"], "side");
    assert_eq!((made.path.exists(), labels(&sandbox)), (false, vec!["shop".to_owned()]));
    sandbox.git("shop", &["rev-parse", "--verify", "side"]);
}

#[test]
fn a_refused_worktree_leaves_no_branch_and_no_workspace() {
    let sandbox = shop(&[]);
    sandbox.open_pane("shop");
    for (line, code) in [
        ("create --cwd bin", "not_git_worktree"),
        ("create --branch 'a b'", "invalid_request"),
        ("create --branch=--force", "invalid_request"),
        ("create --branch main", "worktree_create_failed"),
        ("create --branch new --base none", "worktree_create_failed"),
        ("create --branch new --path bin", "worktree_create_failed"),
        ("create --branch new --path .gitconfig/below", "worktree_create_failed"),
        ("open --branch none", "worktree_not_found"),
        ("open", "invalid_request"),
        ("remove --workspace w1 --force", "not_linked_worktree"),
    ] {
        assert_eq!(cli_error(&sandbox, &format!("worktree {line}"))["code"], code, "{line}");
    }
    assert_refused(&sandbox, "worktree.list", json!({"cwd": "shop"}), "invalid_request");
    assert_eq!(sandbox.git("shop", &["branch"]), "* main\n");
    assert_eq!(labels(&sandbox), ["shop"]);
}

#[test]
fn many_are_created_at_once() {
    let sandbox = shop(&[]);
    let params = json!({"cwd": sandbox.home().join("shop")});
    let asked: Vec<_> =
        (0..4).map(|_| sandbox.request("worktree.create", params.clone()).unwrap()).collect();
    let made = asked
        .into_iter()
        .map(|reply| json_lines(reply).next().unwrap()["result"]["worktree"].take());
    let made: Vec<_> = made.collect();
    assert!(made.iter().all(|it| Path::new(&text(&it["path"])).is_dir()));
    let ports: std::collections::BTreeSet<_> = made.iter().map(|it| it["port"].as_u64()).collect();
    assert_eq!((ports.len(), labels(&sandbox).len()), (4, 5));
}

#[test]
fn ports_of_the_first_release_are_kept() {
    let sandbox = shop(&[]);
    let stored = include_str!("fixtures/worktree-ports-v1.json");
    let stored = stored.replace("/HOME", sandbox.home().to_str().unwrap());
    sandbox.write(".local/state/muster/worktree-ports.json", stored);
    sandbox.git("shop", &["worktree", "add", "-q", "../side"]);
    assert_eq!(
        cli(&sandbox, "worktree open --cwd shop --path side").json()["worktree"]["port"],
        24560
    );
}

#[test]
fn after_a_removal_the_focus_goes_to_the_repository() {
    let sandbox = super::server();
    let root = sandbox.repository("shop", &[]);
    let create = |branch| {
        let params = json!({"cwd": root, "branch": branch, "focus": true});
        sandbox.api("worktree.create", params)["workspace"]["workspace_id"].take()
    };
    let [_, second, _] = ["one", "two", "three"].map(create);
    sandbox.api("workspace.focus", json!({"workspace_id": second}));
    sandbox.api("worktree.remove", json!({"workspace_id": second}));
    assert_eq!(sandbox.api("pane.current", json!({}))["pane"]["cwd"], json!(root));
}

#[test]
fn a_repository_that_hides_in_dot_bare_is_named_for_its_folder() {
    let sandbox = super::server();
    sandbox.repository("hub", &[]);
    sandbox.git("", &["clone", "-q", "--bare", "hub", "shop/.bare"]);
    let folder = sandbox.write("shop/.git", "gitdir: .bare\n").with_file_name("");
    let made = sandbox.api("worktree.create", json!({"cwd": folder, "branch": "side"}));
    assert_eq!(made["workspace"]["worktree"]["repo_name"], "shop");
}
