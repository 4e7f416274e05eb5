//! `agent.answer`: chooses an option of the dialog that was shown, and of no other.

use std::rc::Rc;
use std::time::Duration;

use muster_detect::{Dialog, State, Step};
use muster_os::pty;
use muster_protocol::api::*;
use muster_term::Input;
use tokio::time::{sleep, timeout};

use super::{Actor, Stay, actors, delivery, find_running, keyboard, methods, prompt, wait};
use crate::api::Outcome;
use crate::panes::key_inputs;
use crate::{Handle, Server};

/// How long an agent may take to move its pointer, or to take a dialog away.
const REACTING: Duration = Duration::from_secs(10);
/// Claude Code ignores keys at first, since they may have been meant for its input box.
const DIALOG_DEAF: Duration = Duration::from_secs(1);
/// Some agents drop keys that follow a paste or each other too closely.
const BETWEEN_KEYS: Duration = Duration::from_millis(150);

serve! {
    AgentAnswer => answer,
}

/// The dialog that is being answered.
struct Asked<'a> {
    handle: &'a Handle,
    run: Stay,
    id: String,
    actor: Actor,
}

pub async fn answer(
    handle: &Handle,
    actor: Actor,
    request: AgentAnswer,
) -> Outcome<AgentAnsweredReply> {
    let run = handle.with(|server| find_running(server, &request.target))?;
    wait::for_dialog(handle, run).await;
    let (state, question, keyboard) = handle.with(|server| {
        delivery::catch_up(server, run.pane);
        let agent = server.agents.running(run)?;
        Ok::<_, ApiError>((agent.tracker.state(), agent.question(), Rc::clone(&agent.keyboard)))
    })?;
    let id = match (question, request.question, &request.text) {
        _ if request.option.is_some() == request.text.is_some() => {
            refuse!("invalid_params", "give either an option or a text");
        }
        (_, Some(seen), _) => seen,
        (Some(shown), None, _) => shown.id,
        // A turn that ended in a question is answered with the next prompt.
        (None, None, Some(text)) if state == State::Idle => {
            prompt::prompt(
                handle,
                AgentPrompt {
                    target: request.target,
                    text: text.clone(),
                    ..AgentPrompt::default()
                },
            )
            .await?;
            return Ok(AgentAnsweredReply {
                agent: handle.with(|server| methods::info(server, run.pane))?,
            });
        }
        (None, None, _) if state == State::Blocked => {
            refuse!(
                "agent_not_blocked",
                "nothing was sent: the agent waits, but its question is not in view in its pane"
            );
        }
        (None, None, _) => {
            refuse!("agent_not_blocked", "nothing was sent: the agent shows no question");
        }
    };
    let _keyboard = keyboard.lock().await;
    let asked = Asked { handle, run, id, actor };
    let shown_at = handle.with(|server| {
        asked.dialog(server)?;
        server.agents.running(run).map(|agent| agent.tracker.dialog_since())
    })?;
    sleep(DIALOG_DEAF.saturating_sub(shown_at.elapsed())).await;
    let dialog = handle.with(|server| asked.dialog(server))?;
    let name = request
        .option
        .map(|number| number.to_string())
        .or(request.text.clone())
        .unwrap_or_default();
    match (dialog.find_option(&name), &request.text) {
        (Some(option), _) => {
            let keys = asked.point_at(option).await?;
            asked.send(&key_inputs(&keys)?)?;
            asked.note(&format!("option {}", option + 1));
        }
        (None, Some(text)) if dialog.options.is_empty() => asked.type_in(text).await?,
        (None, Some(text)) if let Some(option) = dialog.free_text_option() => {
            // Where there is a pointer, resting it on the option opens the field.
            let keys = asked.point_at(option).await?;
            if dialog.selected.is_none() {
                asked.send(&key_inputs(&keys)?)?;
                sleep(BETWEEN_KEYS).await;
            }
            asked.type_in(text).await?;
        }
        (None, _) => {
            let options: Vec<_> = dialog
                .options
                .iter()
                .zip(1..)
                .map(|(label, number)| format!("{number}. {label}"))
                .collect();
            let offer = if options.is_empty() {
                "it takes a text".to_owned()
            } else {
                format!("it has {}", options.join("; "))
            };
            refuse!("invalid_agent_answer", "{name:?} is not one option of this question: {offer}");
        }
    }
    asked.until("take the answer", |dialog| dialog.is_none()).await?;
    // So that a wait which follows doesn't find the agent blocked by the dialog just answered.
    let settled = |server: &mut Server| {
        server
            .agents
            .of(run.pane)
            .is_none_or(|agent| {
                agent.tracker.state() != State::Blocked || agent.tracker.deadline().is_none()
            })
            .then_some(())
    };
    let last_known = handle.with(|server| methods::info(server, run.pane));
    let _ = timeout(REACTING, handle.until(settled)).await;
    Ok(AgentAnsweredReply {
        agent: handle.with(|server| methods::info(server, run.pane)).or(last_known)?,
    })
}

