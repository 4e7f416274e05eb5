use serde_json::{Value, json};

use super::{AGENTS, sandbox};

const CLAUDE: &str = ".claude/settings.json";
const THEIRS: &str = r#"{
    "model": "opus",
    "limit": 1.50,
    "hooks": {
        "Stop": [
            {"hooks": [{"type": "command", "command": "say 완료"}]}
        ]
    }
}
"#;

#[test]
fn each_agents_hooks_are_installed_once_and_removed() {
    let sandbox = sandbox();
    for (agent, file) in AGENTS {
        let status = || sandbox.run(&["integration", "status", agent]).ok();
        assert_eq!(status(), format!("{agent}: not installed\n"));
        sandbox.run(&["integration", "install", agent]).ok();
        let installed = sandbox.read(file);
        assert!(installed.contains("MUSTER_BIN_PATH"));
        assert!(status().starts_with(&format!("{agent}: current")));

        sandbox.run(&["integration", "install", agent]).ok();
        assert_eq!(sandbox.read(file), installed);
        assert_eq!(sandbox.read(format!("{file}.muster.bak")), "");

        sandbox.run(&["integration", "uninstall", agent]).ok();
        assert!(!sandbox.read(file).contains("MUSTER"));
        assert_eq!(status(), format!("{agent}: not installed\n"));
    }
}

#[test]
fn the_users_settings_come_back_byte_for_byte() {
    let commented = THEIRS.replace("\"opus\",", "\"opus\", // the big one");
    for theirs in [THEIRS, &commented, &THEIRS.replace('\n', "\r\n"), "{\n\t\"a\": 1\n}"] {
        let sandbox = sandbox();
        sandbox.write(CLAUDE, theirs);
        sandbox.run(&["integration", "install", "claude"]).ok();
        assert_eq!(sandbox.read(format!("{CLAUDE}.muster.bak")), theirs);
        sandbox.run(&["integration", "uninstall", "claude"]).ok();
        assert_eq!(sandbox.read(CLAUDE), theirs);
        assert_eq!(sandbox.read(format!("{CLAUDE}.muster.bak")), theirs);
    }
}

#[test]
fn linked_settings_stay_a_link_and_the_users_hooks_stay_first() {
    let sandbox = sandbox();
    let target = sandbox.write("dotfiles/claude.json", format!("\u{feff}{THEIRS}"));
    std::fs::create_dir(sandbox.home().join(".claude")).unwrap();
    std::os::unix::fs::symlink(target, sandbox.home().join(CLAUDE)).unwrap();
    sandbox.run(&["integration", "install", "claude"]).ok();
    let settings: Value = serde_json::from_str(&sandbox.read("dotfiles/claude.json")).unwrap();
    let stop = |at: usize| settings["hooks"]["Stop"][at]["hooks"][0]["command"].as_str().unwrap();
    assert_eq!(stop(0), "say 완료");
    assert!(stop(1).contains("hook claude"));
}

#[test]
fn an_older_hook_is_reported_and_replaced() {
    let sandbox = sandbox();
    let commands =
        [r#""$MUSTER_BIN_PATH" hook claude --old"#, "mine"].map(|it| json!({"command": it}));
    sandbox.write(CLAUDE, json!({"hooks": {"Gone": [{"hooks": commands}]}}).to_string());
    let outdated = || sandbox.run(&["integration", "status", "--outdated-only"]).ok();
    assert!(outdated().starts_with("claude: outdated"));
    sandbox.run(&["integration", "install", "claude"]).ok();
    assert_eq!(outdated(), "");
    let settings: Value = serde_json::from_str(&sandbox.read(CLAUDE)).unwrap();
    assert_eq!(settings["hooks"]["Gone"], json!([{"hooks": [{"command": "mine"}]}]));
}

#[test]
fn settings_that_are_not_understood_are_left_alone() {
    let sandbox = sandbox();
    for (broken, reason) in [
        ("{\n\"a\": }", "line 2"),
        ("[]", "no JSON object"),
        (r#"{"hooks": {"Stop": 1}}"#, "hooks.Stop"),
    ] {
        sandbox.write(CLAUDE, broken);
        let ran = sandbox.run(&["integration", "install", "claude"]);
        assert!(
            ran.code == 1 && ran.stderr.contains(CLAUDE) && ran.stderr.contains(reason),
            "{ran:?}"
        );
        assert_eq!(sandbox.read(CLAUDE), broken);
    }
    let ran = sandbox.run(&["integration", "install", "aider"]);
    assert!(ran.code == 1 && ran.stderr.contains("only for claude, codex"), "{ran:?}");
}

#[test]
fn an_agents_own_variable_moves_its_folder() {
    let mut sandbox = sandbox();
    let folder = sandbox.home().join("elsewhere");
    sandbox.set_env("CODEX_HOME", folder).run(&["integration", "install", "codex"]).ok();
    assert!(sandbox.read("elsewhere/hooks.json").contains("hook codex"));
}

#[test]
fn the_api_installs_and_lists_too() {
    let sandbox = sandbox();
    sandbox.script("pi", "");
    sandbox.start_server();
    sandbox.api("integration.install", json!({"target": "pi"}));
    let pi = sandbox.api("integration.list", json!({}))["integrations"][5].take();
    assert_eq!((&pi["state"], &pi["available"]), (&json!("current"), &json!(true)));
    let refusal = sandbox.try_api("integration.uninstall", json!({"target": "kimi"})).unwrap_err();
    assert_eq!(refusal["code"], "integration_uninstall_failed");
}

#[test]
fn the_skill_is_printed_or_installed_and_its_commands_exist() {
    let sandbox = sandbox();
    let skill = sandbox.run(&["skill"]).ok();
    assert_eq!(sandbox.run(&["--skill"]).ok(), skill);
    sandbox.run(&["skill", "install"]).ok();
    assert_eq!(sandbox.read(".claude/skills/muster/SKILL.md"), skill);

    let commands: Vec<&str> = skill.lines().filter_map(|it| it.strip_prefix("muster ")).collect();
    assert!(commands.len() > 5);
    for command in commands {
        let words = shlex::split(command).unwrap();
        let ran = sandbox.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
        // Wrong usage exits with 2. These get as far as missing their server, repository or agent.
        assert!(ran.code == 1 && ran.stderr.contains("no "), "{command}: {ran:?}");
        sandbox.run(&["server", "stop"]);
    }
}
