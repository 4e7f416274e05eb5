//! What the outer terminal sends a client: cut anywhere, it is the same events, and a pane can be
//! sent each key.

#![no_main]

// Included as source: it is private to the client, whose other parts need not be built.
#[allow(dead_code)]
#[path = "../../crates/client/src/host/decode/mod.rs"]
mod decode;

use decode::{Decoder, HostEvent};
use muster_term::{Input, Size, Terminal};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let whole = Decoder::default().feed(bytes);
    let mut decoder = Decoder::default();
    let cut: Vec<_> = bytes.chunks(1).flat_map(|byte| decoder.feed(byte)).collect();
    assert_eq!(whole, cut);

    let mut pane = Terminal::new(Size::MIN, 0);
    for modes in ["", "\x1b[>4;2m", "\x1b[>31u"] {
        pane.feed(modes.as_bytes());
        for event in &whole {
            if let HostEvent::Key(key) = event {
                pane.encode(&Input::Key(key.clone()));
            }
        }
    }

    // With a pause after each piece, nothing is left waiting.
    let mut decoder = Decoder::default();
    for piece in bytes.split(|&byte| byte == 0xff) {
        decoder.feed(piece);
        decoder.expire();
        assert_eq!(decoder.patience(), None);
    }
});
