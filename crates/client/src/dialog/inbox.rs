//! The inbox: its list, the selected entry's question and answers, and a live view of its pane.
//!
//! An answer names the question that was shown, so a server refuses it if another has taken its
//! place.

use muster_config::Action;
use muster_protocol::api::{
    AgentAnswer, AgentPrompt, AgentResume, ApiError, AssignmentNames, Concern, Need, ReviewDiscard,
    ReviewEnd, WorkTarget, op,
};
use muster_protocol::wire::Decision;
use muster_session::Reason;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::inspector::decide;
use super::viewer::{diff_style, page_rows};
use super::{Context, Dialog, Inspector, Review};
use crate::state::{Call, Command, Millis, PaneKey, State, Tone, Waiting};
use crate::update::requests;
use crate::view::canvas::{
    Canvas, Hint, centered, cut_bottom, cut_left, cut_top, first_row, large, padded,
};
use crate::view::text::columns;
use crate::widget::{Field, Key, stepped};

const SIZE: (u16, u16) = (170, 44);
/// From this width on, the list stands beside the selected entry, not above it.
const SIDE_BY_SIDE: u16 = 120;
const LIST_WIDTH: u16 = 46;
const MAX_QUESTION_ROWS: usize = 4;
/// The options that have a key.
const MAX_OPTIONS: usize = 9;
/// A key this soon after the selected entry changed by itself was meant for the one before.
const REACTION_MS: Millis = 250;

#[derive(Default)]
pub struct Inbox {
    /// The selection follows its entry as others come and go, and else keeps its position.
    selected: Option<Waiting>,
    position: usize,
    /// A reply to the selected entry as it was when typing began.
    reply: Option<Field>,
    /// Keys go straight to the selected entry's pane.
    typing: bool,
    /// Until when the selected entry is too new to have been read.
    unread_until: Millis,
}

impl Inbox {
    fn position_in(&self, needs: &[Waiting]) -> usize {
        let selected = self.selected.as_ref();
        let found = selected.and_then(|it| needs.iter().position(|need| it.is_same_entry(need)));
        found.unwrap_or(self.position.min(needs.len().saturating_sub(1)))
    }

    fn list_key(&mut self, key: Key, cx: &mut Context) {
        let needs = cx.state.inbox();
        self.position = stepped(self.position_in(&needs), key.vi_step().unwrap_or(0), needs.len());
        self.selected = needs.into_iter().nth(self.position);
        if key.cancels() || matches!(key, Key::ENTER | Key::Char('q')) {
            cx.close();
        }
        let Some(need) = &self.selected else { return };
        match key {
            Key::ENTER => cx.run(Command::Go(need.pane)),
            Key::Char('d') => {
                cx.close();
                cx.open(Inspector::of(need.pane));
            }
            Key::Char('v') => cx.open(Review::of(need.pane)),
            // Nobody trusts what they have not been shown, so this opens the change first.
            Key::Char('y') if need.entry.need == Need::Verdict { reason: Reason::Untrusted } => {
                cx.close();
                cx.open(Inspector::opening_trust(need.pane));
            }
            Key::Char('r') if need.takes_reply() => self.reply = Some(Field::default()),
            Key::Char('t') => self.typing = true,
            Key::Char('z')
                if let Need::Concern { concern: Concern::MemoryShort { idle, .. } } =
                    &need.entry.need =>
            {
                for target in idle.iter().cloned() {
                    cx.run(requests::sleep(need.pane.server, target));
                }
            }
            Key::Char(typed) => match answer(need, typed) {
                Some(_) if cx.state.now < self.unread_until => cx.change(|state| {
                    let why = "That entry has only just appeared.";
                    state.toast(Tone::Urgent, "Not answered", why, None)
                }),
                Some(call) => cx.run(call),
                None => {}
            },
            _ => {}
        }
    }
}

