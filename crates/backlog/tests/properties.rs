//! Random lists with dependencies, run to their end.

use std::collections::BTreeSet;
use std::path::Path;

use muster_backlog::{Backlog, Room, Setting, Stage, Task, name_for, parse_list};
use muster_protocol::api::{ApiError, AssignmentCreate, NewTask};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn admit(backlog: &mut Backlog, tasks: Vec<NewTask>, max_running: usize) -> Result<(), ApiError> {
    let (agents, max_running) = (vec!["helper".into()], Some(max_running));
    let request = AssignmentCreate { tasks, agents, max_running, ..Default::default() };
    let (branches, landed) = (&BTreeSet::from(["main".into()]), &BTreeSet::new());
    let (is_agent_name, title_of) = (&|_: &str| false, &str::to_owned);
    backlog.admit(
        &request,
        &Setting { common: Task::default(), branches, landed, is_agent_name, title_of },
    )
}

fn task(number: usize, after: &[usize]) -> NewTask {
    let after = after.iter().map(|it| format!("t{it}")).collect();
    NewTask { text: "Work".into(), name: Some(format!("t{number}")), after, agent: None }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_list_is_refused_whole_or_runs_to_its_end_within_its_limit(
        edges in prop::collection::vec(prop::collection::vec(0..12usize, 0..2), 12),
        limit in 1..4usize,
        picks in prop::collection::vec(any::<prop::sample::Index>(), 12),
    ) {
        let mut backlog = Backlog::default();
        let tasks = edges.iter().enumerate().map(|(number, after)| task(number, after)).collect();
        let has_cycle = (0..12).any(|from| std::iter::successors(Some(from), |it| edges[*it].first().copied()).nth(12).is_some());
        let admitted = admit(&mut backlog, tasks, limit);
        prop_assert_eq!((admitted.is_err(), backlog.tasks.is_empty()), (has_cycle, has_cycle));
        let room = Room { max_running: 0, is_working: &|_| true, is_abandoned: &|_| false, is_held_up: &|_| false, obstacle: &|_| None };
        for pick in picks.iter().filter(|_| !has_cycle) {
            let free = backlog.plan(&room).into_iter().filter(|it| it.1.is_none());
            for name in Vec::from_iter(free.map(|it| it.0.to_owned())) {
                let needed = &edges[name[1..].parse::<usize>().unwrap()];
                prop_assert!(needed.iter().all(|it| backlog.tasks[*it].stage == Stage::Landed));
                backlog.get_mut(&name).unwrap().enter(Stage::Started, 0);
            }
            let working = Vec::from_iter(backlog.tasks.iter().filter(|it| it.stage == Stage::Started));
            prop_assert!((1..=limit).contains(&working.len()));
            let branch = pick.get(&working).branch.clone();
            backlog.landed(Path::new(""), &branch, 0);
        }
        prop_assert!(backlog.tasks.iter().all(|it| it.stage == Stage::Landed));
    }

    #[test]
    fn any_text_gets_a_name_that_an_agent_may_have(text in "\\PC{0,80}") {
        let name = name_for(&text);
        prop_assert!(name.len() <= 26 && name.starts_with(|c: char| c.is_ascii_lowercase()), "{name}");
        prop_assert!(name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-'));
        let _ = parse_list(&format!("- {text}\n {text}\n{text}"));
    }
}

#[test]
fn the_same_text_gets_another_name_and_an_unknown_name_is_refused() {
    let (mut backlog, same) =
        (Backlog::default(), NewTask { text: "Main".into(), ..NewTask::default() });
    admit(&mut backlog, vec![same.clone(), same], 1).unwrap();
    assert_eq!(Vec::from_iter(backlog.tasks.iter().map(|it| it.name.as_str())), ["main2", "main3"]);
    assert_eq!(admit(&mut backlog, vec![task(1, &[7])], 1).unwrap_err().code, "not_found");
}
