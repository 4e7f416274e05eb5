//! The inspector: one pane's plan, checks and evidence, in a panel beside it.

use muster_config::WORKFLOW_AGENT;
use muster_protocol::api::{
    self, ApiError, CheckProgress, CheckStatus, InspectedCheck, InspectedDecision, Inspection,
    Landing, TaskStatus, WorkDecide, WorkLog, WorkRoute, WorkTarget, WorkTrust, op,
};
use muster_protocol::wire::PaneFacts;
use muster_session::Route;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::viewer::{Content, Viewer};
use super::{Context, Dialog, Review};
use crate::state::{Call, PaneKey, ServerId, State};
use crate::update::requests;
use crate::view::canvas::{Canvas, Hint, cut_bottom, cut_left, cut_right, cut_top, padded};
use crate::view::text::wrap;
use crate::view::{Hit, Look};
use crate::widget::{Key, stepped};

const WIDTH: u16 = 72;
const LABEL_WIDTH: u16 = 14;
const NARROW_LABEL_WIDTH: u16 = 7;
/// Rows for one line of the summary, for one of its parts, and for a question.
const MAX_LINE_ROWS: usize = 3;
const MAX_PART_LINES: usize = 6;
const MAX_QUESTION_ROWS: usize = 12;
/// How much of a failed check's log shows without opening it.
const TAIL_ROWS: usize = 5;

/// What a workflow's run reports about itself, and under which label.
const RUN_TOKENS: [(&str, &str); 6] = [
    ("run", "Run"),
    ("phases", "Phases"),
    ("agents", "Agents"),
    ("tokens", "Tokens"),
    ("failures", "Failed"),
    ("last_error", "Error"),
];

/// What the key for the route goes through, before it gives the choice back to the policy.
const CHOSEN_ROUTES: [Route; 3] = [Route::Direct, Route::Guarded, Route::Planned];

#[derive(Default)]
pub struct Inspector {
    pane: PaneKey,
    /// `None` until the server has answered; its refusal is shown in place.
    inspection: Option<Result<Box<Inspection>, String>>,
    /// The pane's `work_revision` when the server was last asked.
    asked_at: Option<u64>,
    is_asking: bool,
    /// `None` is what most needs looking at.
    selected: Option<Entry>,
    /// The first answer opens the page on which the checks are trusted.
    opens_trust: bool,
}

/// What the selection can rest on. The numbers are positions in the inspection's lists.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Entry {
    Route,
    Now,
    Done,
    Next,
    Human,
    Decision(usize),
    Risks,
    Check(usize),
    Task(usize),
    Evidence(usize),
}

impl Inspector {
    pub fn of(pane: PaneKey) -> Self {
        Self { pane, ..Self::default() }
    }

    pub fn opening_trust(pane: PaneKey) -> Self {
        Self { opens_trust: true, ..Self::of(pane) }
    }

    fn shown(&self) -> Option<&Inspection> {
        self.inspection.as_ref()?.as_deref().ok()
    }

    /// From top to bottom.
    fn entries(&self) -> Vec<Entry> {
        let Some(shown) = self.shown() else { return Vec::new() };
        let mut entries = vec![Entry::Route, Entry::Now, Entry::Done, Entry::Next, Entry::Human];
        entries.extend((0..shown.decisions.len()).map(Entry::Decision));
        entries.push(Entry::Risks);
        entries.extend((0..shown.checks.len()).map(Entry::Check));
        entries.extend((0..shown.tasks.len()).map(Entry::Task));
        entries.extend((0..shown.evidence.len()).map(Entry::Evidence));
        entries
    }

    fn position(&self) -> usize {
        let entries = self.entries();
        let is_pressing = |entry: &Entry| match (entry, self.shown()) {
            (Entry::Check(index), Some(shown)) => shown.checks[*index].tail.is_some(),
            _ => matches!(entry, Entry::Decision(_)),
        };
        let chosen = entries.iter().position(|entry| Some(*entry) == self.selected);
        chosen.or_else(|| entries.iter().position(is_pressing)).unwrap_or(0)
    }