impl Dialog for Inbox {
    fn draw(&self, canvas: &mut Canvas) {
        let needs = canvas.state.inbox();
        let position = self.position_in(&needs);
        // A reply stays with the question that it answers, even if that has gone.
        let replied_to = self.selected.as_ref().filter(|_| self.reply.is_some());
        let Some(selected) = replied_to.or(needs.get(position)) else { return draw_empty(canvas) };
        let hints = match self.reply {
            Some(_) => vec![Hint::press(Key::ENTER, "send"), Hint::press(Key::ESCAPE, "cancel")],
            None if self.typing => vec![Hint::press(Key::ESCAPE, "stop typing into the pane")],
            None => hints(selected),
        };
        let place = large(canvas.state, SIZE);
        let mut inside = canvas.dialog(place, &format!("Inbox · {}", needs.len()), hints);
        if inside.width >= SIDE_BY_SIDE {
            list(canvas, cut_left(&mut inside, LIST_WIDTH), &needs, position, 2);
            canvas.column(cut_left(&mut inside, 1), "│", canvas.look.line);
        } else {
            let rows = (needs.len() as u16).min((inside.height / 4).max(1));
            list(canvas, cut_top(&mut inside, rows), &needs, position, 1);
            canvas.rule(cut_top(&mut inside, 1));
        }
        if let Some(reply) = &self.reply {
            canvas.field(padded(cut_bottom(&mut inside, 1)), "reply › ", reply, "");
            canvas.rule(cut_bottom(&mut inside, 1));
        }
        detail(canvas, inside, selected);
    }

    fn key(&mut self, key: Key, cx: &mut Context) {
        match (&mut self.reply, &self.selected) {
            _ if self.typing => self.typing = key != Key::ESCAPE,
            (None, _) => self.list_key(key, cx),
            (Some(field), Some(need)) if key == Key::ENTER && !field.text().trim().is_empty() => {
                cx.run(reply(need, field.text().to_owned()));
                self.reply = None;
            }
            _ if key.cancels() => self.reply = None,
            (Some(field), _) => field.key(key),
        }
    }

    fn paste(&mut self, text: &str) {
        self.reply.iter_mut().for_each(|field| field.insert(text));
    }

    fn click_row(&mut self, position: usize, cx: &mut Context) {
        if self.position == position && self.reply.is_none() && !self.typing {
            return self.key(Key::ENTER, cx);
        }
        let selected = cx.state.inbox().into_iter().nth(position);
        *self = Self { selected, position, ..Self::default() };
    }

    /// Keeps the selection on what the next view will show.
    fn follow(&mut self, cx: &mut Context) {
        if self.reply.is_some() {
            return;
        }
        let needs = cx.state.inbox();
        self.position = self.position_in(&needs);
        let old = std::mem::replace(&mut self.selected, needs.into_iter().nth(self.position));
        let (old, new) = (old.as_ref(), self.selected.as_ref());
        self.typing &= old.map(|need| need.pane) == new.map(|need| need.pane);
        if let (Some(old), Some(new)) = (old, new)
            && (old.pane, &old.entry.need) != (new.pane, &new.entry.need)
        {
            self.unread_until = cx.state.now + REACTION_MS;
        }
    }

    fn holds_writing(&self) -> bool {
        self.reply.as_ref().is_some_and(|field| !field.text().is_empty())
    }

    fn typed_pane(&self) -> Option<PaneKey> {
        self.selected.as_ref().filter(|_| self.typing).map(|need| need.pane)
    }
}

/// The request that a key stands for, if the entry offers it.
fn answer(need: &Waiting, typed: char) -> Option<Call> {
    let (server, pane_id) = (need.pane.server, need.entry.pane_id.clone());
    Some(match (&need.entry.need, typed) {
        (Need::Agent { question: Some(question), .. }, _) => {
            let option = need.option_for(typed)?;
            let done = format!("Answered: {}", question.options[option - 1]);
            let (option, question) = (Some(option), Some(question.id.clone()));
            let params = AgentAnswer { target: pane_id, option, text: None, question };
            Call::announced(server, op::AgentAnswer(params), done)
        }
        (Need::Review, 'x') => {
            let request = op::ReviewDone(ReviewEnd { target: pane_id, seen: None });
            Call::announced(server, request, "Dismissed")
        }
        (Need::Review | Need::Landing { url: None, .. }, 'L') => {
            requests::land(server, vec![pane_id])
        }
        (Need::Landing { .. }, 's') => requests::send_fault(server, pane_id),
        (Need::Landing { .. }, 'x') => requests::cancel_landing(server, pane_id),
        (Need::Task, 'y') => Call::announced(
            server,
            op::AssignmentStart(AssignmentNames { names: vec![need.entry.name.clone()] }),
            "Starting",
        ),
        (Need::Task, 'x') => requests::cancel_task(server, need.entry.name.clone()),
        (Need::Paused { pane_ids, .. }, 'y' | 'w') => {
            let request =
                op::AgentResume(AgentResume { targets: pane_ids.clone(), at_reset: typed == 'w' });
            Call::announced(
                server,
                request,
                if typed == 'w' { "They go on at the reset" } else { "Resuming" },
            )
        }
        (Need::Beaten { .. }, 'y') => Call::announced(
            server,
            op::ReviewDiscard(ReviewDiscard { target: pane_id, undo: false }),
            "Discarded",
        ),
        (Need::Decision { decision }, 'y' | 'n') => decide(server, pane_id, &decision.id, typed),
        (Need::FailedChecks | Need::Verdict { reason: Reason::CannotRun }, 's') => {
            Call::announced(server, op::WorkSendFailure(WorkTarget { pane_id }), "Failure sent")
        }
        (Need::FailedChecks | Need::Verdict { reason: Reason::CannotRun }, 'c') => {
            Call::new(server, op::WorkCheck(WorkTarget { pane_id }))
        }
        _ => return None,
    })
}

