//! Memory that runs short: naming the cause before the kernel acts, and saying so if it has.

use std::collections::HashMap;

use muster_os::load::{self, Load, Memory, Table};
use muster_os::now_unix_ms;
use muster_protocol::api::Concern;
use muster_protocol::wire::AlertKind;
use muster_session::{Status, TerminalId};

use crate::{Server, moments};

/// A process is a runaway from the first share of all memory on, and from the second while memory is short.
const RUNAWAY_PERCENT: [u64; 2] = [50, 25];
/// The rounds quicken when this share of all memory has gone since the last one.
const QUICK_PERCENT: u64 = 3;

#[derive(Default)]
pub(super) struct Pressure {
    last: Option<Memory>,
    /// The largest process at the last round, and its pane.
    largest: Option<(TerminalId, Load)>,
}

pub fn is_short(server: &Server) -> bool {
    server.vitals.memory.last.is_some_and(Memory::is_short)
}

pub(super) fn needs_watching(server: &Server) -> bool {
    is_short(server)
        || server.panes.values().any(|it| matches!(it.facts.concern, Some(Concern::Runaway { .. })))
}

/// Says whether the next round should come soon.
pub(super) fn examine(server: &mut Server, machine: Option<Memory>, table: &Table) -> bool {
    let trees = HashMap::<_, _>::from_iter(
        server.panes.iter().map(|(id, pane)| (*id, table.tree(pane.pid, |_| false))),
    );
    let held = |pane: &TerminalId| trees[pane].iter().map(|it| it.resident_bytes).sum::<u64>();
    let allowed =
        Some(server.config.agents.max_memory_mb.saturating_mul(1 << 20)).filter(|it| *it > 0);
    let allowed = allowed.map(|total_bytes| Memory {
        total_bytes,
        available_bytes: total_bytes.saturating_sub(trees.keys().map(held).sum()),
    });
    let Some(now) = machine.into_iter().chain(allowed).min_by_key(|it| it.available_bytes) else {
        return false;
    };
    let all = trees.iter().flat_map(|(pane, tree)| tree.iter().map(|it| (*pane, *it)));
    let largest = all.max_by_key(|(_, it)| it.resident_bytes).map(|(pane, it)| (pane, it.clone()));
    let was_largest = std::mem::replace(&mut server.vitals.memory.largest, largest.clone());
    let before = server.vitals.memory.last.replace(now);
    was_largest
        .filter(|(_, it)| table.get(it.pid).is_none())
        .into_iter()
        .for_each(|it| report_kill(server, it));

    let share = RUNAWAY_PERCENT[usize::from(now.is_short())];
    let runaway = largest.filter(|(_, it)| it.resident_bytes >= now.total_bytes / 100 * share);
    let is_idle = |pane: &&TerminalId| {
        let facts = &server.panes[*pane].facts;
        matches!(facts.status(), Status::Idle | Status::Done) && !facts.is_asleep()
    };
    let mut idle = Vec::from_iter(
        trees.keys().filter(|_| now.is_short() && runaway.is_none()).filter(is_idle).copied(),
    );
    idle.sort();
    let since_unix_ms = now_unix_ms();
    let concern = match (runaway, idle.first()) {
        (Some((pane, Load { pid, name, resident_bytes, .. })), _) => Some((
            pane,
            Concern::Runaway {
                process: muster_text::blank_controls(&name),
                pid,
                memory_bytes: resident_bytes,
                since_unix_ms,
            },
        )),
        (None, Some(first)) => Some((
            *first,
            Concern::MemoryShort {
                idle: idle.iter().map(|it| server.pane_id(*it)).collect(),
                since_unix_ms,
            },
        )),
        (None, None) => None,
    };
    show(server, concern);
    if before.is_some_and(Memory::is_short) != now.is_short() {
        moments::memory_changed(server);
    }
    before.is_some_and(|it| {
        it.available_bytes.saturating_sub(now.available_bytes)
            > now.total_bytes / 100 * QUICK_PERCENT
    })
}

/// An agent's own end is told with its crash.
fn report_kill(server: &mut Server, (pane, victim): (TerminalId, Load)) {
    if !crate::agents::has_crashed(server, pane) && load::claim_memory_kill() {
        let title = format!("{} lost a process", server.name_of(pane));
        let body = format!(
            "{} was killed because memory ran out, at over {} MB",
            muster_text::blank_controls(&victim.name),
            victim.resident_bytes >> 20
        );
        server.alert(AlertKind::Failure.about(Some(pane), title, body));
    }
}

/// At most one pane has a concern about memory. One that still holds is left as it was raised.
fn show(server: &mut Server, concern: Option<(TerminalId, Concern)>) {
    let is_same = |old: &Concern, new: &Concern| match (old, new) {
        (Concern::Runaway { pid: old, .. }, Concern::Runaway { pid: new, .. }) => old == new,
        (Concern::MemoryShort { idle: old, .. }, Concern::MemoryShort { idle: new, .. }) => {
            old == new
        }
        _ => false,
    };
    let shown = server.panes.iter().filter_map(|(id, it)| Some((*id, it.facts.concern.clone()?)));
    let old = shown.into_iter().find(|(_, it)| !matches!(it, Concern::Stalled { .. }));
    if old
        .as_ref()
        .zip(concern.as_ref())
        .is_some_and(|(old, new)| old.0 == new.0 && is_same(&old.1, &new.1))
    {
        return;
    }
    old.into_iter().for_each(|(pane, _)| server.update_facts(pane, |facts| facts.concern = None));
    let Some((pane, concern)) = concern else { return };
    if let Concern::Runaway { process, memory_bytes, .. } = &concern {
        let (title, body) = (
            format!("{} is using up the memory", server.name_of(pane)),
            format!("{process} holds {} MB", memory_bytes >> 20),
        );
        server.alert(AlertKind::Failure.about(Some(pane), title, body));
    }
    server.update_facts(pane, |facts| facts.concern = Some(concern));
}