    fn entry(&self) -> Option<Entry> {
        self.entries().get(self.position()).copied()
    }

    /// The decision that `y` and `n` answer. Only one that is selected is sure to be in view.
    fn decision(&self) -> Option<&InspectedDecision> {
        let Entry::Decision(index) = self.entry()? else { return None };
        self.shown()?.decisions.get(index)
    }

    /// How the checks changed, if they wait for trust.
    fn trust_viewer(&self, state: &State) -> Option<Viewer> {
        let change = self.shown()?.trust.clone()?;
        let params = WorkTrust { pane_id: state.pane_id(self.pane)?, digest: change.digest };
        let call =
            Call::announced(self.pane.server, op::WorkTrust(params), "The checks are trusted");
        let title = "Let muster run these checks, also by itself?".to_owned();
        Some(Viewer::new(Content::Trust(call), title, change.change))
    }

    fn inspected(&mut self, outcome: Result<api::WorkInspectionReply, ApiError>, cx: &mut Context) {
        self.is_asking = false;
        self.inspection = Some(match outcome {
            Ok(reply) => Ok(Box::new(reply.inspection)),
            Err(error) => Err(error.message),
        });
        if std::mem::take(&mut self.opens_trust) {
            self.key(Key::Char('t'), cx);
        }
    }

    fn request_for(&self, key: Key, cx: &Context) -> Option<Call> {
        let (shown, server) = (self.shown()?, self.pane.server);
        let pane_id = cx.state.pane_id(self.pane)?;
        let target = WorkTarget { pane_id: pane_id.clone() };
        let view = |content: Content, title: String| {
            cx.id.callback(move |_: &mut Self, api::WorkTextReply { text }, cx| {
                // A late reply must not cover what was opened meanwhile.
                if cx.is_on_top {
                    cx.open(Viewer::new(content.clone(), title.clone(), text));
                }
            })
        };
        let log = |content, title, check, evidence_id, decision_id| {
            let params = WorkLog { pane_id: pane_id.clone(), check, evidence_id, decision_id };
            Call::then(server, op::WorkLog(params), view(content, title))
        };
        Some(match (key, self.entry()?) {
            (Key::Char('c'), _) => Call::new(server, op::WorkCheck(target)),
            (Key::Char('L'), _) => requests::land(server, vec![pane_id]),
            (Key::Char('s'), _)
                if cx.state.landing(self.pane).is_some_and(Landing::needs_person) =>
            {
                requests::send_fault(server, pane_id)
            }
            (Key::Char('s'), _) => {
                Call::announced(server, op::WorkSendFailure(target), "Sent to the agent")
            }
            (Key::Char('x'), _) => {
                Call::announced(server, op::WorkClose(target), "The goal is closed")
            }
            (Key::Char(typed @ ('y' | 'n')), _) => {
                decide(server, pane_id, &self.decision()?.decision_id, typed)
            }
            (Key::Char('r'), _) => {
                let chosen = CHOSEN_ROUTES.iter().position(|route| *route == shown.work.route);
                let next = chosen.filter(|_| shown.route_overridden).map_or(0, |at| at + 1);
                let route = CHOSEN_ROUTES.get(next).copied();
                Call::new(server, op::WorkRoute(WorkRoute { pane_id, route }))
            }
            (Key::Char('d'), _) => {
                let title = match &shown.work.goal_id {
                    Some(goal) => format!("Changes since {goal} began"),
                    None => "All changes".to_owned(),
                };
                Call::then(server, op::WorkDiff(target), view(Content::Diff, title))
            }
            (Key::ENTER, Entry::Check(index)) => {
                let InspectedCheck { name, command, .. } = &shown.checks[index];
                log(Content::Log, format!("{name} · {command}"), Some(name.clone()), None, None)
            }
            (Key::ENTER, Entry::Decision(index)) if shown.decisions[index].has_diff => {
                let id = shown.decisions[index].decision_id.clone();
                log(
                    Content::Diff,
                    format!("The changes that {id} asks about"),
                    None,
                    None,
                    Some(id),
                )
            }
            (Key::ENTER, Entry::Evidence(index)) => {
                let evidence = &shown.evidence[index];
                let title = format!("{} · {}", evidence.evidence_id, evidence.summary);
                log(Content::Log, title, None, Some(evidence.evidence_id.clone()), None)
            }
            _ => return None,
        })
    }

