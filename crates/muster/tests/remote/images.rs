//! A pane's images in the outer terminal, which here is one more of muster's own.

use muster_term::{Anchor, Pixels, Placement};
use muster_testkit::{Sandbox, Screen, wait_for, wait_until};

use super::host::Host;
use super::{check_shell, laptop};

/// Makes `show KEYS` print 200 by 100 pixels, which take a slow link more than one part.
fn install_show(sandbox: &Sandbox) {
    let body = r#"printf '\033_Ga=T,q=2,f=24,s=200,v=100,%s;' "$1"
        seq 20000 | head -c 60000 | base64 | tr -d '\n'; printf '\033\\'"#;
    sandbox.script("show", body);
}

/// The client starts only once the terminal is set to answer its question about images.
fn run_with_images(sandbox: &Sandbox, args: &str) -> Screen {
    let mut command = sandbox.program("sh");
    command.args(["-c", &format!("read _; exec muster {args}")]);
    let screen = Screen::run(command, 120, 30);
    screen.with_terminal(|outer| outer.set_shows_images(true));
    screen.send("\r");
    screen.wait_for("$");
    screen
}

fn placements(screen: &Screen) -> Vec<Placement> {
    screen.with_terminal(|outer| outer.placements())
}

fn wait_for_placement(screen: &Screen, check: impl Fn(&Placement) -> bool) -> Placement {
    wait_for("the image", || placements(screen).into_iter().find(&check))
}

#[test]
fn a_far_image_is_clipped_to_its_pane_scrolls_and_goes_with_its_tab() {
    let laptop = laptop();
    let host = Host::new(&laptop, "box");
    install_show(&host.far);
    let screen = run_with_images(&laptop, "--remote box");
    screen.send("show c=200,r=10; echo\r");
    let placed = wait_for_placement(&screen, |_| true);
    let Anchor::Cell { col, .. } = placed.anchor else { panic!("{placed:?}") };
    assert!(col > 0 && col + placed.cols <= 120, "{placed:?}");
    assert_eq!(placed.source, Pixels { x: 0, y: 0, width: placed.cols.into(), height: 100 });
    let data = screen.with_terminal(|outer| outer.image_data(placed.image.key).unwrap().to_vec());
    assert!(data.len() == 60_000 && data.starts_with(b"1\n2\n3\n"));

    screen.send("seq 22\r");
    let cut = wait_for_placement(&screen, |placed| placed.source.y > 0);
    assert_eq!(
        (cut.source.y + cut.source.height, cut.source.height),
        (100, 10 * u32::from(cut.rows))
    );
    screen.press(&["ctrl+b", "c", "enter"]);
    wait_until("the image to go", || placements(&screen).is_empty());
}

#[test]
fn placeholders_show_their_part_of_an_image() {
    let laptop = laptop();
    install_show(&laptop);
    laptop.write("cells", "\x1b[38;5;7m\u{10eeee}\u{30d}\u{30d}\u{10eeee}\x1b[m\n");
    let screen = run_with_images(&laptop, "");
    screen.send("show i=7,U=1,c=4,r=2; cat cells\r");
    let placed = wait_for_placement(&screen, |placed| placed.cols == 2);
    assert_eq!(placed.source, Pixels { x: 50, y: 50, width: 100, height: 50 });
    assert!(!screen.text().contains('\u{10eeee}'));
}

#[test]
fn a_terminal_without_images_is_sent_none() {
    let laptop = laptop();
    install_show(&laptop);
    let screen = Screen::attach(&laptop, 120, 30);
    screen.wait_for("$");
    screen.send("show c=2,r=2\r");
    check_shell(&screen, "first");
    check_shell(&screen, "second");
    assert!(!String::from_utf8_lossy(&screen.received()).contains("_Ga=t"));
}
