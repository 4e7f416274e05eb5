//! Saved machines: their list, commands on them, and one interface over all.

use muster_testkit::{Ran, Sandbox, Screen};
use serde_json::json;

use super::host::{Host, Network};
use super::{check_shell, laptop, run_on_screen};

const FILE: &str = ".config/muster/machines.toml";

fn saved(laptop: &Sandbox, name: &str) -> Host {
    laptop.run(&["machine", "add", name]).ok();
    Host::new(laptop, name)
}

fn start_with_workspace(sandbox: &Sandbox, label: &str) -> String {
    sandbox.start_server();
    let created = sandbox.api("workspace.create", json!({ "label": label }));
    created["root_pane"]["pane_id"].as_str().unwrap().to_owned()
}

#[test]
fn machines_are_added_listed_and_removed() {
    let laptop = laptop();
    laptop.run(&["machine", "add", "gpu", "ssh://me@10.0.0.7:2222", "--session", "train"]).ok();
    laptop.run(&["machine", "add", "me@desk.example"]).ok();
    let gpu = json!({ "name": "gpu", "host": "ssh://me@10.0.0.7:2222", "session": "train", "enabled": true });
    let desk = json!({ "name": "desk.example", "host": "me@desk.example", "session": null, "enabled": true });
    assert_eq!(laptop.json(&["machine", "list", "--json"])["machines"], json!([desk, gpu]));

    for (args, words) in [
        (&["machine", "add", "gpu", "other"][..], "already"),
        (&["machine", "add", "a b", "other"], "no machine name"),
        (&["machine", "add", "a;b"], "no host"),
        (&["machine", "remove", "nope"], "no machine"),
        (&["--machine", "nope", "status"], "no machine"),
    ] {
        let ran = laptop.run(args);
        assert!(ran.code == 1 && ran.stderr.contains(words), "{ran:#?}");
    }
    laptop.run(&["machine", "remove", "desk.example"]).ok();
    assert_eq!(laptop.json(&["machine", "list", "--json"])["machines"], json!([gpu]));
}

#[test]
fn a_version_1_file_opens_as_editors_save_it_and_a_damaged_one_is_left_alone() {
    let laptop = laptop();
    let text = include_str!("../fixtures/machines-1.toml");
    laptop.write(FILE, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    laptop.run(&["machine", "add", "new"]).ok();
    let list = laptop.run(&["machine", "list"]).ok();
    assert!(["desk", "train", "new"].iter().all(|word| list.contains(word)), "{list}");
    assert!(laptop.read(FILE).contains("# In the basement."));

    laptop.write(FILE, "[machines.gpu]\nhost = '-oProxyCommand=x'\n");
    let ran = laptop.run(&["machine", "add", "new"]);
    assert!(ran.stderr.contains("machines.toml") && ran.stderr.contains("line 2"), "{ran:#?}");
    assert!(laptop.read(FILE).contains("ProxyCommand"));
}

#[test]
fn a_command_runs_there_with_its_own_words_outputs_and_status() {
    let laptop = laptop();
    let host = saved(&laptop, "gpu");
    host.far.write("rc", "printf noise; echo noise >&2");
    start_with_workspace(&host.far, "first");

    let label = r#"it's $(touch made) `x` \" ! 日本"#;
    laptop.json(&["workspace", "create", "--machine", "gpu", "--label", label]);
    assert_eq!(host.far.api("workspace.list", json!({}))["workspaces"][1]["label"], label);
    let missing = ["pane", "get", "w9:p9"];
    let ran = Ran::of(laptop.command().args(["--machine", "gpu"]).args(missing), "");
    let direct = host.far.run(&missing);
    assert_eq!((ran.code, ran.stdout, ran.stderr), (1, direct.stdout, direct.stderr));
}

#[test]
#[ignore = "needs root, as only root's sshd can give a login a terminal"]
fn a_command_from_a_terminal_gets_one_there() {
    let laptop = laptop();
    let host = saved(&laptop, "gpu");
    start_with_workspace(&host.far, "first");
    let mut on_terminal = run_on_screen(&laptop, &["--remote", "gpu", "workspace", "list"]);
    assert_eq!(on_terminal.wait_for_exit(), 0);
    assert!(on_terminal.text().contains("first"));
}

#[test]
fn one_interface_shows_every_machine_and_a_stalled_one_holds_up_nothing() {
    let laptop = laptop();
    let (gpu, desk) = (saved(&laptop, "gpu"), saved(&laptop, "desk"));
    start_with_workspace(&laptop, "here");
    start_with_workspace(&desk.far, "notes");
    let pane = start_with_workspace(&gpu.far, "train");
    let report = json!({ "pane_id": pane, "source": "test", "agent": "tuner", "state": "blocked" });
    gpu.far.api("pane.report_agent", report);
    desk.set_network(Network::Frozen);

    let screen = Screen::attach(&laptop, 120, 30);
    for text in ["here", "gpu: train", "tuner", "1 needs you", "desk"] {
        screen.wait_for(text);
    }
    check_shell(&screen, "local");
    click(&screen, "gpu: train");
    check_shell(&screen, "far");
    assert!(gpu.far.pane_text(&pane).contains("far-42"));

    desk.set_network(Network::Up);
    screen.wait_for("desk: notes");
    gpu.far.run(&["server", "stop"]).ok();
    screen.wait_for("stopped");
    click(&screen, "desk: notes");
    check_shell(&screen, "third");
}

#[test]
fn a_running_interface_follows_the_list() {
    let laptop = laptop();
    let screen = Screen::attach(&laptop, 120, 30);
    screen.wait_for("$");
    let host = Host::new(&laptop, "gpu");
    start_with_workspace(&host.far, "train");
    laptop.run(&["machine", "add", "gpu"]).ok();
    click(&screen, "gpu: train");
    check_shell(&screen, "far");
    laptop.run(&["machine", "remove", "gpu"]).ok();
    screen.wait_until("the machine to go", |shown| !shown.contains("gpu"));
    check_shell(&screen, "local");
}

fn click(screen: &Screen, sidebar_text: &str) {
    let shown = screen.wait_for(sidebar_text);
    let row = 1 + shown.lines().position(|line| line.contains(sidebar_text)).unwrap();
    screen.send(format!("\x1b[<0;6;{row}M\x1b[<0;6;{row}m"));
}