    fn has_failure(&self) -> bool {
        let mut checks = self.shown().into_iter().flat_map(|shown| &shown.checks);
        checks.any(|check| check.tail.is_some() && !check.stale)
    }
}

/// Approves a decision for `y`, and else rejects it.
pub fn decide(server: ServerId, pane_id: String, id: &str, typed: char) -> Call {
    let approve = typed == 'y';
    let params = WorkDecide { pane_id, decision_id: id.to_owned(), approve, note: None };
    let done = format!("{id} {}", if approve { "approved" } else { "rejected" });
    Call::announced(server, op::WorkDecide(params), done)
}

impl Dialog for Inspector {
    fn draw(&self, canvas: &mut Canvas) {
        let (state, look, mut screen) = (canvas.state, canvas.look, canvas.screen);
        let title = format!("Inspect {}", state.server(self.pane.server).path(self.pane.pane));
        let close = vec![Hint::press(Key::ESCAPE, "close"), Hint::new("↑↓", "move")];
        let mut inside = canvas.dialog(cut_right(&mut screen, WIDTH), &title, close);
        let Some(shown) = self.shown() else {
            let trouble = self.inspection.as_ref().and_then(|it| it.as_ref().err());
            let mut area = padded(inside);
            canvas.paragraph(
                &mut area,
                trouble.map_or("Looking…", |text| text),
                look.soft,
                MAX_QUESTION_ROWS,
            );
            return;
        };
        let mut top = padded(cut_top(&mut inside, 1));
        let ruling = &shown.work.ruling;
        let chip =
            Span::styled(format!(" {} ", ruling.label()), look.chip(look.verdict(ruling.verdict)));
        canvas.text_left(&mut top, vec![chip, Span::raw(" ")]);
        let cause = wrap(ruling.detail.as_deref().unwrap_or_default(), top.width, MAX_LINE_ROWS);
        for (index, row) in cause.into_iter().enumerate() {
            let y = if index == 0 { top.y } else { cut_top(&mut inside, 1).y };
            canvas.text(Rect { y, ..top }, Span::styled(row, look.soft));
        }
        let work = state.work(self.pane);
        if let Some((work, branch)) = work.and_then(|it| Some((it, it.branch.as_ref()?))) {
            let behind = (branch.behind > 0).then(|| format!("{} behind", branch.behind));
            let parts =
                [Some(branch.size.to_string()), behind, branch.merged.then(|| "merged".into())];
            let line = Vec::from_iter(parts.into_iter().flatten()).join(" · ");
            canvas.text(padded(cut_top(&mut inside, 1)), Span::styled(line, look.soft));
            let conflicts = work
                .conflict_line()
                .map(|it| format!("{it} in {}", branch.conflicting_files.join(", ")));
            for row in wrap(&conflicts.unwrap_or_default(), padded(inside).width, MAX_LINE_ROWS) {
                canvas.text(padded(cut_top(&mut inside, 1)), Span::styled(row, look.urgent));
            }
        }
        if let Some(landing) = state.landing(self.pane) {
            let text = format!("{}: {}", landing.label(), landing.detail);
            for row in wrap(&text, padded(inside).width, MAX_LINE_ROWS) {
                canvas.text(
                    padded(cut_top(&mut inside, 1)),
                    Span::styled(row, look.landing(landing)),
                );
            }
        }
        canvas.rule(cut_top(&mut inside, 1));
        for hints in hint_rows(hints(self, shown, state), inside.width).into_iter().rev() {
            canvas.hints(cut_bottom(&mut inside, 1), hints);
        }
        canvas.rule(cut_bottom(&mut inside, 1));
        draw_rows(canvas, inside, self, shown);
    }

