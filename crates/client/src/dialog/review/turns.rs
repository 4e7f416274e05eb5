//! The timeline: the turns that changed files, each with its verdict, to look at or go back to.

use muster_protocol::api::{
    AgentTarget, ApiError, Turn, TurnListReply, TurnRestore, TurnRestoredReply, op,
};
use muster_session::Verdict;
use ratatui::text::Span;

use crate::dialog::{Confirm, Context, Dialog};
use crate::state::{Call, PaneKey, ServerId, State, Tone};
use crate::view::canvas::{Canvas, Hint, cut_bottom, cut_top, first_row, padded};
use crate::widget::{Key, stepped};
use muster_text::visible;

const WIDTH: u16 = 110;
/// Under the list, for what there is to say about the selected turn.
const DETAIL_ROWS: u16 = 2;

type Show = std::rc::Rc<dyn Fn(&mut State, u32)>;

pub struct Turns {
    pane: PaneKey,
    /// `None` until the server has answered; its refusal is shown in place.
    turns: Option<Result<Vec<Turn>, String>>,
    /// The review's revision and the verdict when the server was last asked.
    asked_at: Option<Option<(Option<u64>, Verdict)>>,
    /// A turn's number. `None` is the current one.
    selected: Option<u32>,
    show: Show,
}

impl Turns {
    /// `show` gets the number of the turn that is chosen.
    pub fn of(pane: PaneKey, show: impl Fn(&mut State, u32) + 'static) -> Self {
        Self { pane, turns: None, asked_at: None, selected: None, show: std::rc::Rc::new(show) }
    }

    fn listed(&self) -> &[Turn] {
        self.turns.as_ref().and_then(|it| it.as_deref().ok()).unwrap_or_default()
    }

    fn position(&self) -> usize {
        let is_selected =
            |it: &Turn| self.selected.map_or(it.current, |number| it.number == number);
        self.listed().iter().position(is_selected).unwrap_or(0)
    }
}

/// Asks, and then puts the files back to how a turn left them.
pub fn restore(server: ServerId, target: String, number: u32) -> Confirm {
    let request = TurnRestore { target, number: Some(number), undo: false };
    let words = "What is there now is saved first, and u in the list of turns brings it back. \
                 Commits and ignored files stay. The agent is told with its next prompt.";
    Confirm {
        title: format!("Put the files back to turn {number}?"),
        lines: vec![words.into()],
        verb: "restore",
        command: Call::then(
            server,
            op::TurnRestore(request),
            report(format!("Back at turn {number}")),
        )
        .into(),
    }
}

fn report(title: String) -> impl Fn(&mut State, TurnRestoredReply) {
    move |state, TurnRestoredReply { restored }| {
        let left =
            restored.left.iter().map(|it| format!("Left {}: {}.", visible(&it.path), it.reason));
        match Vec::from_iter(left.take(5)).join("\n") {
            left if left.is_empty() => state.toast(Tone::Good, &title, "", None),
            left => state
                .complain(&format!("{title}, but for {} of the files", restored.left.len()), left),
        }
    }
}

