//! One workflow or one run: what it would do, and the keys that start, resume or stop it.

use std::rc::Rc;

use muster_protocol::api::{
    WorkflowInfo, WorkflowPlace, WorkflowRun, WorkflowRunReply, WorkflowTarget, op,
};
use muster_workflow_records::journal::Status;
use muster_workflow_records::report;
use ratatui::text::Span;

use super::{Choice, Context, Dialog, Source};
use crate::state::{Call, Command, ServerId, State, Tone};
use crate::view::canvas::{Canvas, Hint, cut_bottom, large, padded};
use crate::view::text::wrap;
use crate::widget::{Field, Key, stepped};

const SIZE: (u16, u16) = (84, 26);
/// The border, and the rule and two rows under the text.
const OTHER_ROWS: u16 = 5;

pub struct Workflow {
    server: ServerId,
    title: String,
    text: String,
    offer: Offer,
    /// A run that is resumed keeps its own.
    args: Option<Field>,
    top: usize,
    is_starting: bool,
}

enum Offer {
    Start(Box<WorkflowRun>),
    Stop(WorkflowTarget),
    Nothing,
}

impl Workflow {
    /// Lists the workflows and runs of the project that a pane is in.
    pub fn list(server: ServerId, pane_id: String) -> Call {
        let place = WorkflowPlace { pane_id: Some(pane_id), cwd: None };
        Call::then(server, op::WorkflowList(place.clone()), move |state, listed| {
            let workflows = listed.workflows.into_iter().map(|it| {
                let (label, place) =
                    (format!("{}: {}", it.meta.name, it.meta.description), place.clone());
                let open = move |state: &mut State| _ = state.open(Self::new(server, &place, &it));
                Choice {
                    group: "Start",
                    ..Choice::new(label, "", Command::Callback(Rc::new(open)))
                }
            });
            let broken = listed.broken.into_iter().map(|origin| {
                Choice::note("Cannot run; `muster workflow lint` says why", origin, "")
            });
            let runs = listed.runs.into_iter().map(|it| {
                let detail = format!("{} · {}", it.status, report::agents_of(&it.usage, it.status));
                let label = format!("{} {}", it.name, it.run_id);
                let target =
                    WorkflowTarget { place: place.clone(), run_id: Some(it.run_id), call: None };
                let open =
                    Call::then(server, op::WorkflowGet(target.clone()), move |state, shown| {
                        state.open(Self::of_run(server, &target, shown));
                    });
                Choice { group: "Runs", ..Choice::new(label, detail, open) }
            });
            state.pick(Source::Listed("Workflows", workflows.chain(broken).chain(runs).collect()));
        })
    }

    fn new(server: ServerId, place: &WorkflowPlace, workflow: &WorkflowInfo) -> Self {
        let asked =
            WorkflowRun { workflow: Some(workflow.origin.clone()), ..as_shown(place, workflow) };
        let (title, text) = (workflow.meta.name.clone(), workflow.consent_text());
        let (offer, args) = (Offer::Start(Box::new(asked)), Some(Field::default()));
        Self { server, title, text, offer, args, top: 0, is_starting: false }
    }

    fn of_run(server: ServerId, target: &WorkflowTarget, shown: WorkflowRunReply) -> Self {
        let mut text = report::whole(&shown.run);
        let offer = match &shown.workflow {
            Some(workflow) => {
                text = format!("{}\n\n{text}", workflow.consent_text());
                let mut asked = as_shown(&target.place, workflow);
                asked.options.resume.clone_from(&target.run_id);
                Offer::Start(Box::new(asked))
            }
            None if shown.run.status == Status::Running => Offer::Stop(target.clone()),
            None => Offer::Nothing,
        };
        let title = format!("{} · {}", shown.run.name, shown.run.status);
        Self { server, title, text, offer, args: None, top: 0, is_starting: false }
    }

    /// The text's rows, and how many of them fit.
    fn page(&self, state: &State) -> (Vec<String>, usize) {
        let place = large(state, SIZE);
        let rows = wrap(&self.text, place.width.saturating_sub(4), usize::MAX);
        (rows, place.height.saturating_sub(OTHER_ROWS).into())
    }
}

