//! kitty's graphics protocol: transmission, answers, and how placements follow the text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use muster_term::limits::{MAX_IMAGE_BYTES, MAX_IMAGES, MAX_PLACEMENTS};
use muster_term::{Anchor, FrameReader, Mirror, Pixels, Placeholder, Size, Terminal};

use crate::{cursor, screen, terminal};

/// One pixel, transmitted and placed with these keys.
fn dot(keys: &str) -> String {
    format!("\x1b_Ga=T,f=24,s=1,v=1,{keys};AAAA\x1b\\")
}

fn png(width: u32, height: u32) -> Vec<u8> {
    [b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR", &width.to_be_bytes()[..], &height.to_be_bytes()].concat()
}

/// The top row of each placement, counted from the screen's.
fn tops(terminal: &Terminal) -> Vec<i64> {
    let top = |anchor| match anchor {
        Anchor::Cell { line, .. } => line - terminal.screen_top().0 as i64,
        Anchor::Placeholders(_) => panic!("not on a cell"),
    };
    terminal.placements().iter().map(|placement| top(placement.anchor)).collect()
}

fn answer(output: &str) -> String {
    let mut terminal = terminal(20, 5, "");
    terminal.set_shows_images(true);
    terminal.feed(output.as_bytes());
    String::from_utf8(terminal.take_replies()).unwrap().replace("\x1b_G", "").replace("\x1b\\", " ")
}

#[test]
fn a_png_in_chunks_takes_the_cells_of_its_size_and_reaches_a_mirror() {
    let data = STANDARD.encode(png(20, 40));
    let (first, rest) = data.split_at(8);
    let output = format!("ab\x1b_Ga=T,f=100,m=1;{first}\x1b\\\x1b_Gm=0;{rest}\x1b\\c");
    let terminal = terminal(20, 5, output);
    assert_eq!((screen(&terminal).as_str(), cursor(&terminal)), ("ab||     c", (6, 2)));

    let mut mirror = Mirror::default();
    mirror.apply(FrameReader::default().next_frame(&terminal).unwrap());
    let [placement] = mirror.placements() else { panic!("{:?}", mirror.placements()) };
    assert_eq!(placement.anchor, Anchor::Cell { line: 0, col: 2 });
    assert_eq!((placement.cols, placement.rows), (3, 3));
    assert_eq!(terminal.image_data(placement.image.key).unwrap(), png(20, 40));
    assert_eq!(placement.crop(1..3, 2..3), Some(Pixels { x: 8, y: 32, width: 12, height: 8 }));
}

#[test]
fn a_width_alone_keeps_the_shape_and_a_crop_is_scaled() {
    let output = format!("\x1b_Ga=T,f=100,c=10,C=1;{}\x1b\\", STANDARD.encode(png(200, 160)));
    let terminal = terminal(20, 5, output);
    let placement = terminal.placements()[0];
    assert_eq!((placement.rows, cursor(&terminal)), (4, (0, 0)));
    assert_eq!(placement.crop(0..5, 1..4), Some(Pixels { x: 0, y: 40, width: 100, height: 120 }));
}

#[test]
fn programs_are_answered_only_where_images_show() {
    let query = "\x1b_Gi=31,s=1,v=1,a=q,t=d,f=24;AAAA\x1b\\";
    assert_eq!(terminal(20, 5, query).take_replies(), b"");
    assert_eq!(answer(query), "i=31;OK ");
    assert!(answer(&format!("{query}\x1b_Ga=p,i=31\x1b\\")).contains("i=31;ENOENT"));
    assert!(answer(&query.replace("t=d", "t=f")).starts_with("i=31;ENOTSUP"));
    assert!(answer(&query.replace("s=1", "s=2")).starts_with("i=31;ENODATA"));
    assert!(answer(&dot("I=7,p=2")).ends_with(",I=7,p=2;OK "));
    assert_eq!(answer(&[dot("i=1,q=1"), dot("i=1,q=2,f=9"), dot("")].concat()), "");
}

#[test]
fn an_interrupted_transmission_does_not_spoil_the_next() {
    let output = format!("\x1b_Ga=T,f=24,s=1,v=1,m=1;////\x1b\\^C\r\n{}", dot(""));
    let terminal = terminal(20, 5, output);
    assert_eq!(terminal.image_data(terminal.placements()[0].image.key).unwrap(), [0, 0, 0]);
}

#[test]
fn placements_move_with_their_text() {
    let start = format!("\n\n{}", dot("c=2,r=2,C=1"));
    for (output, expected) in [
        ("\n\n\n\n\n", &[-1][..]),
        ("\x1b[H\x1b[L", &[3]),
        ("\x1b[H\x1b[M", &[1]),
        ("\x1b[1;2r\x1b[S", &[2]),
        ("\x1b[2;5r\x1b[2S", &[]),
        ("\x1b[2K", &[2]),
        ("\x1b[2J", &[]),
        ("\x1bc", &[]),
        ("\x1b[?1049h", &[]),
        ("\x1b[?1049h\x1b[2J\x1b[?1049l", &[2]),
    ] {
        assert_eq!(tops(&terminal(20, 5, format!("{start}{output}"))), expected, "{output:?}");
    }
    let alternate = format!("\x1b[?1049h{}", dot("c=2,r=7"));
    assert_eq!(tops(&terminal(20, 5, &alternate)), [-2]);
    assert_eq!(tops(&terminal(20, 5, alternate + "\x1b[?1049l\x1b[?1049h")), [0; 0]);
}

#[test]
fn a_placement_stays_between_its_lines_through_a_reflow() {
    let long = "x".repeat(15);
    let mut terminal = terminal(20, 10, format!("{long}\r\n{}\r\n{long}\r\n", dot("c=2,r=2")));
    terminal.resize(Size { cols: 10, rows: 10 });
    assert_eq!(tops(&terminal), [2]);
    terminal.resize(Size { cols: 20, rows: 10 });
    assert_eq!(tops(&terminal), [1]);
}

#[test]
fn deleting_picks_by_id_place_or_depth_and_a_capital_frees_the_data() {
    let two = format!("{}\r\n{}", dot("i=1"), dot("i=2,z=-3"));
    for (keys, left) in
        [("", &[][..]), ("d=i,i=1", &[1]), ("d=p,x=1,y=2", &[0]), ("d=z,z=-3", &[0])]
    {
        assert_eq!(tops(&terminal(20, 5, format!("{two}\x1b_Ga=d,{keys}\x1b\\"))), left, "{keys}");
    }
    let again = |which| answer(&format!("{two}\x1b_Ga=d,d={which},i=1\x1b\\\x1b_Ga=p,i=1\x1b\\"));
    assert!(!again('i').contains("ENOENT") && again('I').contains("ENOENT"));
}

#[test]
fn placeholders_name_their_cells_or_follow_the_one_before() {
    let row = "\x1b[38;5;42m\u{10eeee}\u{30d}\u{30e}\u{10eeee}x\u{10eeee}\u{305}\u{305}\u{30d}";
    let terminal = terminal(20, 5, dot("i=42,U=1,c=4,r=2") + row);
    assert_eq!(terminal.placements()[0].anchor, Anchor::Placeholders(42));
    let cell = |image_id, row, col| Placeholder { image_id, row, col };
    assert_eq!(
        terminal.screen_lines()[0].placeholders().collect::<Vec<_>>(),
        [(0, cell(42, 1, 2)), (1, cell(42, 1, 3)), (3, cell(42 | 1 << 24, 0, 0))]
    );
}

#[test]
fn past_the_limits_the_oldest_go_and_a_huge_image_is_refused() {
    let many: String = (1..=MAX_IMAGES + 1).map(|id| dot(&format!("i={id},q=1")) + "\n").collect();
    assert!(answer(&format!("{many}\x1b_Ga=p,i=1\x1b\\")).starts_with("i=1;ENOENT"));
    let everywhere = dot("i=1") + &"\n\x1b_Ga=p,i=1\x1b\\".repeat(2 * MAX_PLACEMENTS);
    assert_eq!(terminal(20, 5, everywhere).placements().len(), MAX_PLACEMENTS);

    let chunk = format!("\x1b_Gm=1;{}\x1b\\", "AAAA".repeat(1 << 16));
    let chunks = chunk.repeat(MAX_IMAGE_BYTES / (3 << 16) + 1);
    assert!(answer(&format!("{}{chunks}\x1b_Gm=0\x1b\\", dot("i=1,m=1"))).starts_with("i=1;EFBIG"));
}
