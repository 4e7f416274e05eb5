//! Seeded properties of pages and notes, and the turn that a timeline blames.

use muster_protocol::api::{CheckFailure, DiffRow, DiffShape, Ink, Spot};
use muster_review::{Anchor, Checkpoint, FileDiff, Grammars, Page, Timeline, Version};
use muster_session::Verdict;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn text(lines: &[u8]) -> Vec<u8> {
    lines.iter().flat_map(|line| format!("line {line}\n").into_bytes()).collect()
}

fn page(shape: &DiffShape, offset: usize, limit: usize) -> Page<'_> {
    Page { shape, offset, near: None, limit, colors: None }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn pages_account_for_every_line_of_both_sides(
        old in prop::collection::vec(0..6u8, 0..40),
        new in prop::collection::vec(0..6u8, 0..40),
        side_by_side: bool,
        context in 0..4u32,
        limit in 1..9usize,
    ) {
        let (before, after) = (text(&old), text(&new));
        let (diff, shape) = (FileDiff::new(&before, &after), DiffShape { side_by_side, context: Some(context), opened: vec![(3, 5)] });
        let offsets = (0..diff.page(&page(&shape, 0, 0)).total).step_by(limit);
        let (mut rebuilt, mut passed) = (Vec::new(), 0);
        for row in offsets.flat_map(|offset| diff.page(&page(&shape, offset, limit)).rows) {
            match row {
                DiffRow::Gap { count, .. } => {
                    rebuilt.extend(text(&old[passed..passed + count as usize]));
                    passed += count as usize;
                }
                DiffRow::Same { old_number, new } => {
                    passed += 1;
                    prop_assert_eq!(old_number as usize, passed);
                    rebuilt.extend(format!("{}\n", new.text).bytes());
                }
                DiffRow::Change { old, new } => {
                    passed += usize::from(old.is_some());
                    rebuilt.extend(new.map(|it| it.text + "\n").unwrap_or_default().bytes());
                }
            }
        }
        prop_assert_eq!((rebuilt, passed), (after.clone(), old.len()));
    }

    #[test]
    fn no_bytes_become_a_control_or_a_range_inside_a_character(old: Vec<u8>, new: Vec<u8>) {
        for row in FileDiff::new(&old, &new).page(&page(&DiffShape::default(), 0, 1000)).rows {
            let DiffRow::Change { old, new } = row else { continue };
            for line in old.iter().chain(&new) {
                prop_assert!(!line.text.contains(char::is_control));
                prop_assert!(line.changed.iter().all(|it| line.text.get(it.0 as usize..it.1 as usize).is_some()));
            }
        }
    }

    #[test]
    fn a_note_stays_on_its_line_while_others_come_and_go(
        versions in prop::collection::vec([prop::collection::vec(0..9u8, 0..15), prop::collection::vec(0..9u8, 0..15)], 2..6),
    ) {
        let texts = Vec::from_iter(versions.iter().map(|[above, below]| {
            [text(above), b"    the noted one\n".to_vec(), text(below)].concat()
        }));
        let version = |at: usize| Version { tree: "", path: "a", contents: Some(&texts[at]) };
        let line = |at: usize| versions[at][0].len() as u32 + 1;
        let mut anchor = Anchor::new(b"", version(0), Spot { line: line(0), old: false }, line(0)).unwrap();
        for at in 1..texts.len() {
            anchor.follow(Some(&texts[at - 1]), version(at));
            prop_assert_eq!(anchor.numbers(), (line(at), line(at)));
        }
    }
}

#[test]
fn a_changed_line_has_its_syntax_and_its_changed_word() {
    let (grammars, shape) = (Grammars::default(), DiffShape::default());
    let page = Page { colors: Some((&grammars, "a.py")), ..page(&shape, 1, 1) };
    let rows = FileDiff::new(b"return first(1)\n", b"return other(1)\n").page(&page).rows;
    let [DiffRow::Change { new: Some(line), .. }] = &rows[..] else { panic!("{rows:?}") };
    assert_eq!((line.inks[0], &line.changed[..]), ((0, 6, Ink::Keyword), &[(7, 12)][..]));
}

/// One letter for each turn: verified, failed, or not checked.
fn blame(turns: &str) -> String {
    let mut timeline = Timeline::default();
    for (at, letter) in turns.chars().enumerate() {
        let (before, tree) = (at.to_string(), (at + 1).to_string());
        timeline.push(Checkpoint { before, tree: tree.clone(), ..Checkpoint::default() });
        match letter {
            'v' => timeline.judge(&tree, &Verdict::Verified.into(), &[]),
            'f' => timeline.judge(
                &tree,
                &Verdict::Failed.into(),
                &[CheckFailure { check: "test".into(), tests: Vec::new() }],
            ),
            _ => {}
        }
    }
    timeline.blame().map(|it| it.to_string()).unwrap_or_default()
}

#[test]
fn a_turn_is_blamed_only_as_surely_as_the_checks_say() {
    assert_eq!(blame("vfvf-f"), "turn 4 broke it; turn 3 was verified");
    assert_eq!(blame("v--f"), "one of turns 2 to 4 broke it; turn 1 was verified");
    assert_eq!(blame("ff"), "it has failed since turn 1");
    assert_eq!(blame("fv"), "");
}
