//! The board: every agent and waiting task on every machine, to sort, filter and act on.

mod actions;
mod table;

use std::collections::{BTreeSet, HashMap};

use muster_protocol::api::{self, BoardRow, Column, Empty, PaneLoad, TimelineStrips, op};
use muster_term::KeyCode;
use strum::VariantArray;

use super::{Context, Dialog, Inspector, Picker, Review, Source};
use crate::state::{Call, Command, Millis, PaneKey, ServerId, State};
use crate::view::canvas::Canvas;
use crate::view::text::HOUR;
use crate::widget::{Field, Key, stepped};

const MEASURE_EVERY_MS: Millis = 3000;
const STRIP_SPAN_MS: Millis = 4 * HOUR;
const STRIP_CELLS: usize = 16;

/// A pane, or for a task that has none, the pane that carries it and the task's name.
type RowId = (PaneKey, Option<String>);

struct Row {
    id: RowId,
    facts: BoardRow,
    /// All its words in lower case, so that a key in the filter only compares.
    words: String,
}

#[derive(Default)]
pub struct Board {
    /// In their order, as of `revision`.
    rows: Vec<Row>,
    revision: Option<u64>,
    /// The columns that are not empty throughout, with their widths.
    widths: Vec<(Column, u16)>,
    /// Positions in `rows` of those that pass the filter.
    shown: Vec<usize>,
    position: usize,
    marked: BTreeSet<RowId>,
    filter: Field,
    is_filtering: bool,
    /// Without one, those that need a person come first.
    sort: Option<Column>,
    is_reversed: bool,
    scrolled_columns: usize,
    hides_pane: bool,
    loads: HashMap<(ServerId, String), PaneLoad>,
    strips: HashMap<(ServerId, String), String>,
    measure_at: Millis,
}

impl Board {
    fn selected(&self) -> Option<&Row> {
        self.rows.get(*self.shown.get(self.position)?)
    }

    /// The marked rows that are in view, or else the selected one.
    fn chosen(&self) -> Vec<&Row> {
        let marked = Vec::from_iter(
            self.shown.iter().map(|at| &self.rows[*at]).filter(|it| self.marked.contains(&it.id)),
        );
        if marked.is_empty() { self.selected().into_iter().collect() } else { marked }
    }

    fn read_rows(&mut self, state: &State) {
        let selected = self.selected().map(|it| it.id.clone());
        self.rows.clear();
        for (id, server) in state.each_server() {
            for (pane, mut facts) in api::board(&server.session, |pane| server.panes.get(&pane)) {
                facts.since_unix_ms = server.local_time(facts.since_unix_ms);
                facts.load =
                    facts.pane_id.clone().and_then(|it| self.loads.get(&(id, it)).cloned());
                if let Some(machine) = &server.name {
                    facts.repository =
                        Some(format!("{machine}: {}", facts.repository.unwrap_or_default()));
                }
                let cells = Vec::from_iter(
                    Column::VARIANTS
                        .iter()
                        .filter(|it| !is_figure(**it))
                        .map(|it| facts.cell(*it, 0)),
                );
                let words =
                    format!("{} {} {} {}", cells.join(" "), facts.agent, facts.state, facts.word)
                        .to_lowercase();
                self.rows.push(Row {
                    id: (id.key(pane), facts.pane_id.is_none().then(|| facts.name.clone())),
                    facts,
                    words,
                });
            }
        }
        match self.sort {
            Some(column) => self.rows.sort_by_cached_key(|it| sort_key(&it.facts, column)),
            None => self.rows.sort_by_cached_key(|it| {
                (!it.facts.needs_you, it.facts.repository.clone(), it.facts.race.clone())
            }),
        }
        if self.is_reversed {
            self.rows.reverse();
        }
        self.widths = table::widths(&self.rows);
        self.apply_filter();
        let found = self.shown.iter().position(|at| Some(&self.rows[*at].id) == selected.as_ref());
        self.position = found.unwrap_or(self.position);
    }

    fn apply_filter(&mut self) {
        let query = self.filter.text().to_lowercase();
        let passes =
            |at: &usize| query.split_whitespace().all(|word| self.rows[*at].words.contains(word));
        self.shown = (0..self.rows.len()).filter(passes).collect();
        self.position = stepped(self.position, 0, self.shown.len());
    }

    fn sort_by(&mut self, column: Option<Column>) {
        self.is_reversed = column == self.sort && !self.is_reversed;
        (self.sort, self.revision) = (column, None);
    }

    /// Memory and CPU are measured only while this asks for them.
    fn measure(&mut self, cx: &mut Context) {
        self.measure_at = cx.state.now + MEASURE_EVERY_MS;
        for (id, _) in cx.state.each_server().filter(|(_, server)| server.is_up()) {
            let take_loads =
                cx.id.callback(move |board: &mut Self, reply: Result<api::LoadsReply, _>, _| {
                    board.loads.retain(|key, _| key.0 != id);
                    board.loads.extend(
                        reply
                            .into_iter()
                            .flat_map(|it| it.loads)
                            .map(|it| ((id, it.pane_id.clone()), it)),
                    );
                    board.revision = None;
                });
            let take_strips =
                cx.id.callback(move |board: &mut Self, reply: Result<api::StripsReply, _>, _| {
                    board.strips.extend(
                        reply
                            .into_iter()
                            .flat_map(|it| it.strips)
                            .map(|(pane, strip)| ((id, pane), strip)),
                    );
                });
            cx.run(Call::with(id, op::BoardLoads(Empty {}), take_loads));
            cx.run(Call::with(
                id,
                op::TimelineStrips(TimelineStrips { span_ms: STRIP_SPAN_MS, cells: STRIP_CELLS }),
                take_strips,
            ));
        }
    }

