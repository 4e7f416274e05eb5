//! `muster mcp`, and the stand-in for tmux that `muster team` gives Claude Code.

use super::*;

/// Has the agent make one request of `muster mcp`, and gives its result.
fn ask_server(fleet: &Fleet, agent: &str, method: &str, params: Value) -> Value {
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    let lines = [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": method, "params": params }),
    ];
    fleet.sandbox.write("requests", lines.map(|it| format!("{it}\n")).concat());
    fleet.sandbox.write("responses", "");
    fleet.sandbox.script("ask", r#"{ cat ~/requests; until grep -q '"id":2' ~/responses; do sleep 0.02; done; } | muster mcp >> ~/responses"#);
    fleet.prompt(agent, "ask", &["--wait"]);
    serde_json::from_str::<Value>(fleet.sandbox.read("responses").lines().last().unwrap()).unwrap()
        ["result"]
        .take()
}

fn tool(fleet: &Fleet, name: &str, arguments: Value) -> Value {
    let result =
        ask_server(fleet, "lead", "tools/call", json!({ "name": name, "arguments": arguments }));
    serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap()
}

#[test]
fn tools_have_their_operations_parameters_and_act_in_the_callers_project() {
    let fleet = Fleet::with("");
    fleet.start("lead");
    let tools = ask_server(&fleet, "lead", "tools/list", json!({}))["tools"].take();
    let add = tools.as_array().unwrap().iter().find(|it| it["name"] == "task_add").unwrap();
    assert_eq!(
        (&add["inputSchema"]["required"], &add["inputSchema"]["properties"]["cwd"]),
        (&json!(["title"]), &Value::Null)
    );
    assert_eq!(
        tool(&fleet, "goal_start", json!({ "title": "Round right" }))["goal"]["goal_id"],
        "G-0001"
    );
    assert_eq!(
        tool(&fleet, "task_add", json!({ "title": "Find it" }))["task"]["goal_id"],
        "G-0001"
    );
    tool(&fleet, "decision_open", json!({ "text": "Up or down?" }));
    wait_until("the question", || fleet.inbox().iter().any(|it| it["text"] == "Up or down?"));
    assert_eq!(tool(&fleet, "goal_show", json!({ "cwd": "/" }))["code"], "invalid_request");
}

#[test]
fn an_agent_started_by_a_tool_takes_no_arguments_and_only_a_person_answers_it() {
    let fleet = Fleet::with("");
    fleet.start("lead");
    assert_eq!(
        tool(&fleet, "agent_start", json!({ "name": "mate", "kind": "robot", "args": ["--yolo"] }))
            ["code"],
        "out_of_reach"
    );
    let pane =
        tool(&fleet, "agent_start", json!({ "name": "mate", "kind": "robot" }))["agent"]["pane_id"]
            .take();
    tool(
        &fleet,
        "agent_prompt",
        json!({ "target": "mate", "text": "report blocked; read answer" }),
    );
    assert_eq!(
        tool(&fleet, "agent_wait", json!({ "target": "mate", "until": ["blocked"] }))["agent"]["pane_id"],
        pane
    );
    assert_eq!(
        tool(&fleet, "agent_answer", json!({ "target": "mate", "text": "yes" }))["code"],
        "out_of_reach"
    );
    fleet.prompt("lead", "muster agent send-keys mate enter 2> ~/refusal", &["--wait"]);
    assert!(fleet.sandbox.read("refusal").contains("only they may answer"));
    fleet.sandbox.run(&["agent", "send-keys", "mate", "enter"]).ok();
    fleet.sandbox.run(&["agent", "wait", "mate", "--until", "done,idle"]).ok();
}

#[test]
fn codex_gets_the_server_beside_its_own_settings_and_loses_it_again() {
    let fleet = Fleet::with("");
    let own = "# mine\nmodel = 'x'\n\n[mcp_servers.docs]\ncommand = 'docs'\n";
    fleet.sandbox.write(".codex/config.toml", own);
    fleet.sandbox.run(&["integration", "install", "codex"]).ok();
    let settings = fleet.sandbox.read(".codex/config.toml");
    assert!(settings.starts_with(own) && settings.contains("[mcp_servers.muster]"), "{settings}");
    fleet.sandbox.run(&["integration", "uninstall", "codex"]).ok();
    assert_eq!(fleet.sandbox.read(".codex/config.toml"), own);
}

#[test]
fn a_teammate_opens_under_its_lead_with_its_variables_and_shells_keep_the_real_tmux() {
    const CLAUDE: &str = r#"
team() { tmux -S "${TMUX%%,*}" "$@"; }
export API_KEY="it's secret"
mate=$(team split-window -d -t %0 -h -P -F '#{pane_id}' -- cat)
team select-pane -t $mate -T alice; team set-option -p -t $mate remain-on-exit failed
team respawn-pane -k -t $mate -- 'echo "$API_KEY $MUSTER_PANE_ID" > ~/mate; robot'
team list-panes -t @0 > ~/panes; tmux ls > ~/real
read line; team kill-pane -t $mate"#;
    let fleet = Fleet::with("");
    fleet.sandbox.script("claude", CLAUDE);
    fleet.sandbox.script("tmux", r#"echo "real $* [$TMUX]""#);
    let lead = fleet.sandbox.open_pane("billing");
    fleet.sandbox.type_line(&lead, "muster team");
    fleet.wait_for("w1:p2", "/agent", json!("robot"));
    wait_until("the real one", || fleet.sandbox.read("real") == "real ls []\n");
    assert_eq!(
        [fleet.sandbox.read("mate"), fleet.sandbox.read("panes")],
        ["it's secret w1:p2\n", "%0\n%1\n"]
    );
    let mut mate = fleet.agent("w1:p2");
    mate["label"] = fleet.sandbox.json(&["board", "--json"])["rows"][1]["name"].take();
    assert_eq!([&mate["label"], &mate["started_by"]], ["alice", &lead]);
    fleet.sandbox.type_line(&lead, "");
    wait_until("its end", || {
        fleet.sandbox.try_api("pane.get", json!({ "pane_id": "w1:p2" })).is_err()
    });
}
