//! What scripts, plugins and worktrees do to the screen of an attached person.

use muster_testkit::Screen;

use super::*;

fn attached(sandbox: &Sandbox, showing: &str) -> Screen {
    let screen = Screen::attach(sandbox, 110, 30);
    screen.wait_for(showing);
    screen
}

#[test]
fn a_script_scrolls_a_pane_and_shows_a_notification_in_a_corner() {
    let sandbox = server();
    let pane = run(&sandbox, "seq -f 'row %g.' 200");
    let screen = attached(&sandbox, "row 200.");
    sandbox.api("pane.scroll", json!({"pane_id": pane, "offset_from_bottom": 150}));
    screen.wait_for("row 50.");
    sandbox.api("pane.scroll", json!({"pane_id": pane, "offset_from_bottom": 0}));
    screen.wait_for("row 200.");

    assert_eq!(
        cli(&sandbox, "notification show Deployed --position top-left").json()["shown"],
        true
    );
    let shown = screen.wait_for("Deployed");
    assert!(shown.lines().take(5).any(|row| row.contains("Deployed")), "{shown}");
}

#[test]
fn a_view_filters_and_orders_the_sidebars_agents() {
    let sandbox = server();
    for (agent, state, rank) in
        [("ant", "blocked", 1), ("bee", "working", 2), ("cow", "blocked", 3)]
    {
        let pane = run(&sandbox, "");
        sandbox.api(
            "pane.report_agent",
            json!({"pane_id": pane, "source": "a", "agent": format!("{agent}bot"), "state": state}),
        );
        cli(&sandbox, &format!("pane report-metadata {pane} --source a --token rank={rank}")).ok();
    }
    run(&sandbox, "");
    cli(&sandbox, "workspace focus w4").ok();
    let screen = attached(&sandbox, "beebot");
    let filter =
        json!({"op": "not", "filter": {"op": "eq", "field": "status", "value": "working"}});
    let sort = json!([{"field": {"token": "rank"}, "order": "desc"}]);
    sandbox.api("agent.view.set", json!({"source": "mine", "filter": filter, "sort": sort}));
    screen.wait_until("cow above ant, and no bee", |shown| {
        let [ant, bee, cow] = ["antbot", "beebot", "cowbot"].map(|name| shown.find(name));
        bee.is_none() && cow.is_some() && cow < ant
    });
}

#[test]
fn a_worktree_is_created_and_removed_with_keys() {
    let sandbox = sandbox();
    sandbox.configure("[keys]\nremove_worktree = 'prefix+shift+y'");
    sandbox.start_server();
    sandbox.repository("shop", &[("muster.toml", "[worktree]\nsetup = 'true'")]);
    sandbox.open_pane("shop");
    let screen = attached(&sandbox, "shop");
    screen.press(&["ctrl+b", "G"]);
    screen.wait_for("worktree");
    screen.send("basket\r");
    let focused = json!({"workspace": {"label": "basket", "focused": true}});
    wait_for_result(&sandbox, "workspace.get", json!({"workspace_id": "w2"}), focused);
    screen.wait_for("· basket");

    screen.wait_for("Type yes");
    screen.send("yes\r");
    screen.wait_for("set-up done");

    let draft = sandbox.write(".muster/worktrees/shop/basket/draft.txt", "");
    screen.press(&["ctrl+b", "Y"]);
    screen.wait_for("Remove");
    screen.press(&["y"]);
    screen.wait_for("?? draft.txt");
    assert!(draft.exists());
    screen.press(&["y"]);
    wait_for_result(&sandbox, "workspace.list", json!({}), json!({"workspaces": [{}]}));
    assert!(!draft.exists());
}

#[test]
fn an_agent_is_attached_to_with_no_chrome() {
    let sandbox = server();
    let pane = run(&sandbox, "echo ready; while read -r line; do echo $line $(stty size); done");
    cli(&sandbox, &format!("pane report-agent {pane} --source a --agent bot --state idle")).ok();
    cli(&sandbox, &format!("agent rename {pane} helper")).ok();
    assert_eq!(cli_error(&sandbox, "agent attach nobody")["code"], "agent_not_found");
    let attach = |line: &str| {
        let mut command = sandbox.command();
        command.args(line.split(' '));
        let screen = Screen::run(command, 50, 8);
        assert!(screen.wait_for("ready").starts_with("ready\n"));
        screen
    };
    let mut first = attach("agent attach helper");
    first.send("size\r");
    first.wait_for("size 8 50");

    let mut second = attach(&format!("terminal attach {pane} --takeover"));
    assert_eq!(first.wait_for_exit(), 1);
    first.wait_for("took over");
    second.press(&["ctrl+b", "q"]);
    assert_eq!(second.wait_for_exit(), 0);
}
