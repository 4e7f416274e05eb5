//! The manifest format: regions, gates, precedence and faults.

use std::path::PathBuf;
use std::time::Instant;

use muster_detect::{Catalog, Explanation, PlainText, Process, State, Tracker};
use proptest::collection::vec;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

fn catalog(name: &str, text: &str) -> Catalog {
    let mut catalog = Catalog::bundled();
    catalog.set_files([(PathBuf::from(name), Ok(text.to_owned()))]);
    catalog
}

/// `rules` is the inside of an array of inline tables.
fn with_rules(rules: &str) -> Catalog {
    catalog("robot.toml", &format!("id = 'robot'\nrules = [{rules}]"))
}

fn explain(rules: &str, screen: &str) -> Explanation {
    let catalog = with_rules(rules);
    assert_eq!(catalog.problems(), []);
    catalog.explain("robot", &PlainText(screen))
}

#[test]
fn each_region_cuts_its_part_of_the_screen() {
    let screen = "top\n\n• ran\nout\n───\n› ask\n───\n\nfoot\n";
    for (region, text) in [
        ("whole_recent", screen),
        ("bottom_lines(2)", "\nfoot\n"),
        ("bottom_lines(0)", ""),
        ("bottom_non_empty_lines(2)", "───\n\nfoot\n"),
        ("bottom_joined_lines(2)", "───foot"),
        ("top_non_empty_lines(2)", "top\n\n• ran\n"),
        ("after_last_prompt_marker", "───\n\nfoot\n"),
        ("before_current_prompt_marker", "top\n\n• ran\nout\n───\n"),
        ("whole_recent_without_current_prompt_marker", ""),
        ("current_prompt_block_marker", "• ran"),
        ("after_current_prompt_block_marker", &screen[5..]),
        ("prompt_box_body", "› ask\n"),
        ("above_prompt_box", "top\n\n• ran\nout\n"),
        ("last_non_empty_above_prompt_box", "out"),
        ("after_last_horizontal_rule", "\nfoot\n"),
        ("osc_title", ""),
    ] {
        let rule = format!("{{ id = 'r', region = '{region}', contains = ['x'] }}");
        let explained = explain(&rule, screen);
        assert_eq!(explained.evaluated_rules[0].evidence.region_preview, text, "{region}");
    }
}

