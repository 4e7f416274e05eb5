//! `muster config`, `import` and `route`, through the real binary.

mod import;
mod route;

use muster_testkit::Sandbox;

const CONFIG: &str = ".config/muster/config.toml";

fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_muster"))
}

#[test]
fn the_default_config_passes_the_check_however_it_is_saved() {
    let sandbox = sandbox();
    let file = sandbox.run(&["--default-config"]).ok().replace("\n# ", "\n");
    assert!(file.contains("\nprefix = \"ctrl+b\"\n"));
    for saved in [file.clone(), format!("\u{feff}{}", file.replace('\n', "\r\n"))] {
        sandbox.write(CONFIG, saved);
        assert!(sandbox.run(&["config", "check"]).ok().starts_with("config: ok"));
    }
}

#[test]
fn the_check_names_file_and_line_in_settings_manifests_and_vocabulary() {
    let sandbox = sandbox();
    sandbox.configure("[ui]\nsidebar_widht = 3");
    sandbox.write(".config/muster/agent-detection/mine.toml", "id = 'mine'\n\nrules = 3");
    sandbox.write(".config/muster/routes/mine.toml", "[words]\nproduction = ['(']");
    let ran = sandbox.run(&["config", "check"]);
    assert_eq!(ran.code, 1);
    for place in ["config.toml:3: warning", "agent-detection/mine.toml:3:", "routes/mine.toml:2:"] {
        assert!(ran.stdout.contains(place), "{ran:?}");
    }
}

#[test]
fn a_missing_file_is_fine_unless_it_was_named() {
    let sandbox = sandbox();
    std::fs::remove_file(sandbox.run(&["config", "path"]).ok().trim()).unwrap();
    assert_eq!(sandbox.json(&["config", "check", "--json"])["ok"], true);
    let ran = sandbox.run(&["config", "check", "nowhere.toml"]);
    assert!(ran.code == 1 && ran.stderr.contains("nowhere.toml"), "{ran:?}");
}

#[test]
fn resetting_keys_keeps_the_rest_and_a_backup() {
    let sandbox = sandbox();
    let (rest, keys) = ("# mine\n[ui]\nsidebar_width = 30\n", "[keys]\nzoom = 'alt+z'\n");
    sandbox.write(CONFIG, format!("{rest}{keys}[[keys.command]]\ncommand = 'ls'\n"));
    sandbox.run(&["config", "reset-keys"]).ok();
    assert_eq!(sandbox.read(CONFIG), rest);
    assert!(sandbox.read(format!("{CONFIG}.muster.bak")).contains(keys));

    sandbox.write(CONFIG, "[keys\n");
    assert_eq!(sandbox.run(&["config", "reset-keys"]).code, 1);
    assert_eq!(sandbox.read(CONFIG), "[keys\n");
}