impl Dialog for Turns {
    fn draw(&self, canvas: &mut Canvas) {
        let (look, turns, selected) = (canvas.look, self.listed(), self.position());
        let hints = vec![
            Hint::press(Key::ENTER, "show"),
            Hint::press('B', "go back to it"),
            Hint::press('u', "undo that"),
            Hint::press(Key::ESCAPE, "close"),
        ];
        let place = crate::view::canvas::large(
            canvas.state,
            (WIDTH, turns.len().clamp(1, 200) as u16 + DETAIL_ROWS + 3),
        );
        let mut inside = canvas.dialog(place, "Turns", hints);
        let mut below = padded(cut_bottom(&mut inside, DETAIL_ROWS));
        canvas.rule(cut_bottom(&mut inside, 1));
        let detail = match (&self.turns, turns.get(selected)) {
            (None, _) => "Looking…".to_owned(),
            (Some(Err(why)), _) => why.clone(),
            (_, None) => "No turn has changed files.".to_owned(),
            (_, Some(turn)) => {
                let failure = turn.failures.first().map(|it| format!("Failed {it}"));
                let large =
                    turn.too_large.iter().map(|it| format!("Too large to keep: {}", visible(it)));
                let said = failure.or(turn.ruling.detail.clone()).into_iter().chain(large);
                said.reduce(|a, b| format!("{a}. {b}")).unwrap_or(turn.title.clone())
            }
        };
        canvas.paragraph(&mut below, &detail, look.soft, DETAIL_ROWS.into());
        let first = first_row(selected, turns.len(), inside.height.into());
        for (index, turn) in turns.iter().enumerate().skip(first).take(inside.height.into()) {
            let place = cut_top(&mut inside, 1);
            canvas.list_row(place, index, index == selected);
            let shape = match turn.ruling.verdict {
                Verdict::Verified => '✓',
                Verdict::Failed => '✗',
                Verdict::Checking => '◐',
                Verdict::NeedsHuman => '?',
                Verdict::Unchecked | Verdict::Stale => '○',
            };
            let mut row = padded(place);
            let number = Span::styled(format!("{:>3} ", turn.number), look.text.bold());
            let verdict = Span::styled(
                format!("{shape} {:13} ", turn.ruling.label()),
                look.verdict(turn.ruling.verdict),
            );
            canvas.text_left(&mut row, vec![number, verdict]);
            let age =
                canvas.age(canvas.state.server(self.pane.server).local_time(turn.ended_unix_ms));
            canvas
                .text_right(&mut row, Span::styled(format!(" {} {age:>4}", turn.size), look.faint));
            if turn.current {
                canvas.text_right(&mut row, Span::styled(" ◂ now ", look.accent.bold()));
            }
            canvas.text(row, Span::styled(turn.title.clone(), look.text));
        }
    }

    fn key(&mut self, key: Key, cx: &mut Context) {
        let (server, target) = (self.pane.server, cx.state.pane_id(self.pane).unwrap_or_default());
        let at = stepped(self.position(), key.vi_step().unwrap_or(0), self.listed().len());
        self.selected = self.listed().get(at).map(|it| it.number);
        match (key, self.selected) {
            _ if key.cancels() || matches!(key, Key::Char('q' | 't')) => cx.close(),
            (Key::ENTER, Some(number)) => {
                let show = self.show.clone();
                cx.close();
                cx.change(move |state| show(state, number));
            }
            (Key::Char('B' | 'b'), Some(number)) => cx.open(restore(server, target, number)),
            (Key::Char('u'), _) => {
                let request = op::TurnRestore(TurnRestore { target, number: None, undo: true });
                cx.run(Call::then(server, request, report("The restore is undone".into())));
            }
            _ => {}
        }
    }

    fn click_row(&mut self, row: usize, cx: &mut Context) {
        if row == self.position() {
            return self.key(Key::ENTER, cx);
        }
        self.selected = self.listed().get(row).map(|it| it.number);
    }

    fn follow(&mut self, cx: &mut Context) {
        let Some(target) = cx.state.pane_id(self.pane) else { return cx.close() };
        let work = cx.state.work(self.pane);
        let now =
            Some(work.map(|it| (it.review.as_ref().map(|it| it.revision), it.ruling.verdict)));
        if !cx.state.server(self.pane.server).is_up() {
            self.asked_at = None;
        } else if self.asked_at != now {
            self.asked_at = now;
            let listed =
                cx.id.callback(|it: &mut Self, reply: Result<TurnListReply, ApiError>, _| {
                    it.turns = Some(reply.map(|it| it.turns).map_err(|error| error.message));
                });
            cx.run(Call::with(self.pane.server, op::TurnList(AgentTarget { target }), listed));
        }
    }
}
