//! Plugins: their list, actions, hooks, panes and links, and installing them.

use super::*;

const HEAD: &str = "id = 'Test.kit'\nname = 'Kit'\nversion = '1.0.0'\n\
                    min_herdr_version = '0.8.0'\nplatforms = ['linux', 'macos']\n";

/// A manifest's table whose command is a shell script.
fn entry(table: &str, fields: &str, script: &str) -> String {
    format!("[[{table}]]\n{}\ncommand = ['sh', '-c', '''{script}''']\n", fields.replace("; ", "\n"))
}

fn action(id: &str, script: &str) -> String {
    entry("actions", &format!("id = '{id}'; title = 'T'"), script)
}

/// A server with one pane, and a plugin that was linked before it started.
fn with_plugin(entries: &str) -> Sandbox {
    let sandbox = sandbox();
    sandbox.write("kit/herdr-plugin.toml", format!("{HEAD}{entries}"));
    cli(&sandbox, "plugin link kit").ok();
    sandbox.start_server();
    run(&sandbox, "echo see https://example.com/issues/7, please");
    sandbox
}

/// The newest command's log, once it has what is wanted.
#[track_caller]
fn wait_for_log(sandbox: &Sandbox, wanted: Value) -> Value {
    let params = json!({"limit": 1});
    wait_for_result(sandbox, "plugin.log.list", params, json!({"logs": [wanted]}))["logs"][0].take()
}

fn printed(sandbox: &Sandbox) -> String {
    text(&wait_for_log(sandbox, json!({"status": "succeeded"}))["stdout"])
}

#[test]
fn an_action_runs_in_its_directory_with_its_variables_and_a_herdr_that_is_muster() {
    let script = r#"echo "$PWD $HERDR_ENV $HERDR_PLUGIN_ID $HERDR_PLUGIN_ACTION_ID $HERDR_PANE_ID"
        echo "$HERDR_PLUGIN_CONFIG_DIR $HERDR_PLUGIN_STATE_DIR $MUSTER_PLUGIN_ROOT"
        herdr tab rename "$HERDR_TAB_ID" renamed >/dev/null; echo "$HERDR_PLUGIN_CONTEXT_JSON" >context"#;
    let sandbox = with_plugin(&action("show", script));
    cli(&sandbox, "plugin action invoke Test.kit.show").ok();
    let expected = "~/kit 1 Test.kit show w1:p1\n\
        ~/.config/muster/plugins/config/%54est.kit ~/.local/state/muster/plugins/%54est.kit ~/kit\n";
    assert_eq!(printed(&sandbox).replace(sandbox.home().to_str().unwrap(), "~"), expected);
    let context = json!({"invocation_source": "cli", "workspace_label": "~", "tab_id": "w1:t1"});
    assert_has(&serde_json::from_str(&sandbox.read("kit/context")).unwrap(), context);
    assert_eq!(cli(&sandbox, "tab get w1:t1").json()["tab"]["label"], "renamed");
}

#[test]
fn failures_are_logged_and_output_is_bounded() {
    let missing = "[[actions]]\nid = 'missing'\ntitle = 'T'\ncommand = ['./none']\n";
    let sandbox = with_plugin(&(action("loud", "seq 100000; echo why >&2; exit 3") + missing));
    cli(&sandbox, "plugin action invoke loud").ok();
    let log =
        wait_for_log(&sandbox, json!({"status": "failed", "exit_code": 3, "stderr": "why\n"}));
    assert_eq!(text(&log["stdout"]).len(), 64 << 10);
    cli(&sandbox, "plugin action invoke missing").ok();
    assert!(text(&wait_for_log(&sandbox, json!({"status": "failed"}))["error"]).contains("none"));
}

#[test]
fn hooks_run_at_the_start_and_for_the_subject_of_each_event() {
    let hook = "echo $HERDR_PLUGIN_EVENT $HERDR_TAB_ID >&2; echo \"$HERDR_PLUGIN_EVENT_JSON\"";
    let sandbox =
        with_plugin(&(entry("startup", "", hook) + &entry("events", "on = 'tab.renamed'", hook)));
    wait_for_log(&sandbox, json!({"event": "startup", "stderr": "startup\n"}));
    run(&sandbox, "");
    cli(&sandbox, "tab rename w2:t1 logs").ok();
    let log = wait_for_log(&sandbox, json!({"stderr": "tab.renamed w2:t1\n"}));
    let envelope =
        json!({"event": "tab_renamed", "data": {"type": "tab_renamed", "label": "logs"}});
    assert_has(&serde_json::from_str(&text(&log["stdout"])).unwrap(), envelope);

    cli(&sandbox, "plugin disable Test.kit").ok();
    cli(&sandbox, "tab rename w2:t1 quiet").ok();
    assert_has(&cli(&sandbox, "plugin log list").json(), json!({"logs": [{}, {}]}));
}

