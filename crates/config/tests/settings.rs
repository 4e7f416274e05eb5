//! What the text of config.toml means, and what a fault in it costs.

use muster_config::{
    Action, Appearance, Config, KeyMode, PaneBorders, ReloadStatus, Target, Token,
};
use muster_term::KeyEvent;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn complaints(text: &str) -> Vec<String> {
    Config::parse(text).diagnostics.iter().map(|it| it.in_file("c.toml".as_ref())).collect()
}

fn clean(text: &str) -> Config {
    assert_eq!(complaints(text), [""; 0]);
    Config::parse(text).config
}

fn bound(config: &Config, mode: KeyMode, key: &str) -> Option<Target> {
    config.keys.lookup(mode, &KeyEvent::from_name(key).unwrap())
}

#[test]
fn the_manual_lists_the_settings_as_they_are() {
    const START: &str = "## Reference\n\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/config.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (prose, _) = page.split_once(START).unwrap();
    let current = format!("{prose}{START}{}", muster_config::reference_tables());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(page == current, "docs/config.md is out of date; run this test with UPDATE_DOCS=1");
}

#[test]
fn the_default_file_states_the_defaults() {
    let file = muster_config::default_config();
    assert_eq!(clean(&file), Config::default());

    let mut stated = clean(&file.replace("\n# ", "\n"));
    assert!(file.contains("\n# sidebar_width = 26\n"));
    let mut defaults = Config::default();
    for config in [&mut stated, &mut defaults] {
        config.keys.bindings.sort_by_key(|binding| format!("{:?}", binding.trigger));
    }
    assert_eq!(stated, defaults);
}

#[test]
fn herdrs_spellings_are_understood() {
    let config = clean(
        r##"
        onboarding = false
        [advanced]
        scrollback_limit_bytes = 2000000
        [experimental]
        pane_history = true
        [theme]
        name = "Tokyo_Night"
        custom = { accent = "rgb(1,2,3)", panel_bg = "transparent", red = "#f00" }
        [ui]
        agent_panel_sort = "workspaces"
        tab_bar_right = [{ type = "zoom" }, { type = "datetime", format = "%H:%M" }]
        toast = { delivery = "herdr", herdr = { position = "top-left" } }
        sound.agents = { open_code = "off" }
        sidebar.agents.rows = [["state_icon", { token = "$model", fg = "#abc", bold = true }]]
        [keys]
        fullscreen = "prefix+f"
        indexed = { workspaces = "alt" }
        [[keys.command]]
        key = "prefix+t"
        type = "popup"
        command = "htop"
        width = "80%"
        "##,
    );
    assert_eq!(config.terminal.scrollback_lines, 2000);
    assert!(config.session.persist_scrollback);
    assert!(!config.ui.sound.enabled_for("opencode"));
    assert_eq!(bound(&config, KeyMode::Prefix, "f"), Some(Target::Action(Action::Zoom)));
    assert_eq!(bound(&config, KeyMode::Prefix, "t"), Some(Target::Command(0)));
    let third = Target::Indexed(Action::SwitchWorkspace, 2);
    assert_eq!(bound(&config, KeyMode::Direct, "alt+3"), Some(third));
}

#[test]
fn the_settings_of_herdr_0_9_take_effect() {
    let config = clean(
        r##"
        terminal.kitty_graphics = false
        experimental.kitty_graphics = true
        theme.custom = { accent = "#111", red = "#222", light = { accent = "#333" } }
        [ui]
        pane_borders = "always"
        sidebar.agents.rows = [[{ token = "$load", bold = true, rules = [
            { gt = 0.5, dim = true }, { starts_with = "N/", ignore_case = true, hide = true },
        ] }]]
        "##,
    );
    assert!(!config.terminal.kitty_graphics);
    assert_eq!(config.ui.pane_borders, PaneBorders::Always);
    assert_eq!(clean("ui.pane_borders = false").ui.pane_borders, PaneBorders::Off);
    let [dark, light] = [Appearance::Dark, Appearance::Light].map(|it| config.palette(Some(it)));
    assert!(dark.accent != light.accent && dark.red == light.red);
    let look = |text| {
        let style = config.ui.sidebar.agents.rows.0[0][0].style_for(text);
        (style.bold, style.dim, style.hide)
    };
    assert_eq!(look("0.9"), (Some(true), Some(true), false));
    assert_eq!(look("0.9%"), (Some(true), None, false));
    assert_eq!(look("n/a"), (Some(true), None, true));
}

