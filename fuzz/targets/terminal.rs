//! A program's output, with resizes in between. However it is cut, the screen comes out the same,
//! and both a viewer's mirror and a checkpoint agree with it.

#![no_main]

use muster_term::{FrameReader, Mirror, Size, Terminal};

/// Never part of UTF-8. The byte after it is a new size.
const RESIZE: u8 = 0xff;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let new = || Terminal::new(Size { cols: 12, rows: 5 }, 20);
    let (mut whole, mut cut) = (new(), new());
    let (mut reader, mut mirror) = (FrameReader::default(), Mirror::default());
    for (index, mut output) in bytes.split(|&byte| byte == RESIZE).enumerate() {
        if let (1.., Some((size, rest))) = (index, output.split_first()) {
            let size = Size { cols: (size & 31).into(), rows: (size >> 5).into() };
            whole.resize(size);
            cut.resize(size);
            output = rest;
        }
        whole.feed(output);
        output.chunks(3).for_each(|piece| cut.feed(piece));
        while let Some(frame) = reader.next_frame(&cut) {
            mirror.apply(frame);
        }
        assert_eq!(mirror.rows(), cut.screen_lines());
        assert_eq!(mirror.placements(), cut.placements());
    }

    let restored = Terminal::restore(&cut.checkpoint()).unwrap();
    let [whole, cut, restored] = [whole, cut, restored].map(|mut terminal| {
        terminal.end_synchronized_update();
        (terminal.lines(terminal.line_range()), terminal.cursor(), terminal.take_replies())
    });
    assert_eq!(whole, cut);
    // A checkpoint holds no images, which output that was held back may go on to use.
    if !bytes.contains(&b'G') {
        assert_eq!(cut, restored);
    }
    assert!(whole.0.iter().all(|line| line.is_printable()));
});
