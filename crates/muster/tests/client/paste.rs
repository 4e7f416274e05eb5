//! A paste arrives whole, as data, and holds nothing else up.

use super::*;

fn pasted(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

#[test]
fn a_paste_is_one_block_with_markers_only_where_they_were_asked_for() {
    for (modes, expected) in
        [("\x1b[?2004h", pasted("a\r\rb\x02q")), ("", "a\r\rb\x02q".to_owned())]
    {
        let sandbox = server();
        open_tap(&sandbox, "tap", modes);
        let screen = attach(&sandbox, "tap is ready");
        screen.send(pasted("a\r\rb\x02q") + ".");
        assert_tapped(&sandbox, "tap", &(expected + "."));
    }
}

#[test]
fn line_feeds_in_a_bracketed_paste_stay_as_they_are() {
    let sandbox = server();
    open_tap(&sandbox, "tap", "\x1b[?2004h");
    let screen = attach(&sandbox, "tap is ready");
    screen.send(pasted("a\n\nb"));
    assert_tapped(&sandbox, "tap", &pasted("a\n\nb"));
}

#[test]
fn an_end_marker_in_copied_text_cannot_end_the_block() {
    let sandbox = server();
    // A program puts `a ESC[201~ b` on the clipboard, and the user pastes that.
    let script = r"stty raw -echo; printf '\033[?2004hready'; head -c1 >/dev/null; printf '\033]52;c;YRtbMjAxfmI=\a'; exec cat > tap";
    open(&sandbox, "tap", script);
    let screen = attach(&sandbox, "ready");
    screen.send(".");
    copied(&screen);
    screen.send("\x02]!");
    wait_until("the paste", || sandbox.read("tap").ends_with('!'));
    let tapped = sandbox.read("tap");
    assert!(
        tapped.ends_with("b\x1b[201~!") && tapped.matches("\x1b[201~").count() == 1,
        "{tapped:?}"
    );
}

#[test]
fn a_huge_paste_into_a_pane_that_does_not_read_blocks_nothing_and_arrives_later() {
    let sandbox = server();
    open(&sandbox, "deaf", "mkfifo gate; stty raw -echo; printf ready; cat gate; exec cat > tap");
    open_tap(&sandbox, "other", "");
    let screen = attach(&sandbox, "ready");
    let text = "0123456789".repeat(500_000);
    screen.send(pasted(&text) + "\x02w2x");
    assert_tapped(&sandbox, "other", "x");
    sandbox.write("gate", "");
    wait_until("every byte", || sandbox.read("tap").len() == text.len());
    assert!(sandbox.read("tap") == text);
}
