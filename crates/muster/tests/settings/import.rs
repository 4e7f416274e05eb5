use muster_testkit::{Ran, Sandbox};
use serde_json::json;

use super::{CONFIG, sandbox};

const HERDR_CONFIG: &str = "# from herdr
[theme]
name = 'nord'
[ui]
sidebar_width = 30
sound.path = 'sounds/ding.mp3'
[update]
channel = 'preview'
";
const MANIFEST: &str =
    "id = 'maki'\n[[rules]]\nid = 'busy'\nstate = 'working'\ncontains = ['busy']\n";

fn herdr_user() -> Sandbox {
    let sandbox = sandbox();
    sandbox.write(".config/herdr/config.toml", HERDR_CONFIG);
    sandbox.write(".config/herdr/sounds/ding.mp3", "ding");
    sandbox.write(".config/herdr/agent-detection/maki.toml", MANIFEST);
    sandbox.write(".config/herdr/agent-detection/pi.toml", "id = 'pi'\nrules = 3");
    sandbox.write(".config/herdr/plugins/config/notes/token", "kept");
    let record = |id: &str, folder: &str, enabled: bool| {
        let text = format!("id = '{id}'\nname = 'N'\nversion = '1'\nmin_herdr_version = '0.7.0'");
        let manifest = sandbox.write(format!("{folder}/herdr-plugin.toml"), text);
        json!({
            "plugin_id": id, "name": "N", "version": "1", "enabled": enabled,
            "manifest_path": manifest, "plugin_root": manifest.parent(),
        })
    };
    let records = [
        record("notes", ".config/herdr/plugins/github/notes-0123", true),
        record("local", "src/local", false),
        json!({ "plugin_id": "odd" }),
    ];
    sandbox.write(".config/herdr/plugins.json", json!(records).to_string());
    sandbox
}

fn files(sandbox: &Sandbox, folder: &str) -> String {
    Ran::of(sandbox.program("find").args([folder, "-type", "f", "-exec", "cksum", "{}", "+"]), "")
        .ok()
}

#[test]
fn a_dry_run_says_what_it_would_do_and_changes_nothing() {
    let sandbox = herdr_user();
    let before = files(&sandbox, ".");
    let report = sandbox.run(&["import", "herdr", "--dry-run"]).ok();
    for told in [
        "would copy plugin notes",
        "maki.toml",
        "config.toml:8: warning: update",
        "pi.toml:2",
        "plugin odd",
    ] {
        assert!(report.contains(told), "{told} is not in {report}");
    }
    assert_eq!(files(&sandbox, "."), before);
}

#[test]
fn config_manifests_and_plugins_come_over_and_herdrs_folder_stays_as_it_was() {
    let sandbox = herdr_user();
    std::fs::remove_file(sandbox.home().join(CONFIG)).unwrap();
    let before = files(&sandbox, ".config/herdr");
    sandbox.run(&["import", "herdr"]).ok();
    assert_eq!(files(&sandbox, ".config/herdr"), before);

    std::fs::remove_dir_all(sandbox.home().join(".config/herdr")).unwrap();
    assert_eq!(sandbox.read(CONFIG), HERDR_CONFIG);
    assert_eq!(sandbox.read(".config/muster/sounds/ding.mp3"), "ding");
    assert_eq!(sandbox.read(".config/muster/agent-detection/maki.toml"), MANIFEST);
    assert_eq!(sandbox.read(".config/muster/plugins/config/notes/token"), "kept");
    sandbox.start_server();
    let plugins = sandbox.api("plugin.list", json!({}))["plugins"].take();
    let summary = |at: usize| (plugins[at]["plugin_id"].as_str(), plugins[at]["enabled"].as_bool());
    assert_eq!(
        [summary(0), summary(1)],
        [(Some("local"), Some(false)), (Some("notes"), Some(true))]
    );
    assert!(!plugins[1]["warnings"].to_string().contains("cannot"), "{plugins}");
}

#[test]
fn what_is_set_in_muster_wins_and_a_second_import_changes_nothing() {
    let sandbox = herdr_user();
    sandbox.configure("[theme]\nname = 'vesper' # mine\n");
    let report = sandbox.run(&["import", "herdr"]).ok();
    assert!(report.contains("kept your own value of theme.name"), "{report}");
    let merged: toml::Table = sandbox.read(CONFIG).parse().unwrap();
    assert_eq!(merged["theme"]["name"].as_str(), Some("vesper"));
    assert_eq!(merged["ui"]["sidebar_width"].as_integer(), Some(30));

    let before = files(&sandbox, ".config");
    assert_eq!(sandbox.json(&["import", "herdr", "--json"])["copied"], json!([]));
    assert_eq!(files(&sandbox, ".config"), before);
}

#[test]
fn a_broken_config_fails_the_import_but_the_rest_comes_over() {
    let sandbox = herdr_user();
    sandbox.write(".config/herdr/config.toml", "\n[ui\n");
    let ran = sandbox.run(&["import", "herdr"]);
    assert!(ran.code == 1 && ran.stdout.contains("config.toml:2: error"), "{ran:?}");
    assert_eq!(sandbox.read(CONFIG), "onboarding = false\n");
    assert_eq!(sandbox.read(".config/muster/agent-detection/maki.toml"), MANIFEST);
}

#[test]
fn without_herdr_it_says_where_it_looked() {
    let ran = sandbox().run(&["import", "herdr"]);
    assert!(ran.code == 1 && ran.stderr.contains(".config/herdr"), "{ran:?}");
}
