//! Frames from a peer, in either direction: an error, or messages that are safe to act on.

#![no_main]

use muster_protocol::wire::{self, Decoder, Message, ToClient, ToServer};
use muster_term::{Mirror, Size, Terminal};

/// The bytes as a stream, and as the body of one frame, whose length a fuzzer would seldom guess.
fn messages<M: Message>(bytes: &[u8]) -> Vec<M> {
    let mut found = Vec::new();
    for length in [&[][..], &(bytes.len() as u32).to_le_bytes()] {
        let mut decoder = Decoder::default();
        decoder.push(&[&wire::header(), length, bytes].concat());
        found.extend(std::iter::from_fn(|| decoder.decode().ok()?));
    }
    found
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut mirror = Mirror::default();
    for message in messages(bytes) {
        match message {
            ToClient::Frame(_, frame) => mirror.apply(frame),
            ToClient::Session(session) if session.is_consistent() => {
                session.focus();
                for pane in session.workspaces().iter().flat_map(|workspace| workspace.panes()) {
                    assert!(session.tab_of(pane).is_some());
                }
            }
            _ => {}
        }
    }
    for cell in mirror.rows().iter().flat_map(|line| line.cells()) {
        assert!(!cell.text.contains(char::is_control));
    }
    for placement in mirror.placements() {
        placement.crop(0..placement.cols, placement.rows / 2..placement.rows);
    }

    for message in messages(bytes) {
        let mut terminal = Terminal::new(Size { cols: 8, rows: 2 }, 0);
        match message {
            ToServer::Input { input, .. } => {
                for modes in ["", "\x1b[?1003h\x1b[>4;2m", "\x1b[?1006;2004h\x1b[>31u"] {
                    terminal.feed(modes.as_bytes());
                    terminal.encode(&input);
                }
            }
            ToServer::Palette(palette) => {
                terminal.set_palette(palette);
                terminal.feed(b"\x1b[14t\x1b]4;1;?\x07\x1b_Ga=T,f=24,s=1,v=1;AAAA\x1b\\");
            }
            _ => {}
        }
    }
});