#[test]
fn a_burst_of_events_loses_no_hook() {
    let hook = "while [ ! -e go ]; do sleep 0.2; done; echo ran >>count";
    let sandbox =
        with_plugin(&(entry("events", "on = 'tab.renamed'", hook) + &action("more", "true")));
    (0..40).for_each(|n| {
        drop(sandbox.api("tab.rename", json!({"tab_id": "w1:t1", "label": n.to_string()})))
    });
    assert_eq!(
        cli_error(&sandbox, "plugin action invoke more")["code"],
        "plugin_command_limit_reached"
    );
    sandbox.write("kit/go", "");
    muster_testkit::wait_until("40 hooks", || sandbox.read("kit/count").lines().count() == 40);
}

#[test]
fn an_overlay_gives_focus_and_zoom_back_and_a_popup_is_no_pane() {
    let script =
        "echo \"<$HERDR_PLUGIN_ENTRYPOINT_ID $HERDR_PANE_ID>\" $(stty size) | tee seen; read line";
    let sandbox = with_plugin(&entry("panes", "id = 'board'; title = 'Board'", script));
    let open = "plugin pane open --plugin Test.kit --entrypoint board";
    let opened =
        json!({"plugin_pane": {"pane": {"pane_id": "w1:p2", "label": "Board", "focused": true}}});
    assert_has(&cli(&sandbox, open).json(), opened);
    assert_eq!(cli(&sandbox, "pane layout").json()["layout"]["zoomed"], true);
    sandbox.wait_for_text("w1:p2", "<board w1:p2>");
    sandbox.type_line("w1:p2", "");
    let restored = json!({"layout": {"zoomed": false, "focused_pane_id": "w1:p1", "panes": [{}]}});
    wait_for_result(&sandbox, "pane.layout", json!({}), restored);

    let popup = format!("{open} --placement popup --width 30 --height 10");
    assert_eq!(cli(&sandbox, &popup).json()["type"], "ok");
    muster_testkit::wait_until("the popup", || sandbox.read("kit/seen") == "<board > 8 28\n");
    assert_has(&cli(&sandbox, "pane list").json(), json!({"panes": [{}]}));
    assert_eq!(cli_error(&sandbox, &popup)["code"], "ui_busy");
    sandbox.api("popup.close", json!({}));

    let tab = cli(&sandbox, &format!("{open} --placement tab --no-focus")).json();
    assert_has(
        &tab["plugin_pane"]["pane"],
        json!({"pane_id": "w1:p3", "tab_id": "w1:t2", "focused": false}),
    );
    assert_eq!(cli_error(&sandbox, "plugin pane close w1:p1")["code"], "plugin_pane_not_found");
    assert_eq!(cli(&sandbox, "plugin pane close w1:p3").json()["type"], "plugin_pane_closed");
}

#[test]
fn a_link_goes_to_the_handler_whose_pattern_matches() {
    let handler =
        "[[link_handlers]]\nid = 'issues'\ntitle = 'T'\npattern = '/issues/'\naction = 'open'\n";
    let script = "echo $HERDR_PLUGIN_LINK_HANDLER_ID $HERDR_PLUGIN_CLICKED_URL";
    let sandbox = with_plugin(&(action("open", script) + handler));
    sandbox.wait_for_text("w1:p1", "please");
    let click = |col| {
        sandbox
            .api("pane.link.activate", json!({"pane_id": "w1:p1", "viewport_row": 0, "col": col}))
    };
    assert_has(&click(1), json!({"handled": false, "url": null}));
    assert_has(&click(9), json!({"handled": true}));
    assert_eq!(printed(&sandbox), "issues https://example.com/issues/7\n");
}

#[test]
fn a_custom_command_gets_the_active_pane_and_an_action_the_selection() {
    let sandbox = with_plugin(&action("show", "echo \"$HERDR_PLUGIN_CONTEXT_JSON\""));
    sandbox.configure(
        "[[keys.command]]\nkey = 'prefix+y'\ncommand = 'echo $HERDR_ACTIVE_PANE_ID >active'",
    );
    cli(&sandbox, "server reload-config").ok();
    sandbox.api("command.invoke", json!({"command_id": "0"}));
    muster_testkit::wait_until("the command", || sandbox.read("active") == "w1:p1\n");

    sandbox.wait_for_text("w1:p1", "please");
    let selection =
        json!({"pane_id": "w1:p1", "anchor": {"row": 0, "col": 0}, "cursor": {"row": 0, "col": 2}});
    sandbox.api("command.invoke", json!({"command_id": "Test.kit.show", "selection": selection}));
    assert_has(&serde_json::from_str(&printed(&sandbox)).unwrap(), json!({"selected_text": "see"}));
}