#[test]
fn an_unknown_token_costs_only_itself() {
    let text = "ui.sidebar.agents.rows = [['machine', 'weather', 'agent'], ['moon']]";
    let rows = Config::parse(text).config.ui.sidebar.agents.rows.0;
    let tokens = Vec::from_iter(rows.concat().into_iter().map(|styled| styled.token));
    assert_eq!(tokens, [Token::Machine, Token::Agent]);
    let warning = "c.toml:1: warning: ui.sidebar.agents.rows: ignored: unknown token";
    assert_eq!(complaints(text), ["weather", "moon"].map(|name| format!("{warning} {name:?}")));
}

#[test]
fn a_bad_value_keeps_its_last_good_one_and_the_rest_applies() {
    let good = clean("[ui]\nsidebar_width = 30\n[server]\nheadless_cols = 90");
    let text = "[ui]\nsidebar_width = 'wide'\nconfirm_close = false\n[server]\nheadless_cols = 0";
    let loaded = good.reload(Ok(text.to_owned()));
    assert_eq!(loaded.status, ReloadStatus::Partial);
    assert_eq!((loaded.config.ui.sidebar_width, loaded.config.server.headless_cols), (30, 90));
    assert!(!loaded.config.ui.confirm_close);
    assert_eq!(
        complaints(text),
        [
            "c.toml:2: error: ui.sidebar_width: expected a whole number from 0 to 65535, found \"wide\"",
            "c.toml:5: error: server.headless_cols: must be from 1 to 1000",
        ]
    );
}

#[test]
fn a_syntax_error_keeps_every_setting_and_names_its_line() {
    let good = clean("[ui]\nsidebar_width = 30");
    let loaded = good.reload(Ok("\r\n\r\n[ui]\r\nsidebar_width = = 20\r\n".to_owned()));
    assert_eq!((loaded.status, loaded.diagnostics[0].line), (ReloadStatus::Failed, Some(4)));
    assert_eq!(loaded.config, good);
}

#[test]
fn a_key_without_effect_warns() {
    assert_eq!(
        complaints(
            "[ui]\nsidebar_widht = 30\n[update]\nversion_check = true\nmanifest_check = false"
        ),
        [
            "c.toml:2: warning: ui.sidebar_widht: ignored: unknown key; did you mean `sidebar_width`?",
            "c.toml:4: warning: update.version_check: ignored: muster calls no network service",
        ]
    );
}

#[test]
fn a_users_binding_displaces_a_default_and_an_empty_one_unbinds() {
    let config = clean("[keys]\nnew_tab = ['prefix+x', 'ctrl+t']\ndetach = ''");
    let new_tab = Some(Target::Action(Action::NewTab));
    assert_eq!(bound(&config, KeyMode::Prefix, "x"), new_tab);
    assert_eq!(bound(&config, KeyMode::Direct, "ctrl+t"), new_tab);
    assert_eq!(bound(&config, KeyMode::Prefix, "c"), None);
    assert_eq!(bound(&config, KeyMode::Prefix, "q"), None);
}

#[test]
fn a_binding_that_cannot_work_is_refused_and_the_default_stays() {
    for (line, reason) in [
        ("zoom = 'z'", "could no longer be typed"),
        ("zoom = 'prefix+ctrl+b'", "that is the prefix"),
        ("zoom = 'prefix+nokey'", "nokey"),
        ("help = 'alt+h'\nzoom = 'alt+h'", "help has it"),
        ("navigate_pane_up = 'enter'", "navigate mode needs it"),
    ] {
        let text = format!("[keys]\n{line}");
        assert!(complaints(&text).concat().contains(reason), "{:?}", complaints(&text));
        let config = Config::parse(&text).config;
        assert_eq!(bound(&config, KeyMode::Prefix, "z"), Some(Target::Action(Action::Zoom)));
    }
}

#[test]
fn setting_a_value_keeps_the_comments_around_it() {
    let edited = muster_config::with_setting(
        "# mine\n[theme]\nname = 'nord' # cool\n",
        "theme.name",
        "vesper",
    );
    assert_eq!(edited.unwrap(), "# mine\n[theme]\nname = \"vesper\" # cool\n");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_value_for_any_setting_is_taken_or_reported(
        line in any::<prop::sample::Index>(),
        value in r#"-1|0|99999999999|true|1\.5|\[\]|\[\[\]\]|\[\{\}\]|\{\}|'[+#%{}a-z1.é ]{0,8}'"#,
    ) {
        let file = muster_config::default_config();
        let settings: Vec<&str> = file.lines().filter(|line| line.starts_with("# ")).collect();
        let line = line.get(&settings);
        let key = line[2..].split(" = ").next().unwrap();
        let loaded = Config::parse(&file.replacen(&format!("\n{line}\n"), &format!("\n{key} = {value}\n"), 1));
        prop_assert_ne!(loaded.status, ReloadStatus::Failed);
        prop_assert!(loaded.diagnostics.iter().all(|it| it.line.is_some() && it.message.contains(key)));
    }
}
