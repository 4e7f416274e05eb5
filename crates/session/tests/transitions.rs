//! The session's invariants under any order of changes, and the public spellings of ids.

use std::collections::BTreeSet;

use muster_session::{
    Direction, Layout, PaneId, Ratio, Rect, Session, Split, TerminalId, WorkspaceId, clean_label,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const AREA: Rect = Rect { x: 26, y: 1, width: 94, height: 39 };

fn open_workspace(session: &mut Session) -> TerminalId {
    let pane = session.new_terminal();
    session.add_workspace("w".into(), "/".into(), Layout::Pane(pane));
    pane
}

fn split(session: &mut Session, target: TerminalId, direction: Split) -> TerminalId {
    let pane = session.new_terminal();
    session.split(target, pane, direction, Ratio::HALF).unwrap();
    pane
}

fn change(session: &mut Session, (kind, one, other, share): (u8, usize, usize, f64)) {
    let panes: Vec<_> = session.panes().collect();
    if panes.is_empty() || kind == 0 {
        open_workspace(session);
        return;
    }
    let (pane, target) = (panes[one % panes.len()], panes[other % panes.len()]);
    let direction = if other % 2 == 0 { Split::Right } else { Split::Down };
    let (tab, target_tab) = (session.pane(pane).unwrap().tab, session.pane(target).unwrap().tab);
    match kind {
        1 | 2 => {
            let new = session.new_terminal();
            session.split(pane, new, direction, share.into());
        }
        3 => drop(session.remove_pane(pane)),
        4 => drop(session.focus_pane(pane)),
        5 if tab != target_tab => {
            drop(session.move_pane(pane, |s| s.split(target, pane, direction, share.into())))
        }
        6 => drop(
            session.move_pane(pane, |s| s.add_tab(target_tab.workspace, None, Layout::Pane(pane))),
        ),
        7 => drop(session.move_tab(tab, other % 4)),
        8 => session.move_workspaces(&[tab.workspace], Some(target_tab.workspace)),
        _ => drop(session.tab_mut(tab).unwrap().layout.swap(pane, target)),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_changes_leave_a_consistent_session_whose_tabs_are_tiled(
        changes in prop::collection::vec((0u8..10, 0usize..64, 0usize..64, -1.0..2.0), 1..60)
    ) {
        let mut session = Session::default();
        for step in changes {
            change(&mut session, step);
            prop_assert!(session.is_consistent());
        }
        let ids: BTreeSet<_> = session.panes().map(|pane| session.pane(pane).unwrap().id).collect();
        prop_assert_eq!(ids.len(), session.panes().count());
        for tab in session.tabs() {
            let rects = tab.layout.arrange(AREA).panes;
            for (x, y) in [(26, 1), (119, 39), (70, 20), (73, 21)] {
                prop_assert_eq!(rects.iter().filter(|(_, rect)| (rect.x..rect.x + rect.width).contains(&x) && (rect.y..rect.y + rect.height).contains(&y)).count(), 1);
            }
            prop_assert_eq!(rects.iter().map(|(_, rect)| rect.width * rect.height).sum::<u16>(), 94 * 39);
        }
        let saved = serde_json::to_string(&session).unwrap();
        prop_assert_eq!(serde_json::from_str::<Session>(&saved).unwrap(), session);
    }

    #[test]
    fn ids_read_back_as_written(workspace in 1u32.., number in 1u32..) {
        let id = PaneId { workspace: WorkspaceId(workspace), number };
        prop_assert_eq!(PaneId::parse(&id.to_string()), Some(id));
    }
}

#[test]
fn ids_count_in_bijective_base_32() {
    assert_eq!([9, 10, 32, 33].map(|n| WorkspaceId(n).to_string()), ["w9", "wA", "w0", "w11"]);
    assert_eq!(WorkspaceId::parse("wZZZZZZZZZZZZ"), None);
}

#[test]
fn older_spellings_resolve() {
    let mut session = Session::default();
    open_workspace(&mut session);
    let root = open_workspace(&mut session);
    let second = split(&mut session, root, Split::Down);
    assert_eq!(
        ["2", "w_2", "w2"].map(|text| session.find_workspace(text)),
        [Some(WorkspaceId(2)); 3]
    );
    assert_eq!(
        ["2:1", "t_w2_1"].map(|text| session.find_tab(text)),
        [session.find_tab("w2:t1"); 2]
    );
    assert_eq!(["2-2", "w2:p2", "p_3"].map(|text| session.find_pane(text)), [Some(second); 3]);
    assert_eq!(["0", "3", "", "w"].map(|text| session.find_workspace(text)), [None; 4]);
}

#[test]
fn a_pane_moved_to_another_workspace_answers_to_both_ids() {
    let mut session = Session::default();
    let (moved, host) = (open_workspace(&mut session), open_workspace(&mut session));
    let removed =
        session.move_pane(moved, |s| s.split(host, moved, Split::Down, Ratio::HALF)).unwrap();
    assert_eq!(removed.closed_workspace.unwrap().id, WorkspaceId(1));
    assert_eq!(["w1:p1", "w2:p2"].map(|text| session.find_pane(text)), [Some(moved); 2]);
}

#[test]
fn resizing_moves_the_divider_on_that_side() {
    let mut session = Session::default();
    let left = open_workspace(&mut session);
    let middle = split(&mut session, left, Split::Right);
    let right = split(&mut session, middle, Split::Right);
    let mut layout = session.tab_of(left).unwrap().layout.clone();
    assert!(
        layout.resize(middle, Direction::Left, 0.1) && layout.resize(middle, Direction::Right, 0.2)
    );
    assert!(!layout.resize(middle, Direction::Up, 0.1));
    let arrangement = layout.arrange(AREA);
    assert_eq!(
        arrangement.splits.iter().map(|split| split.ratio.get()).collect::<Vec<_>>(),
        [0.4, 0.7]
    );
    assert_eq!(arrangement.neighbor(middle, Direction::Right), Some(right));
    assert_eq!(arrangement.neighbor(left, Direction::Left), None);
}

#[test]
fn labels_carry_no_control_sequence() {
    assert_eq!(clean_label(" a\x1b]0;b\x07\nc\u{9b} ").as_deref(), Some("a]0;b c"));
    assert_eq!(clean_label(" \t"), None);
}