/// What a person consents to is the text that was shown.
fn as_shown(place: &WorkflowPlace, workflow: &WorkflowInfo) -> WorkflowRun {
    let (place, sha256) = (place.clone(), Some(workflow.sha256.clone()));
    WorkflowRun { place, sha256, focus: true, ..WorkflowRun::default() }
}

impl Dialog for Workflow {
    fn draw(&self, canvas: &mut Canvas) {
        let look = canvas.look;
        let (rows, room) = self.page(canvas.state);
        let mut hints = match self.offer {
            Offer::Start(_) => vec![
                Hint::press(Key::ENTER, if self.args.is_some() { "run" } else { "resume" }),
                Hint::press(Key::TAB, "allow edits"),
            ],
            Offer::Stop(_) => vec![Hint::press('s', "stop")],
            Offer::Nothing => Vec::new(),
        };
        hints.push(Hint::press(Key::ESCAPE, "close"));
        hints.extend((rows.len() > room).then(|| Hint::new("↑↓", "scroll")));
        let height = rows.len().min(room) as u16 + OTHER_ROWS;
        let mut inside = canvas.dialog(large(canvas.state, (SIZE.0, height)), &self.title, hints);
        let (mut form, rule) = (padded(cut_bottom(&mut inside, 2)), cut_bottom(&mut inside, 1));
        canvas.rule(rule);
        if let hidden @ 1.. = rows.len().saturating_sub(self.top + room) {
            canvas.text_right(
                &mut padded(rule),
                Span::styled(format!(" {hidden} more rows ↓ "), look.accent),
            );
        }
        let mut page = padded(inside);
        for row in rows.into_iter().skip(self.top).take(room) {
            canvas.row(&mut page, Span::styled(row, look.text));
        }
        let Offer::Start(asked) = &self.offer else { return };
        let edits = match asked.options.allow_edits {
            Some(true) => "[x] Its agents may edit files without asking",
            None if self.args.is_none() => "[-] Its agents may edit files if they could before",
            _ => "[ ] Its agents may edit files without asking",
        };
        let switch = canvas.row(&mut form, Span::styled(edits, look.soft));
        canvas.button(switch, Command::Press(Key::TAB));
        if let Some(args) = &self.args {
            canvas.field(form, "args › ", args, "text or JSON, or nothing");
        }
    }

    fn key(&mut self, key: Key, cx: &mut Context) {
        match (key, &mut self.offer) {
            _ if key.cancels() => cx.close(),
            _ if let Some(step) = key.step() => {
                let (rows, room) = self.page(cx.state);
                self.top = stepped(self.top, step, rows.len().saturating_sub(room) + 1);
            }
            (Key::TAB, Offer::Start(asked)) => {
                asked.options.allow_edits = Some(asked.options.allow_edits != Some(true));
            }
            (Key::ENTER, Offer::Start(asked)) if !self.is_starting => {
                self.is_starting = true;
                let typed = self.args.as_ref().map(|args| args.text().trim().to_owned());
                asked.args_text = typed.filter(|text| !text.is_empty());
                // It stays open after a refusal, so that what was typed is not lost.
                let end = cx.id.callback(|this: &mut Self, has_begun, cx| match has_begun {
                    true => cx.close(),
                    false => this.is_starting = false,
                });
                let operation = op::WorkflowRun(asked.as_ref().clone());
                cx.run(Call::with(self.server, operation, move |state, started| {
                    end(state, started.is_ok());
                    match started.map(|started| started.warning) {
                        Ok(Some(warning)) => state.toast(Tone::Plain, "Resumed", &warning, None),
                        Ok(None) => {}
                        Err(error) => state.show_error(error),
                    }
                }));
            }
            (Key::Char('s'), Offer::Stop(target)) => {
                cx.run(Call::announced(self.server, op::WorkflowStop(target.clone()), "Stopped"));
                cx.close();
            }
            _ => self.args.iter_mut().for_each(|args| args.key(key)),
        }
    }

    fn paste(&mut self, text: &str) {
        self.args.iter_mut().for_each(|args| args.insert(text));
    }

    fn holds_writing(&self) -> bool {
        self.args.as_ref().is_some_and(|args| !args.text().is_empty())
    }
}