fn reply(need: &Waiting, text: String) -> Call {
    let (server, target) = (need.pane.server, need.entry.pane_id.clone());
    match need.question().map(|question| question.id.clone()) {
        None => {
            let params = AgentPrompt { target, text: text.clone(), ..AgentPrompt::default() };
            Call::with(server, op::AgentPrompt(params), report_reply(text))
        }
        question => {
            let params = AgentAnswer { target, option: None, text: Some(text.clone()), question };
            Call::with(server, op::AgentAnswer(params), report_reply(text))
        }
    }
}

/// Words that were not sent are kept, to be pasted.
fn report_reply<R>(text: String) -> impl Fn(&mut State, Result<R, ApiError>) {
    move |state, outcome| {
        let Err(error) = outcome else { return state.toast(Tone::Good, "Reply sent", "", None) };
        state.yanked = text.clone();
        let key = state.key_label(Action::PasteBuffer);
        let way_back = key.map(|key| format!("\n{key} pastes what you wrote.")).unwrap_or_default();
        state.complain("The reply was not sent", error.message + &way_back);
    }
}

fn draw_empty(canvas: &mut Canvas) {
    let inside = canvas.dialog(
        centered(canvas.screen, 40, 5),
        "Inbox",
        vec![Hint::press(Key::ESCAPE, "close")],
    );
    let words = "✓ Nothing needs you.";
    canvas.text(centered(inside, columns(words), 1), Span::styled(words, canvas.look.good));
}

fn hints(need: &Waiting) -> Vec<Hint> {
    let press = Hint::press::<char>;
    let mut hints = match &need.entry.need {
        Need::Decision { decision } if decision.test_hunks.is_some() => {
            vec![press('y', "accept"), press('n', "reject"), press('v', "review")]
        }
        Need::Verdict { reason: Reason::Untrusted } => vec![press('y', "review and trust")],
        Need::Verdict { reason: Reason::CannotRun } => {
            vec![press('c', "try again"), press('s', "send it to the agent")]
        }
        Need::Decision { .. } => vec![press('y', "approve"), press('n', "reject")],
        Need::FailedChecks => {
            vec![press('s', "send the failure"), press('v', "review"), press('c', "check again")]
        }
        Need::Review => vec![press('v', "review"), press('L', "land"), press('x', "dismiss")],
        Need::Task => vec![press('y', "start it now"), press('x', "cancel it")],
        Need::Paused { resets_at_unix_ms: Some(_), will_resume: false, .. } => {
            vec![press('y', "resume now"), press('w', "resume at the reset")]
        }
        Need::Paused { .. } => vec![press('y', "resume now")],
        Need::Concern { concern: Concern::MemoryShort { .. } } => {
            vec![press('z', "put idle agents to sleep")]
        }
        Need::Beaten { .. } => vec![press('y', "discard"), press('v', "review")],
        Need::Landing { url: Some(_), .. } => vec![press('s', "send it to the agent")],
        Need::Landing { .. } => {
            vec![
                press('L', "try again"),
                press('s', "send it to the agent"),
                press('x', "don't land"),
            ]
        }
        _ => {
            let offered = [('y', "yes"), ('n', "no")]
                .into_iter()
                .filter(|(key, _)| need.option_for(*key).is_some());
            offered.map(|(key, label)| press(key, label)).collect()
        }
    };
    hints.extend(need.takes_reply().then(|| press('r', "reply")));
    hints.extend([
        Hint::press(Key::ENTER, "go"),
        press('t', "type"),
        Hint::press(Key::ESCAPE, "close"),
    ]);
    hints.extend([press('d', "inspect"), Hint::new("↑↓", "move")]);
    hints
}

