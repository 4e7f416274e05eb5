//! Queries and their answers, and what programs report.

use muster_term::{Color, Event, Palette, Pen, Progress, PromptMark, Rgb, Scheme};

use crate::terminal;

fn replies(output: &str) -> String {
    String::from_utf8(terminal(80, 24, output).take_replies()).unwrap()
}

#[test]
fn queries_are_answered_in_order() {
    let exchanges = [
        ("\x1b[3;5H\x1b[6n", "\x1b[3;5R"),
        ("\x1b[c", "\x1b[?62;22;52c"),
        ("\x1b[>5u\x1b[?u\x1b[<u\x1b[?u", "\x1b[?5u\x1b[?0u"),
        ("\x1b]11;?\x07", "\x1b]11;rgb:0000/0000/0000\x07"),
        ("\x1b]4;196;?\x1b\\", "\x1b]4;196;rgb:ffff/0000/0000\x1b\\"),
        ("\x1b]7501;?\x07", "\x1b]7501;?\x07"),
        (
            "\x1b[?2026$p\x1b[?7$p\x1b[?2027$p\x1b[?1016$p",
            "\x1b[?2026;2$y\x1b[?7;1$y\x1b[?2027;3$y\x1b[?1016;0$y",
        ),
        ("\x1b[18t\x1b[16t", "\x1b[8;24;80t\x1b[6;16;8t"),
        ("\x1b[>4;2m\x1b[?4m", "\x1b[>4;2m"),
        ("\x1b[4:3m\x1bP$qm\x1b\\", "\x1bP1$r0;4:3m\x1b\\"),
        ("\x1bP+q436f;7878\x1b\\", "\x1bP1+r436F=323536\x1b\\\x1bP0+r\x1b\\"),
        ("\x1b]2;rm -rf\x07\x1b[21t\x1b]52;c;?\x07", ""),
    ];
    let (queries, answers): (String, String) = exchanges.into_iter().unzip();
    assert_eq!(replies(&queries), answers);
}

#[test]
fn a_program_that_asked_hears_of_a_new_scheme_and_size() {
    let mut term = terminal(80, 24, "\x1b[?2031h\x1b[?2048h");
    term.take_replies();
    let light =
        Palette { background: Rgb(255, 255, 254), scheme: Scheme::Light, ..Palette::default() };
    term.set_palette(light.clone());
    term.set_palette(light);
    term.resize(muster_term::Size { cols: 10, rows: 5 });
    term.feed(b"\x1b]11;?\x07");
    assert_eq!(
        term.take_replies(),
        b"\x1b[?997;2n\x1b[48;5;10;80;80t\x1b]11;rgb:ffff/ffff/fefe\x07"
    );
}

#[test]
fn colours_that_a_program_sets_apply_to_its_pane_until_reset() {
    let mut term = terminal(80, 24, "\x1b]11;#102030\x07\x1b]4;1;rgb:f/00/8080\x07");
    let pen = Pen { fg: Color::Indexed(1), ..Pen::default() };
    assert_eq!(
        term.colors().apply(pen),
        Pen { fg: Color::Rgb(255, 0, 128), bg: Color::Rgb(16, 32, 48), ..pen }
    );
    term.feed(b"\x1b]111\x07\x1b]104\x07");
    assert_eq!(term.colors().apply(pen), pen);
}

#[test]
fn reports_become_events() {
    let notification = |title: &str, body: &str| {
        vec![Event::Notification { title: title.into(), body: body.into() }]
    };
    for (output, events) in [
        ("\x07\x07", vec![Event::Bell]),
        ("\x1b]9;hi; there\x07", notification("", "hi; there")),
        ("\x1b]777;notify;a;b;c\x07", notification("a", "b;c")),
        (
            "\x1b]99;i=1:d=0;a\x1b\\\x1b]99;i=1:p=body:e=1;G1szMW1i\x1b\\",
            notification("a", "[31mb"),
        ),
        ("\x1b]9;4;1;50\x07", vec![Event::Progress(Progress::Value(50))]),
        ("\x1b]9;9;/tmp\x07\x1b]52;c;\x07", vec![]),
        ("\x1b]52;c;YQpi\x07", vec![Event::Clipboard("a\nb".into())]),
        (
            "\x1b]133;D;2\x07",
            vec![Event::PromptMark(PromptMark::CommandEnd { exit_code: Some(2) })],
        ),
        (
            "\x1b]7501;state=done:app=codex\x1b\\",
            vec![Event::AgentReport("state=done:app=codex".into())],
        ),
    ] {
        assert_eq!(terminal(80, 24, output).take_events(), events, "{output:?}");
    }
}

#[test]
fn titles_stack_and_directories_are_decoded() {
    let term = terminal(
        80,
        24,
        "\x1b]0;a;\u{9b}b\x07\x1b[22t\x1b]2;vim\x07\x1b[23t\x1b]7;file://box/my%20d%C3%ADr\x07",
    );
    assert_eq!((term.title(), term.cwd()), ("a;b", Some("/my dír")));
}
