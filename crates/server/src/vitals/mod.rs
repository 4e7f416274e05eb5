//! Watching over agents at work and over the machine's memory.
//!
//! A round measures the processes, and runs only while an agent works or memory is short.

mod memory;
mod progress;

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use muster_os::load::{Memory, Table};
use muster_protocol::api::{BoardReply, Empty, LoadsReply, PaneLoad};
use muster_protocol::wire::PaneFacts;
use muster_session::{Status, TerminalId};

pub use self::memory::is_short as memory_is_short;
pub use self::progress::{note_edit, renew_budget, restart_clock};
use crate::api::Outcome;
use crate::handle::off_loop;
use crate::{Handle, Server, inbox};

const BETWEEN_ROUNDS: Duration = Duration::from_secs(3);
/// While memory is being taken quickly, or little is left.
const BETWEEN_URGENT_ROUNDS: Duration = Duration::from_millis(500);
/// A share of the CPU is measured between two readings that are about this far apart.
const CPU_WINDOW: std::ops::Range<Duration> = Duration::from_millis(200)..Duration::from_secs(10);

serve! {
    BoardList => board,
    BoardLoads => async |handle: &Handle, _: Empty| Ok(LoadsReply { loads: loads(handle).await? }),
}

#[derive(Default)]
pub struct Vitals {
    is_on_rounds: bool,
    /// The last reading for those who look, and the last round's.
    looked: Option<Reading>,
    round: Option<Reading>,
    memory: memory::Pressure,
    progress: HashMap<TerminalId, progress::Progress>,
}

#[derive(Clone)]
struct Reading {
    table: Rc<Table>,
    at: Instant,
}

async fn read() -> Outcome<Reading> {
    Ok(Reading { table: Rc::new(off_loop(|| Ok(Table::read())).await?), at: Instant::now() })
}

async fn board(handle: &Handle, _: Empty) -> Outcome<BoardReply> {
    let loads = loads(handle).await?;
    let mut rows = handle.with(|server| inbox::rows(server));
    for row in &mut rows {
        row.load = loads.iter().find(|it| Some(&it.pane_id) == row.pane_id.as_ref()).cloned();
    }
    Ok(BoardReply { rows })
}

async fn loads(handle: &Handle) -> Outcome<Vec<PaneLoad>> {
    let before = handle.with(|server| server.vitals.looked.clone());
    let before = match before.filter(|it| CPU_WINDOW.contains(&it.at.elapsed())) {
        Some(before) => before,
        None => read().await?,
    };
    tokio::time::sleep_until((before.at + CPU_WINDOW.start).into()).await;
    let now = read().await?;
    Ok(handle.with(|server| {
        let load = |pane: TerminalId| {
            let processes = now.table.tree(server.panes.get(&pane)?.pid, |_| false);
            let used = |it: &&muster_os::load::Load| {
                it.cpu_ms.saturating_sub(before.table.get(it.pid).map_or(0, |it| it.cpu_ms))
            };
            let cpu_percent = processes.iter().map(used).sum::<u64>() * 100
                / (now.at - before.at).as_millis().max(1) as u64;
            Some(PaneLoad {
                pane_id: server.pane_id(pane),
                memory_bytes: processes.iter().map(|it| it.resident_bytes).sum(),
                cpu_percent,
            })
        };
        let loads = server.session().panes().filter_map(load).collect();
        server.vitals.looked = Some(now);
        loads
    }))
}

pub fn facts_changed(server: &mut Server, pane: TerminalId, before: &PaneFacts) {
    let Some(status) = server.status(pane) else { return };
    if status != before.status() {
        progress::status_changed(server, pane, status);
    }
    if status == Status::Working {
        begin_rounds(server);
    }
}

pub fn pane_closed(server: &mut Server, pane: TerminalId) {
    server.vitals.progress.remove(&pane);
}

pub fn begin_rounds(server: &mut Server) {
    if !std::mem::replace(&mut server.vitals.is_on_rounds, true) {
        // Kills from before the rounds began are somebody else's.
        muster_os::load::claim_memory_kill();
        server.spawn(make_rounds);
    }
}

async fn make_rounds(handle: Handle) {
    let mut pause = BETWEEN_URGENT_ROUNDS;
    loop {
        tokio::time::sleep(pause).await;
        let reading = read().await;
        let goes_on = handle.with(|server| {
            let is_working = |pane: &TerminalId| server.status(*pane) == Some(Status::Working);
            let working = Vec::from_iter(server.session().panes().filter(is_working));
            if let Ok(now) = reading {
                let before = server.vitals.round.replace(now.clone());
                working
                    .iter()
                    .for_each(|pane| progress::examine(server, *pane, before.as_ref(), &now));
                let is_urgent = memory::examine(server, Memory::read(), &now.table);
                pause = if is_urgent { BETWEEN_URGENT_ROUNDS } else { BETWEEN_ROUNDS };
            }
            server.vitals.is_on_rounds = !working.is_empty() || memory::needs_watching(server);
            server.vitals.round.take_if(|_| !server.vitals.is_on_rounds);
            server.vitals.is_on_rounds
        });
        if !goes_on {
            return;
        }
    }
}