    fn command_key(&mut self, key: Key, cx: &mut Context) {
        let pane = self.selected().filter(|it| it.id.1.is_none()).map(|it| it.id.0);
        match (key, pane) {
            (Key::Char('/'), _) => self.is_filtering = true,
            (Key::ESCAPE, _) if !self.marked.is_empty() => self.marked.clear(),
            (Key::ESCAPE, _) if !self.filter.text().is_empty() => self.filter = Field::default(),
            _ if key.cancels() || key == Key::Char('q') => cx.close(),
            (Key::ENTER, Some(pane)) => {
                cx.close();
                cx.run(Command::Go(pane));
            }
            (Key::Char('d'), Some(pane)) => cx.open(Inspector::of(pane)),
            (Key::Char('?'), _) => cx.open(Picker::new(Source::Words, cx.state)),
            (Key::TAB, _) => self.hides_pane ^= true,
            (Key::Code(KeyCode::Left) | Key::Char('h'), _) => {
                self.scrolled_columns = self.scrolled_columns.saturating_sub(1)
            }
            (Key::Code(KeyCode::Right) | Key::Char('l'), _) => {
                self.scrolled_columns = stepped(
                    self.scrolled_columns,
                    1,
                    self.widths.len().saturating_sub(table::PINNED),
                );
            }
            (Key::Char('s'), _) => {
                let next = self
                    .widths
                    .iter()
                    .position(|it| Some(it.0) == self.sort)
                    .map_or(0, |at| at + 1);
                self.sort_by(self.widths.get(next).map(|it| it.0));
            }
            (Key::Char('S'), _) => self.sort_by(self.sort),
            (Key::Char(' '), _) => {
                if let Some(id) =
                    self.selected().map(|it| it.id.clone()).filter(|it| !self.marked.remove(it))
                {
                    self.marked.insert(id);
                }
                self.position = stepped(self.position, 1, self.shown.len());
            }
            (Key::Char('a'), _) => {
                self.marked = self.shown.iter().map(|at| self.rows[*at].id.clone()).collect()
            }
            // Each review lies on the next, so closing one goes on to that.
            (Key::Char('v'), _) => self
                .chosen()
                .iter()
                .rev()
                .filter(|it| it.id.1.is_none())
                .for_each(|it| cx.open(Review::of(it.id.0))),
            (Key::Char(typed), _) => actions::act(typed, &self.chosen(), cx),
            _ => {}
        }
    }
}

fn is_figure(column: Column) -> bool {
    matches!(
        column,
        Column::Age | Column::Diff | Column::Tokens | Column::Cost | Column::Memory | Column::Cpu
    )
}

/// The greatest figures come first, and empty cells last.
fn sort_key(row: &BoardRow, column: Column) -> impl Ord + use<> {
    let figure = match column {
        Column::Age => Some(u64::MAX - row.since_unix_ms),
        Column::Diff => row.size.map(|it| it.added + it.removed),
        Column::Tokens => row.usage.as_ref().map(api::Usage::tokens),
        Column::Cost => row.usage.as_ref().and_then(|it| it.cost_usd).map(|it| (it * 1e6) as u64),
        Column::Memory => row.load.as_ref().map(|it| it.memory_bytes),
        Column::Cpu => row.load.as_ref().map(|it| it.cpu_percent),
        _ => None,
    };
    let text = row.cell(column, 0).to_lowercase();
    (std::cmp::Reverse(figure), text.is_empty(), text)
}

impl Dialog for Board {
    fn draw(&self, canvas: &mut Canvas) {
        canvas.changes_at(self.measure_at);
        table::draw(self, canvas);
    }

    fn key(&mut self, key: Key, cx: &mut Context) {
        match if self.is_filtering { key.step() } else { key.vi_step() } {
            Some(step) => self.position = stepped(self.position, step, self.shown.len()),
            None if !self.is_filtering => self.command_key(key, cx),
            None if key == Key::ENTER => self.is_filtering = false,
            None if key.cancels() => (self.is_filtering, self.filter) = (false, Field::default()),
            None => {
                self.filter.key(key);
                self.position = 0;
            }
        }
        self.apply_filter();
    }

    fn paste(&mut self, text: &str) {
        self.is_filtering = true;
        self.filter.insert(text);
        self.apply_filter();
    }

    fn click_row(&mut self, row: usize, cx: &mut Context) {
        if std::mem::replace(&mut self.position, row) == row {
            self.command_key(Key::ENTER, cx);
        }
    }

    fn follow(&mut self, cx: &mut Context) {
        let revision = cx.state.servers.iter().map(|it| it.revision).sum();
        if self.revision.replace(revision) != Some(revision) {
            self.read_rows(cx.state);
        }
        if cx.state.now >= self.measure_at {
            self.measure(cx);
        }
    }

    fn covers_screen(&self) -> bool {
        true
    }
}