    fn key(&mut self, key: Key, cx: &mut Context) {
        if key.cancels() || key == Key::Char('q') {
            cx.close();
        } else if let Some(step) = key.vi_step() {
            let entries = self.entries();
            self.selected = entries.get(stepped(self.position(), step, entries.len())).copied();
        } else if key == Key::Char('?') {
            cx.open(super::Picker::new(super::Source::Words, cx.state));
        } else if key == Key::Char('v') {
            cx.open(Review::of(self.pane));
        } else if key == Key::Char('t') {
            self.trust_viewer(cx.state).into_iter().for_each(|viewer| cx.open(viewer));
        } else if let Some(call) = self.request_for(key, cx) {
            cx.run(call);
        }
    }

    fn click_row(&mut self, position: usize, cx: &mut Context) {
        self.selected = self.entries().get(position).copied();
        self.key(Key::ENTER, cx);
    }

    /// Asks again when the pane's work has changed, with one request under way at most.
    fn follow(&mut self, cx: &mut Context) {
        let Some(pane_id) = cx.state.pane_id(self.pane) else { return cx.close() };
        let revision = Some(cx.state.facts(self.pane).map_or(0, |facts| facts.work_revision));
        if !cx.state.server(self.pane.server).is_up() {
            self.asked_at = None;
        } else if !self.is_asking && self.asked_at != revision {
            (self.asked_at, self.is_asking) = (revision, true);
            let inspect = op::WorkInspect(WorkTarget { pane_id });
            cx.run(Call::with(self.pane.server, inspect, cx.id.callback(Self::inspected)));
        }
    }
}

/// One row of the panel.
#[derive(Default)]
struct Row {
    /// The position of the entry that it is part of.
    entry: Option<usize>,
    label: &'static str,
    text: Vec<Span<'static>>,
    note: Option<Span<'static>>,
}

impl Row {
    fn of(text: Vec<Span<'static>>) -> Self {
        Self { text, ..Self::default() }
    }
}

fn hints(inspector: &Inspector, shown: &Inspection, state: &State) -> Vec<Hint> {
    let is_held = state.landing(inspector.pane).is_some_and(Landing::needs_person);
    let is_branch = state.server(inspector.pane.server).is_in_linked_worktree(inspector.pane.pane);
    let has_log = matches!(inspector.entry(), Some(Entry::Check(_) | Entry::Evidence(_)));
    let offers = [
        (Key::Char('y'), "approve", inspector.decision().is_some()),
        (Key::Char('n'), "reject", inspector.decision().is_some()),
        (Key::Char('t'), "review and trust the checks", shown.trust.is_some()),
        (Key::Char('s'), "send the failure", inspector.has_failure() || is_held),
        (Key::Char('c'), "check", !shown.checks.is_empty() && shown.trust.is_none()),
        (Key::ENTER, "log", has_log),
        (Key::ENTER, "the changes", inspector.decision().is_some_and(|it| it.has_diff)),
        (Key::Char('v'), "review", true),
        (Key::Char('L'), "land", is_branch),
        (Key::Char('d'), "diff", true),
        (Key::Char('?'), "words", true),
        (Key::Char('r'), "route", true),
        (Key::Char('x'), "close goal", shown.work.goal_id.is_some()),
    ];
    Hint::offered(offers)
}

fn hint_rows(hints: Vec<Hint>, width: u16) -> Vec<Vec<Hint>> {
    let mut rows: Vec<Vec<Hint>> = Vec::new();
    for hint in hints {
        let has_room = |row: &&mut Vec<Hint>| {
            row.iter().chain([&hint]).map(Hint::columns).sum::<u16>() <= width
        };
        match rows.last_mut().filter(has_room) {
            Some(row) => row.push(hint),
            None => rows.push(vec![hint]),
        }
    }
    rows
}

