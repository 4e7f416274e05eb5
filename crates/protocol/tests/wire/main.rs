//! Framing: cuts, noise, versions and limits.

mod recorded;

use muster_protocol::wire::{
    Decoder, MAX_FRAME_BYTES, ToClient, ToServer, VERSION, WireError, encode, header,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn decoder_of(parts: &[&[u8]]) -> Decoder {
    let mut decoder = Decoder::default();
    decoder.push(&parts.concat());
    decoder
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn messages_survive_noise_and_any_cut(noise in "[ -~\n]{0,40}", texts in prop::collection::vec(".{0,30}", 1..5), cut in 1usize..40) {
        let mut bytes = [noise.as_bytes(), &header()].concat();
        for text in &texts {
            encode(&ToClient::Clipboard(text.clone()), &mut bytes).unwrap();
        }
        let (mut decoder, mut seen) = (Decoder::default(), Vec::new());
        for piece in bytes.chunks(cut) {
            decoder.push(piece);
            while let Some(ToClient::Clipboard(text)) = decoder.decode().unwrap() {
                seen.push(text);
            }
        }
        prop_assert_eq!(seen, texts);
    }

    #[test]
    fn a_whole_frame_of_any_bytes_is_a_message_or_an_error(body in prop::collection::vec(prop_oneof![0u8..16, any::<u8>()], 0..64)) {
        let parts: [&[u8]; 3] = [&header(), &(body.len() as u32).to_le_bytes(), &body];
        prop_assert!(!matches!(decoder_of(&parts).decode::<ToServer>(), Ok(None)));
        prop_assert!(!matches!(decoder_of(&parts).decode::<ToClient>(), Ok(None)));
    }
}

#[test]
fn another_version_is_named() {
    let error = decoder_of(&[&header()[..8], &(VERSION + 1).to_le_bytes()])
        .decode::<ToServer>()
        .unwrap_err();
    assert!(matches!(error, WireError::Version { theirs } if theirs == VERSION + 1));
}

#[test]
fn an_oversized_frame_is_refused_before_its_body_arrives() {
    let length = MAX_FRAME_BYTES as u32 + 1;
    let error = decoder_of(&[&header(), &length.to_le_bytes()]).decode::<ToServer>().unwrap_err();
    assert!(matches!(error, WireError::TooLarge { .. }));
}

#[test]
fn an_oversized_message_adds_nothing_to_the_stream() {
    let mut bytes = header();
    assert!(encode(&ToClient::Clipboard("x".repeat(MAX_FRAME_BYTES)), &mut bytes).is_err());
    assert_eq!(bytes, header());
}