/// An entry's text follows its place in the same row, or has a second row.
fn list(canvas: &mut Canvas, mut area: Rect, needs: &[Waiting], selected: usize, rows_each: u16) {
    let (state, look) = (canvas.state, canvas.look);
    let word_width: usize =
        needs.iter().map(|need| columns(&need.entry.word)).max().unwrap_or(0).into();
    let shown = usize::from(area.height / rows_each);
    for (index, need) in
        needs.iter().enumerate().skip(first_row(selected, needs.len(), shown)).take(shown)
    {
        let place = cut_top(&mut area, rows_each);
        canvas.list_row(place, index, index == selected);
        let mut rest = padded(place);
        let mut row = cut_top(&mut rest, 1);
        let word = Span::styled(
            format!(" {:word_width$} ", need.entry.word),
            look.standing(need.standing()),
        );
        canvas.text_left(&mut row, vec![look.icon(need.standing()), word]);
        let age = canvas.age(need.entry.since_unix_ms);
        canvas.text_right(&mut row, Span::styled(format!(" {age:>3}"), look.faint));
        canvas.text_left(&mut row, Span::styled(need.place(state), look.text.bold()));
        let text_row = if rest.is_empty() { row } else { rest };
        if text_row.width > 6 {
            canvas.text(text_row, Span::styled(format!("  {}", need.entry.text), look.soft));
        }
    }
}

fn detail(canvas: &mut Canvas, area: Rect, need: &Waiting) {
    let look = canvas.look;
    let mut rest = padded(area);
    if let Some(task) = &need.entry.task {
        canvas.row(&mut rest, Span::styled(format!("Task: {task}"), look.soft));
    }
    let text = need
        .question()
        .map(|question| &question.text)
        .filter(|text| !text.is_empty())
        .unwrap_or(&need.entry.text);
    canvas.paragraph(&mut rest, text, look.text.bold(), MAX_QUESTION_ROWS);
    let options = need.question().into_iter().flat_map(|question| &question.options);
    for (digit, option) in ('1'..).zip(options.take(MAX_OPTIONS)) {
        let key = Span::styled(format!(" {digit} "), look.accent.bold());
        let row = canvas.row(&mut rest, vec![key, Span::styled(option.clone(), look.text)]);
        canvas.button(row, Command::Press(Key::Char(digit)));
    }
    if let Need::Decision { decision: Decision { test_hunks: Some(hunks), .. } } = &need.entry.need
    {
        return draw_hunks(canvas, rest, hunks);
    }
    if let Need::Landing { log: Some(log), .. } = &need.entry.need {
        let rows = page_rows(log, rest.width);
        for (_, row) in &rows[rows.len().saturating_sub(usize::from(rest.height / 2))..] {
            canvas.row(&mut rest, Span::styled(row.clone(), look.soft));
        }
    }
    let pane = need.pane;
    let mut rest = Rect { x: area.x, width: area.width, ..rest };
    let rule = cut_top(&mut rest, 1);
    canvas.rule(rule);
    let path = canvas.state.server(pane.server).path(pane.pane);
    canvas.text(padded(rule), Span::styled(format!(" {path}, live "), look.faint));
    canvas.window(pane, rest);
    canvas.button(rest, Command::Press(Key::ENTER));
}

fn draw_hunks(canvas: &mut Canvas, mut area: Rect, hunks: &str) {
    canvas.rule(cut_top(&mut area, 1));
    let rows = page_rows(hunks, area.width);
    if rows.len() > area.height.into() {
        let more = Span::styled("… d, then enter, shows the rest", canvas.look.urgent);
        canvas.text(cut_bottom(&mut area, 1), more);
    }
    for (first, row) in rows.into_iter().take(area.height.into()) {
        canvas.row(&mut area, Span::styled(row, diff_style(&canvas.look, first)));
    }
}