#[test]
fn gate_holds_when_all_of_its_keys_do() {
    for (gate, holds) in [
        (r#"contains = ["ÉCOLE\nsecond", "first"]"#, true),
        ("contains = ['first', 'third']", false),
        ("regex = ['^second']", false),
        ("line_regex = ['^second$', '^First']", true),
        ("regex = ['first']", false),
        ("any = [{ contains = ['third'] }, { contains = ['second'] }]", true),
        ("all = [{ contains = ['third'] }, { contains = ['second'] }]", false),
        ("contains = ['first'], not = [{ contains = ['second'] }]", false),
        ("contains = ['first'], not = [{ not = [{ contains = ['second'] }] }]", true),
        ("all = [{ region = 'bottom_lines(1)', contains = ['first'] }]", false),
    ] {
        let explained = explain(&format!("{{ id = 'r', {gate} }}"), "First école\nsecond");
        assert_eq!(explained.matched_rule.is_some(), holds, "{gate}");
    }
}

#[test]
fn highest_priority_wins_then_the_earliest_then_the_fallback() {
    let rules = "{ id = 'low', state = 'idle', contains = ['a'] },
        { id = 'early', state = 'working', priority = 1, contains = ['b'] },
        { id = 'late', state = 'blocked', priority = 1, contains = ['b'] }";
    assert_eq!(explain(rules, "a b").matched_rule.unwrap().id, "early");
    assert_eq!(explain(rules, "c").state, State::Idle);
    assert_eq!(Catalog::bundled().explain("aider", &PlainText("c")).state, State::Working);
}

#[test]
fn fault_names_its_line_and_reason() {
    let nested = format!("{}contains = ['x']{}", "all = [{ ".repeat(9), " }]".repeat(9));
    for (rule, reason) in [
        ("state = 'done', contains = ['x']", "unknown variant `done`"),
        ("contain = ['x']", "unknown field `contain`"),
        ("region = 'middle', contains = ['x']", "unknown region"),
        ("regex = ['(']", "unclosed group"),
        ("not = [{ contains = ['x'] }]", "needs `contains`"),
        ("skip_state_update = true, contains = ['x']", "needs `state = \"unknown\"`"),
        (&format!("contains = ['{}']", "x".repeat(513)), "512 characters"),
        (&nested, "more than 8 levels"),
    ] {
        let catalog = with_rules(&format!("\n{{ id = 'r', {rule} }}"));
        let problem = catalog.problems()[0].to_string();
        assert!(problem.starts_with("robot.toml:3: ") && problem.contains(reason), "{problem}");
        assert!(catalog.get("robot").is_none());
    }
}

#[test]
fn file_with_only_rules_keeps_the_rest_of_a_bundled_agent() {
    let rules = "id = 'claude'\nrules = [{ id = 'r', state = 'blocked', contains = ['x'] }]";
    let catalog = catalog("claude.toml", rules);
    assert_eq!(catalog.explain("claude-code", &PlainText("x")).state, State::Blocked);
    let resume = catalog.get("claude").unwrap().resume_command("7").unwrap();
    assert_eq!(resume, ["claude", "--resume", "7"]);
}

#[test]
fn agent_is_recognised_behind_its_interpreter_and_nowhere_else() {
    let catalog = Catalog::bundled();
    for (command, agent) in [
        ("/opt/bin/Claude.exe", Some("claude")),
        ("node --max-old-space-size=9 /usr/bin/gemini", Some("gemini")),
        ("node /x/node_modules/@qwen-code/qwen-code/cli.js", Some("qwen")),
        ("python3.12 -W ignore /venv/bin/aider", Some("aider")),
        ("cursor-agent", Some("cursor")),
        ("bash -lc claude", None),
        ("vim claude", None),
        ("node server.js codex", None),
    ] {
        let argv: Vec<_> = command.split(' ').map(str::to_owned).collect();
        let process = Process { argv: &argv, ..Process::default() };
        assert_eq!(catalog.recognise(&process), agent, "{command}");
    }
}

/// What agents' screens are made of, between bars.
const FURNITURE: &str = "\n|\n|\n|\n| |  |───|❯ |› |> |● |1. Yes|2. No|│|┃|╹▀▀▀|╭|▄▄▄|日本|?|\x1b|⠋ |y/n|\
                         esc to cancel|Allow once  Reject|(Y)es/(N)o [Yes]:|enter to submit|Error: é";

#[test]
fn no_jumble_of_a_screen_panics_or_leaks_a_control_character() {
    let catalog = Catalog::bundled();
    let screens = vec(select(FURNITURE.split('|').collect::<Vec<_>>()), 0..40);
    let reports = select(&["", "state=blocked", "state=done", "state=clear"]);
    let check = |(pieces, report): (Vec<&str>, &str)| {
        let text = pieces.concat();
        for agent in "claude codex pi opencode gemini qwen copilot aider amp".split(' ') {
            let mut tracker = Tracker::new(catalog.get(agent), Instant::now());
            tracker.report(report);
            tracker.observe(&PlainText(&text), Instant::now());
            tracker.observe(&PlainText(&text), tracker.deadline().unwrap_or(Instant::now()));
            tracker.draft(&PlainText(&text));
            tracker.last_reply(&text);
            let shown = tracker.attention().map_or("", |attention| &attention.text);
            assert!(!shown.contains(char::is_control), "{agent}");
        }
        Ok(())
    };
    TestRunner::deterministic().run(&(screens, reports), check).unwrap();
}
