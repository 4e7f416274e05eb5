//! What the journal spares a second launch.

use muster_workflow::Status;
use muster_workflow::journal::Journal;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::host::Fake;

/// Its last prompt depends on the order in which the earlier calls ended.
const RACY: &str = "const seen = []
    await pipeline([1, 2, 3, 4], (n) => agent('a' + n), async (got) => seen.push(got + await agent('same')))
    return agent(seen.join())";

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn no_finished_call_is_repeated_wherever_the_run_stopped(
        order in prop::collection::vec(0..4_usize, 12),
        stop_after in 0..9_usize,
    ) {
        let mut host = Fake { order, stop_after: Some(stop_after), ..Fake::default() };
        host.limits.concurrency = 4;
        prop_assert_eq!(host.run(RACY).status, Status::Stopped);
        let resumed = host.run(RACY);
        prop_assert_eq!(host.prompts.len(), 9 - stop_after);
        prop_assert_eq!(host.run(RACY), resumed);
        prop_assert_eq!(host.prompts.len(), 0);
    }
}

#[test]
fn only_edited_and_failed_calls_run_again() {
    let mut host = Fake::default();
    host.run("for (const p of ['a', 'b', 'fail', 'c', 'c']) await agent(p)");
    host.run("for (const p of ['a', 'B', 'fail', 'c', 'c', 'c']) await agent(p, { label: 'new' })");
    assert_eq!(host.prompts, ["B", "fail", "c"]);
    host.run("await agent('a', { model: 'opus' })");
    assert_eq!(host.prompts, ["a"]);
}

#[test]
fn a_loop_on_the_budget_ends_where_it_did() {
    let mut host = Fake::default();
    host.limits.budget = Some(40);
    let script = "let n = 0; while (budget.remaining() > 0) await agent('x' + n++); return n";
    assert_eq!(host.run(script).value, 4);
    assert_eq!((host.run(script).value, host.prompts.len()), (4.into(), 0));
}

#[test]
fn a_newer_journal_is_refused_but_unknown_entries_are_not() {
    assert!(Journal::parse(br#"{"type":"launched","format":2}"#).is_err());
    let journal = Journal::parse(b"{\"type\":\"novel\",\"x\":1}\n{\"type\":\"res").unwrap();
    assert_eq!((journal.entries.len(), journal.damaged_lines), (1, 1));
}