#[test]
fn refusals_name_their_cause_and_a_broken_manifest_stays_listed() {
    let foreign = entry("actions", "id = 'foreign'; title = 'T'; platforms = ['windows']", "true");
    let sandbox = with_plugin(&(action("go", "true") + &foreign));
    let twin = format!("\u{feff}{}{}", HEAD.replace("Test.kit", "twin"), action("go", "true"));
    sandbox.write("twin/herdr-plugin.toml", twin.replace('\n', "\r\n"));
    cli(&sandbox, "plugin link twin/herdr-plugin.toml").ok();
    for (line, code) in [
        ("link bin", "plugin_manifest_not_found"),
        ("enable none", "plugin_not_found"),
        ("action invoke none", "plugin_action_not_found"),
        ("action invoke go", "ambiguous_plugin_action"),
        ("action invoke foreign", "platform_unsupported"),
        ("pane open --plugin twin --entrypoint none", "plugin_pane_not_found"),
    ] {
        assert_eq!(cli_error(&sandbox, &format!("plugin {line}"))["code"], code, "{line}");
    }
    cli(&sandbox, "plugin disable twin").ok();
    assert_eq!(cli_error(&sandbox, "plugin action invoke twin.go")["code"], "plugin_disabled");

    sandbox.write("kit/herdr-plugin.toml", "[[");
    let listed = cli(&sandbox, "plugin list --plugin Test.kit --json").json();
    assert!(text(&listed["plugins"][0]["warnings"][0]).contains("herdr-plugin.toml"), "{listed}");
    assert_eq!(
        cli_error(&sandbox, "plugin action invoke Test.kit.go")["code"],
        "plugin_manifest_unavailable"
    );
    assert_eq!(cli(&sandbox, "plugin unlink Test.kit").json()["removed"], true);
    assert_eq!(sandbox.read("kit/herdr-plugin.toml"), "[[");
}

#[test]
fn an_install_needs_a_yes_builds_and_keeps_the_old_one_if_the_build_fails() {
    let sandbox = sandbox();
    let manifest = |build| format!("{HEAD}{}", entry("build", "", build));
    let origin = sandbox
        .repository("hub/acme/kit.git", &[("sub/herdr-plugin.toml", &manifest("touch built"))]);
    let redirect = format!("url.file://{}/hub/.insteadOf", sandbox.home().display());
    sandbox.git("", &["config", "--global", &redirect, "https://github.com/"]);
    let plugins = || cli(&sandbox, "plugin list --json").json()["plugins"].take();

    let unasked = cli(&sandbox, "plugin install acme/kit/sub");
    assert!(unasked.code == 1 && unasked.stderr.contains("touch built"), "{unasked:?}");
    assert_eq!(plugins(), json!([]));
    cli(&sandbox, "plugin install acme/kit/sub --ref main --yes").ok();
    assert_has(
        &plugins(),
        json!([{"source": {"kind": "github", "owner": "acme", "subdir": "sub"}}]),
    );
    let built = std::path::Path::new(&text(&plugins()[0]["plugin_root"])).join("built");

    sandbox.write(origin.join("sub/herdr-plugin.toml"), manifest("false"));
    sandbox.git(&origin, &["commit", "-qam", "Break the build"]);
    assert_eq!(cli(&sandbox, "plugin install acme/kit/sub --yes").code, 1);
    assert!(built.exists());
    cli(&sandbox, "plugin uninstall acme/kit/sub").ok();
    assert_eq!((plugins(), built.exists()), (json!([]), false));
}

#[test]
fn a_list_of_the_first_release_opens() {
    let sandbox = sandbox();
    let root = sandbox.write("kit/herdr-plugin.toml", HEAD).with_file_name("");
    let stored = include_str!("fixtures/plugins-v1.json").replace("/ROOT/", root.to_str().unwrap());
    sandbox.write(".config/muster/plugins.json", stored);
    let plugin = json!({"plugin_id": "Test.kit", "enabled": false, "warnings": null});
    assert_has(&cli(&sandbox, "plugin list --json").json(), json!({"plugins": [plugin]}));
}