fn draw_rows(canvas: &mut Canvas, mut area: Rect, inspector: &Inspector, shown: &Inspection) {
    let (look, selected) = (canvas.look, Some(inspector.position()));
    let label_width = if area.width + 2 < WIDTH { NARROW_LABEL_WIDTH } else { LABEL_WIDTH };
    let width = area.width.saturating_sub(label_width + 2);
    let mut rows = run_rows(canvas, inspector, width);
    for (position, entry) in inspector.entries().into_iter().enumerate() {
        if matches!(entry, Entry::Check(0) | Entry::Task(0) | Entry::Evidence(0)) {
            rows.push(Row::default());
        }
        let mut own = rows_of(entry, shown, &look, width);
        own.iter_mut().take(1).for_each(|first| first.label = label(entry, label_width));
        rows.extend(own.into_iter().map(|row| Row { entry: Some(position), ..row }));
    }
    let height = usize::from(area.height);
    let start = rows.iter().position(|row| row.entry == selected).unwrap_or(0);
    let end = rows.iter().rposition(|row| row.entry == selected).unwrap_or(0);
    // One row more than the selection shows that the list goes on.
    let first = (end + 2).min(rows.len()).saturating_sub(height).min(start);
    for row in rows.into_iter().skip(first).take(height) {
        let place = cut_top(&mut area, 1);
        if row.entry == selected {
            canvas.mark_current(place);
        }
        row.entry.into_iter().for_each(|position| canvas.hit(place, Hit::Row(position)));
        let mut rest = padded(place);
        canvas.text(cut_left(&mut rest, label_width), Span::styled(row.label, look.soft.bold()));
        row.note.into_iter().for_each(|note| _ = canvas.text_right(&mut rest, note));
        canvas.text(rest, row.text);
    }
}

/// How a workflow's run stands, if that is what the pane holds.
fn run_rows(canvas: &Canvas, inspector: &Inspector, width: u16) -> Vec<Row> {
    let is_run =
        |facts: &&PaneFacts| facts.agent.as_ref().is_some_and(|it| it.kind == WORKFLOW_AGENT);
    let facts = canvas.state.facts(inspector.pane).filter(is_run);
    let mut rows = Vec::new();
    for (token, label) in RUN_TOKENS {
        let Some(text) = facts.and_then(|facts| facts.tokens.get(token)) else { continue };
        for (index, row) in wrap(text, width, MAX_LINE_ROWS).into_iter().enumerate() {
            let text = vec![Span::styled(row, canvas.look.text)];
            rows.push(Row { label: if index == 0 { label } else { "" }, ..Row::of(text) });
        }
    }
    rows.extend(facts.map(|_| Row::default()));
    rows
}

fn label(entry: Entry, width: u16) -> &'static str {
    match entry {
        Entry::Route => "Route",
        Entry::Now => "Now",
        Entry::Done => "Done",
        Entry::Next => "Next",
        Entry::Human if width < LABEL_WIDTH => "Human",
        Entry::Human => "Human needed",
        Entry::Risks => "Risks",
        Entry::Check(0) => "Checks",
        Entry::Task(0) => "Tasks",
        Entry::Evidence(0) if width < LABEL_WIDTH => "Proof",
        Entry::Evidence(0) => "Evidence",
        _ => "",
    }
}

