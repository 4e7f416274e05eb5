//! The form that gives a task to a new agent.

use muster_protocol::api::{ApiError, AssignmentCreate, NewTask, StartedReply, op};
use ratatui::text::Span;

use super::{Context, Dialog};
use crate::state::{Call, PaneKey, Tone};
use crate::view::canvas::{Canvas, Hint, cut_left, cut_top, large, padded};
use crate::widget::{Field, Key, stepped};

const SIZE: (u16, u16) = (84, 13);
const LABEL_WIDTH: u16 = 10;
const MAX_REFUSAL_ROWS: usize = 3;
/// Each field's label, and what it means when it is left empty.
const FIELDS: [(&str, &str); 5] = [
    ("Task", "what the agent is to do"),
    ("Agent", "the project's, else the one used last; several race"),
    ("Name", "made from the task"),
    ("After", "tasks that have to land first"),
    ("Attempts", "1"),
];

#[derive(Default)]
pub struct NewTaskForm {
    /// Its folder says which repository is meant.
    pane: PaneKey,
    fields: [Field; FIELDS.len()],
    selected: usize,
    /// A paste of several lines, which a field would make one. It follows what is typed.
    pasted: String,
    is_sent: bool,
    refusal: Option<String>,
}

impl NewTaskForm {
    pub fn beside(pane: PaneKey) -> Self {
        Self { pane, ..Self::default() }
    }

    fn request(&self, cwd: Option<String>) -> Result<AssignmentCreate, String> {
        let [text, agents, name, after, attempts] =
            self.fields.each_ref().map(|it| it.text().trim());
        let words = |text: &str| {
            text.split([' ', ',']).filter(|it| !it.is_empty()).map(String::from).collect()
        };
        let given = |text: &str| Some(text.to_owned()).filter(|it| !it.is_empty());
        let attempts = given(attempts)
            .map(|it| it.parse())
            .transpose()
            .map_err(|_| "Attempts is a number.")?;
        let text = format!("{text}\n{}", self.pasted).trim().to_owned();
        let tasks = vec![NewTask { text, name: given(name), after: words(after), agent: None }];
        Ok(AssignmentCreate {
            tasks,
            cwd,
            agents: words(agents),
            attempts,
            ..AssignmentCreate::default()
        })
    }

    /// It stays open after a refusal, so that what was typed is not lost.
    fn answered(&mut self, outcome: Result<StartedReply, ApiError>, cx: &mut Context) {
        match outcome {
            Ok(StartedReply { started }) => {
                let names = Vec::from_iter(started.iter().map(|it| it.name.as_str())).join(", ");
                let detail = started.first().map(|it| it.detail.clone()).unwrap_or_default();
                cx.close();
                cx.change(move |state| {
                    state.toast(Tone::Good, format!("New task: {names}"), detail, None)
                });
            }
            Err(error) => (self.is_sent, self.refusal) = (false, Some(error.message)),
        }
    }
}

impl Dialog for NewTaskForm {
    fn draw(&self, canvas: &mut Canvas) {
        let (look, state) = (canvas.look, canvas.state);
        let hints = vec![
            Hint::press(Key::ENTER, "start"),
            Hint::press(Key::TAB, "next field"),
            Hint::press(Key::ESCAPE, "cancel"),
        ];
        let place =
            state.server(self.pane.server).repository_of(self.pane.pane).unwrap_or_default();
        let mut inside =
            padded(canvas.dialog(large(state, SIZE), &format!("New task in {place}"), hints));
        cut_top(&mut inside, 1);
        let mut caret = None;
        for (index, ((label, empty), field)) in FIELDS.into_iter().zip(&self.fields).enumerate() {
            let mut row = cut_top(&mut inside, 1);
            canvas.on_click(row, move |form: &mut Self, _| form.selected = index);
            let style = if index == self.selected { look.accent.bold() } else { look.soft };
            canvas.text(cut_left(&mut row, LABEL_WIDTH), Span::styled(label, style));
            canvas.field(row, "", field, empty);
            caret = if index == self.selected { canvas.view.caret } else { caret };
            if index == 0 {
                let mut below = cut_top(&mut inside, 1);
                cut_left(&mut below, LABEL_WIDTH);
                let pasted = (!self.pasted.is_empty())
                    .then(|| format!("and {} pasted lines", self.pasted.lines().count()));
                canvas.text(below, Span::styled(pasted.unwrap_or_default(), look.faint));
            }
        }
        canvas.view.caret = caret;
        cut_top(&mut inside, 1);
        canvas.paragraph(
            &mut inside,
            self.refusal.as_deref().unwrap_or_default(),
            look.bad,
            MAX_REFUSAL_ROWS,
        );
    }

    fn key(&mut self, key: Key, cx: &mut Context) {
        match key {
            _ if key.cancels() => cx.close(),
            Key::TAB => self.selected = (self.selected + 1) % FIELDS.len(),
            Key::BackTab => self.selected = (self.selected + FIELDS.len() - 1) % FIELDS.len(),
            Key::Code(_) if let Some(step) = key.step() => {
                self.selected = stepped(self.selected, step, FIELDS.len())
            }
            Key::ENTER if self.is_sent => {}
            Key::ENTER => {
                match self.request(cx.state.facts(self.pane).and_then(|it| it.cwd.clone())) {
                    Ok(request) => {
                        self.is_sent = true;
                        cx.run(Call::with(
                            self.pane.server,
                            op::AssignmentCreate(request),
                            cx.id.callback(Self::answered),
                        ));
                    }
                    Err(refusal) => self.refusal = Some(refusal),
                }
            }
            Key::Ctrl('u') if self.selected == 0 && self.fields[0].text().is_empty() => {
                self.pasted.clear()
            }
            _ => self.fields[self.selected].key(key),
        }
    }

    fn paste(&mut self, text: &str) {
        match text.trim().contains(['\n', '\r']) && self.selected == 0 {
            true => self.pasted += &text.replace("\r\n", "\n").replace('\r', "\n"),
            false => self.fields[self.selected].insert(text),
        }
    }

    fn holds_writing(&self) -> bool {
        !self.fields[0].text().is_empty() || !self.pasted.is_empty()
    }
}