impl Asked<'_> {
    fn shown(&self, server: &mut Server) -> Option<Dialog> {
        let agent = server.agents.running(self.run).ok()?;
        agent
            .tracker
            .dialog()
            .filter(|_| agent.question().is_some_and(|question| question.id == self.id))
            .cloned()
    }

    fn dialog(&self, server: &mut Server) -> Result<Dialog, ApiError> {
        delivery::catch_up(server, self.run.pane);
        server.agents.running(self.run)?;
        self.shown(server).ok_or_else(|| {
            api_error!(
                "agent_question_changed",
                "no answer was given: the agent no longer shows that question"
            )
        })
    }

    fn note(&self, answer: &str) {
        self.handle.with(|server| {
            actors::acting(server, self.actor.clone(), |server| {
                actors::note_answer(server, self.run.pane, answer)
            })
        });
    }

    /// Writes only if the dialog is still the one on screen.
    fn send(&self, inputs: &[Input]) -> Result<(), ApiError> {
        self.handle.with(|server| {
            self.dialog(server)?;
            methods::require_terminal(server, self.run.pane)?;
            server.write_input(self.run.pane, inputs)
        })
    }

    async fn until(
        &self,
        what: &str,
        test: impl Fn(Option<Dialog>) -> bool,
    ) -> Result<(), ApiError> {
        let passed = self
            .handle
            .until_output(self.run.pane, |server| test(self.shown(server)).then_some(()));
        timeout(REACTING, passed)
            .await
            .map_err(|_| api_error!("agent_answer_stalled", "the agent did not {what}"))
    }

    /// Moves the pointer, one step at a time, and returns the keys that then choose the option.
    async fn point_at(&self, option: usize) -> Result<Vec<String>, ApiError> {
        let mut dialog = self.handle.with(|server| self.dialog(server))?;
        for _ in 0..=dialog.options.len() {
            match dialog.step_towards(option) {
                Some(Step::Choose(keys)) => return Ok(keys),
                Some(Step::Move(key)) => self.send(&key_inputs(&[key.to_owned()])?)?,
                None => break,
            }
            self.until("move its pointer", |now| {
                now.is_some_and(|now| now.selected != dialog.selected)
            })
            .await?;
            sleep(BETWEEN_KEYS).await;
            dialog = self.handle.with(|server| self.dialog(server))?;
        }
        Err(api_error!(
            "agent_answer_failed",
            "no answer was given: the screen doesn't show which option is selected; use `muster agent send-keys`"
        ))
    }

    async fn type_in(&self, text: &str) -> Result<(), ApiError> {
        let text = prompt::typable(text)?.replace('\n', " ");
        let field = keyboard::find_field(self.handle, self.run).await?;
        let is_password = self.handle.with(|server| {
            self.dialog(server)?;
            keyboard::put(server, self.run, field, &text)?;
            let pty = server.running(self.run.pane)?.pty.get_ref();
            Ok::<_, ApiError>(pty::reads_lines(pty) && pty::echo_is_off(pty))
        })?;
        self.note("a text");
        let is_shown = |sight: &delivery::Sight| sight.shows_sent_text || is_password;
        let sight = delivery::watch(self.handle, self.run, REACTING, is_shown).await?;
        self.handle
            .with(|server| server.agents.running(self.run).map(|agent| agent.sent.settle()))?;
        // A menu that has ignored the text would take Enter for its first option.
        if !is_shown(&sight) {
            refuse!(
                "agent_answer_failed",
                "Enter was not sent: the dialog did not take the text; use `muster agent send-keys`"
            );
        }
        sleep(BETWEEN_KEYS * 2).await;
        // The text is now part of the dialog, which changes its id but not its question.
        self.handle.with(|server| {
            delivery::catch_up(server, self.run.pane);
            let asking =
                server.agents.running(self.run)?.question().filter(|question| {
                    question.id.rsplit('-').next() == self.id.rsplit('-').next()
                });
            asking.ok_or_else(|| {
                api_error!(
                    "agent_question_changed",
                    "Enter was not sent: the agent no longer shows that question"
                )
            })?;
            server.write_input(self.run.pane, &[keyboard::enter()])
        })?;
        let moved_on = |server: &mut Server| {
            server
                .agents
                .of(self.run.pane)
                .is_none_or(|agent| agent.question().is_none())
                .then_some(())
        };
        let _ = timeout(REACTING / 4, self.handle.until_output(self.run.pane, moved_on)).await;
        Ok(())
    }
}