fn rows_of(entry: Entry, shown: &Inspection, look: &Look, width: u16) -> Vec<Row> {
    let wrapped = |text: &str, style: Style, most| -> Vec<Row> {
        let rows = wrap(text, width, most).into_iter();
        rows.map(|row| Row::of(vec![Span::styled(row, style)])).collect()
    };
    let part = |lines: &[String], style: Style, when_empty: &str| {
        let listed = lines.iter().take(MAX_PART_LINES);
        let mut rows: Vec<_> =
            listed.flat_map(|line| wrapped(line, style, MAX_LINE_ROWS)).collect();
        rows.extend(match lines.len() {
            0 => wrapped(when_empty, look.faint, 1),
            count if count > MAX_PART_LINES => {
                wrapped(&format!("and {} more", count - MAX_PART_LINES), look.faint, 1)
            }
            _ => Vec::new(),
        });
        rows
    };
    let item = |mark: &'static str, style, id: &str, text: &str, note: &str| {
        let id = Span::styled(format!(" {id} "), look.faint);
        let text = vec![Span::styled(mark, style), id, Span::styled(text.to_owned(), look.text)];
        vec![Row { note: Some(Span::styled(format!(" {note}"), look.faint)), ..Row::of(text) }]
    };
    match entry {
        Entry::Route => {
            let chosen = if shown.route_overridden { ", by your choice" } else { "" };
            let mut rows = wrapped(&format!("{}{chosen}", shown.work.route), look.text, 1);
            rows.extend(wrapped(&shown.route_reasons.join("; "), look.faint, 2));
            rows
        }
        Entry::Now => part(&shown.now, look.text.bold(), ""),
        Entry::Done => part(&shown.done, look.good, "nothing is proven yet"),
        Entry::Next => {
            let (reason, command) = shown.next.split_at(shown.next.len().min(1));
            let mut rows = part(reason, look.text, "");
            rows.extend(part(command, look.faint, ""));
            rows
        }
        Entry::Human => {
            // The decisions follow in full.
            let is_decision =
                |line: &String| shown.decisions.iter().any(|it| line.starts_with(&it.decision_id));
            let mut lines: Vec<_> =
                shown.human.iter().filter(|it| !is_decision(it)).cloned().collect();
            match shown.decisions.len() {
                0 => {}
                1 => lines.push("a decision waits for you".to_owned()),
                count => lines.push(format!("{count} decisions wait for you")),
            }
            part(&lines, look.urgent, "nothing waits for you")
        }
        Entry::Decision(index) => {
            let decision = &shown.decisions[index];
            let text = format!("? {} {}", decision.decision_id, decision.text);
            wrapped(&text, look.urgent.bold(), MAX_QUESTION_ROWS)
        }
        Entry::Risks => part(&shown.risks, look.bad, "none known"),
        Entry::Check(index) => check_rows(&shown.checks[index], look),
        Entry::Task(index) => {
            let task = &shown.tasks[index];
            let (mark, style) = match task.status {
                TaskStatus::Done => ("✓", look.good),
                TaskStatus::Claimed => ("●", look.fresh),
                TaskStatus::InProgress => ("◐", look.busy),
                TaskStatus::Blocked => ("▲", look.urgent),
                TaskStatus::Skipped => ("–", look.faint),
                TaskStatus::Todo => ("○", look.faint),
            };
            item(
                mark,
                style,
                &task.task_id,
                &task.title,
                &task.status.to_string().replace('_', " "),
            )
        }
        Entry::Evidence(index) => {
            let evidence = &shown.evidence[index];
            let (mark, style) = match evidence.exit_code {
                Some(0) => ("✓", look.good),
                Some(_) => ("✗", look.bad),
                None => ("·", look.faint),
            };
            item(mark, style, &evidence.evidence_id, &evidence.summary, &evidence.kind)
        }
    }
}

fn check_rows(check: &InspectedCheck, look: &Look) -> Vec<Row> {
    let (mark, style) = match check.status {
        CheckProgress::Known(CheckStatus::Passed) => ("✓", look.good),
        CheckProgress::Running => ("◐", look.busy),
        CheckProgress::Known(CheckStatus::NotRun) => ("○", look.faint),
        CheckProgress::Known(CheckStatus::CannotRun) => ("?", look.urgent),
        _ => ("✗", look.bad),
    };
    let style = if check.stale { look.faint } else { style };
    let mut note = format!(" {}", check.status.to_string().replace('_', " "));
    if check.stale {
        note += ", stale";
    } else if check.duration_ms > 0 {
        note += &format!(" {:.1}s", check.duration_ms as f64 / 1000.0);
    }
    let name = Span::styled(format!(" {} ", check.name), look.text.bold());
    let text =
        vec![Span::styled(mark, style), name, Span::styled(check.command.clone(), look.faint)];
    let mut rows = vec![Row { note: Some(Span::styled(note, style)), ..Row::of(text) }];
    let tail: Vec<_> =
        check.tail.iter().filter(|_| !check.stale).flat_map(|it| it.lines()).collect();
    rows.extend(tail[tail.len().saturating_sub(TAIL_ROWS)..].iter().map(|line| {
        Row::of(vec![Span::styled("│ ", look.line), Span::styled((*line).to_owned(), look.soft)])
    }));
    rows
}
