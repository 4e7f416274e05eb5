//! config.toml, the first-run hint, and terminals with few colours.

use muster_term::Color;

use super::*;

const CONFIG: &str = ".config/muster/config.toml";

#[test]
fn a_syntax_error_shows_file_line_and_reason_and_the_interface_starts() {
    let sandbox = sandbox();
    sandbox.write(CONFIG, "\n\n\n\n\n[ui]\nsidebar_width = = 3\n");
    attach(&sandbox, "config.toml:7: error").wait_for("│$");
}

#[test]
fn changes_apply_at_once_and_a_broken_file_keeps_the_last_good_ones() {
    let sandbox = sandbox();
    let screen = attach(&sandbox, "ctrl+b ? help");
    sandbox.write(CONFIG, "\u{feff}onboarding = false\r\n[keys]\r\nprefix = \"ctrl+a\"\r\n[ui]\r\nsidebar_widht = 30\r\n");
    screen.wait_for("ctrl+a ? help");
    screen.wait_for("config.toml:5: warning");
    sandbox.write("next.toml", "[keys\n");
    std::fs::rename(sandbox.home().join("next.toml"), sandbox.home().join(CONFIG)).unwrap();
    screen.wait_for("config.toml:1: error");
    screen.send("\x01v");
    wait_until("the split", || panes(&sandbox).len() == 2);
}

#[test]
fn a_config_folder_that_is_made_later_is_noticed() {
    let sandbox = sandbox();
    std::fs::remove_dir_all(sandbox.home().join(".config")).unwrap();
    let screen = attach(&sandbox, "│$");
    sandbox.configure("[ui]\ntab_bar_right = [{ type = \"command\", command = \"echo in-$MUSTER_ACTIVE_PANE_ID\" }]\n");
    screen.wait_for("in-w1:p1");
}

#[test]
fn a_status_command_gets_the_binary_under_herdrs_name() {
    let sandbox = sandbox();
    sandbox.configure(
        "[ui]\ntab_bar_right = [{ type = 'command', command = 'echo as-${HERDR_BIN_PATH##*/}' }]\n",
    );
    attach(&sandbox, "│$").wait_for("as-herdr");
}

#[test]
fn the_settings_dialog_writes_the_file_and_keeps_its_comments() {
    let sandbox = sandbox();
    sandbox.configure("# mine\n");
    let screen = attach(&sandbox, "│$");
    screen.send("\x02s\rnord\r");
    wait_until("the theme", || sandbox.read(CONFIG).contains("name = \"nord\""));
    assert!(sandbox.read(CONFIG).contains("# mine"));
}

#[test]
fn the_first_run_hint_takes_no_key_and_stays_dismissed() {
    let sandbox = server();
    sandbox.write(CONFIG, "");
    open_tap(&sandbox, "tap", "");
    let screen = attach(&sandbox, "ctrl+b then");
    screen.send("q\r\x1b[27u");
    assert_tapped(&sandbox, "tap", "q\r\x1b");
    screen.send(click(0, find(&screen, "×")));
    screen.wait_until("the hint to go", |text| !text.contains("ctrl+b then"));
    assert!(!attach(&sandbox, "tap is ready").text().contains("ctrl+b then"));
}

fn colors(screen: &Screen) -> Vec<Color> {
    let lines = screen.with_terminal(|terminal| terminal.screen_lines());
    lines.iter().flat_map(|line| line.spans()).flat_map(|span| [span.pen.fg, span.pen.bg]).collect()
}

#[test]
fn no_color_and_sixteen_colours_are_respected() {
    let mut sandbox = sandbox();
    let sixteen = colors(&attach(sandbox.set_env("TERM", "xterm").set_env("COLORTERM", ""), "│$"));
    assert!(sixteen.iter().all(|color| matches!(color, Color::Default | Color::Indexed(0..16))));
    assert!(sixteen.iter().any(|color| *color != Color::Default));
    let none = colors(&attach(sandbox.set_env("NO_COLOR", "1"), "│$"));
    assert!(none.iter().all(|color| *color == Color::Default));
}

#[test]
fn the_theme_follows_the_terminal_to_light() {
    let sandbox = sandbox();
    let screen = attach(&sandbox, "│$");
    let latte_blue = Color::Rgb(0x1e, 0x66, 0xf5);
    assert!(!colors(&screen).contains(&latte_blue));
    let (background, scheme) = (muster_term::Rgb(255, 255, 255), muster_term::Scheme::Light);
    screen.with_terminal(|terminal| {
        terminal.set_palette(muster_term::Palette { background, scheme, ..Default::default() })
    });
    screen.send("\x1b[?997;2n");
    wait_until("the light theme", || colors(&screen).contains(&latte_blue));
}
