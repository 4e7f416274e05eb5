//! Each test ends a server at one point, by mapping the same memory anew.

use std::io::Write;
use std::os::unix::net::UnixStream;

use super::*;

fn fresh() -> Journal {
    Journal::map(Journal::allocate(0).unwrap()).unwrap()
}

fn feed(journal: &mut Journal, bytes: &[u8]) {
    let (mut program, pty) = UnixStream::pair().unwrap();
    for chunk in bytes.chunks(MIN_READ) {
        program.write_all(chunk).unwrap();
        assert_eq!(journal.read_from(&pty).unwrap(), chunk);
    }
}

fn successor(journal: Journal) -> Journal {
    Journal::map(journal.as_fd().try_clone_to_owned().unwrap()).unwrap()
}

#[test]
fn output_and_resizes_return_in_order_after_the_checkpoint() {
    let mut journal = fresh();
    feed(&mut journal, b"before the checkpoints");
    journal.checkpoint(b"older");
    journal.checkpoint(b"state");
    feed(&mut journal, b"one");
    journal.note_resize(100, 30);
    feed(&mut journal, b"two");
    journal.mark_parsed();
    feed(&mut journal, b"three");
    let records = vec![
        Record::Output(b"one".into()),
        Record::Resize { cols: 100, rows: 30 },
        Record::Output(b"two".into()),
        Record::Unparsed(b"three".into()),
    ];
    let expected = Recovered { checkpoint: Some(b"state".into()), records, dropped_output: false };
    assert_eq!(successor(journal).recover(), expected);
}

#[test]
fn a_checkpoint_in_a_flood_returns_whole_at_any_length() {
    let mut journal = fresh();
    for len in (0..600).chain([3 * BLOCK, BLOCK - 1, 2 * BLOCK, 7]) {
        let state: Vec<u8> = (0..len).map(|index| (index % 251 + len) as u8).collect();
        feed(&mut journal, b"covered by the checkpoint");
        journal.checkpoint_in_flood(&state);
        feed(&mut journal, b"after");
        journal = successor(journal);
        let records = vec![Record::Unparsed(b"after".into())];
        let expected = Recovered { checkpoint: Some(state), records, dropped_output: false };
        assert_eq!(journal.recover(), expected);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_memory_that_a_flood_keeps_is_given_back_even_by_the_next_server() {
    use std::os::unix::fs::MetadataExt;

    let mut journal = fresh();
    for state_bytes in [2 << 20, 1 << 20, 1 << 19] {
        feed(&mut journal, &vec![b'x'; LOG_BYTES / 2]);
        journal.checkpoint_in_flood(&vec![b's'; state_bytes]);
    }
    let mut journal = successor(journal);
    assert!(journal.held_bytes() >= LOG_BYTES / 2);
    journal.checkpoint(b"state");
    assert_eq!(journal.held_bytes(), 0);
    let memory = std::fs::File::from(journal.as_fd().try_clone_to_owned().unwrap());
    let taken = memory.metadata().unwrap().blocks() as usize * 512;
    assert!(taken <= 2 * BLOCK, "{taken} bytes");
}

#[test]
fn a_read_whose_length_was_never_stored_is_found() {
    let mut journal = fresh();
    feed(&mut journal, b"seen");
    journal.mark_parsed();
    let before = journal.commit;
    feed(&mut journal, b"a\0b");
    journal.store(before);
    let mut journal = successor(journal);
    assert_eq!(
        journal.recover().records,
        [Record::Output(b"seen".into()), Record::Unparsed(b"a\0b".into())]
    );
    journal.finish_replay();
    feed(&mut journal, b"c");
    assert_eq!(
        journal.recover().records,
        [Record::Output(b"seena\0b".into()), Record::Unparsed(b"c".into())]
    );
}

#[test]
fn output_that_a_checkpoint_covers_is_not_replayed_even_if_it_was_never_wiped() {
    let mut journal = fresh();
    feed(&mut journal, b"covered");
    journal.store(Commit { wiping: true, ..Commit::default() });
    assert_eq!(successor(journal).recover().records, []);
}

#[test]
fn replays_that_crash_cost_first_the_output_and_then_the_checkpoint() {
    let mut journal = fresh();
    journal.checkpoint(b"state");
    feed(&mut journal, b"poison");
    assert!(!journal.blame(STRIKES_TO_DROP), "it was not being replayed");
    journal.recover();

    let mut journal = successor(journal);
    assert!(journal.blame(STRIKES_TO_DROP));
    let expected =
        Recovered { checkpoint: Some(b"state".into()), records: vec![], dropped_output: true };
    assert_eq!(journal.recover(), expected);

    let mut journal = successor(journal);
    assert!(journal.blame(STRIKES_TO_DROP));
    assert_eq!(journal.recover(), Recovered { checkpoint: None, ..expected });
}

#[test]
fn one_kill_during_a_replay_costs_nothing() {
    let mut journal = fresh();
    feed(&mut journal, b"innocent");
    journal.recover();
    let mut journal = successor(journal);
    assert!(!journal.blame(1));
    assert_eq!(journal.recover().records, [Record::Unparsed(b"innocent".into())]);
}

#[test]
fn a_log_that_overflows_keeps_reading_and_admits_the_gap() {
    let mut journal = fresh();
    feed(&mut journal, &vec![b'x'; LOG_BYTES]);
    assert!(journal.is_full());
    feed(&mut journal, b"more");
    let recovered = journal.recover();
    assert_eq!(
        (recovered.records, recovered.dropped_output),
        (vec![Record::Unparsed(b"more".into())], true)
    );
    journal.checkpoint(b"state");
    assert!(!journal.recover().dropped_output);
}

#[test]
fn a_journal_of_the_first_release_keeps_its_layout_and_a_short_one_fits() {
    let usual = Layout::within((64 << 10) + (264 << 20));
    assert_eq!((usual.log, usual.slot), (8 << 20, 128 << 20));
    for len in (LEAST_BYTES..40 << 20).step_by(77_777) {
        let layout = Layout::within(len);
        assert!(layout.slot >= BLOCK && layout.slot_start(2) <= len, "{len}");
    }
}
