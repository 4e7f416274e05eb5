//! Putting text in front of an agent in such a way that none of it acts as a key.

use std::time::Duration;

use muster_detect::{Echo, looks_like_dialog};
use muster_os::pty;
use muster_protocol::api::ApiError;
use muster_term::{Input, KeyCode, KeyEvent, Modifiers, Terminal};
use tokio::time::timeout;

use super::{Agent, Stay, methods};
use crate::{Handle, Server, moments};

/// Prompts that are remembered, since they may still be on screen.
const MAX_REMEMBERED: usize = 4;
/// No dialog has it as a shortcut, and every input field shows it.
const TRIAL_KEY: &str = "_";
const TRIAL_ECHO: Duration = Duration::from_secs(5);

/// What muster has put on an agent's screen.
#[derive(Default)]
pub(super) struct Sent {
    earlier: Vec<Echo>,
    pub unsubmitted: Option<Echo>,
    /// That text was pasted by a server that died before it could press Enter.
    pub is_inherited: bool,
}

impl Sent {
    /// The text has been submitted, or given up.
    pub fn settle(&mut self) {
        self.is_inherited = false;
        self.earlier.extend(self.unsubmitted.take());
        self.earlier.drain(..self.earlier.len().saturating_sub(MAX_REMEMBERED));
    }
}

impl Agent {
    /// Whether the screen has the signs of a dialog which the agent's rules may not know.
    pub(super) fn seems_to_ask(&self, terminal: &Terminal) -> bool {
        !self.tracker.manifest().is_some_and(|manifest| manifest.knows_its_dialogs())
            && looks_like_dialog(terminal, &self.sent.earlier, self.sent.unsubmitted.as_ref())
    }
}

/// How a program takes text.
#[derive(Clone, Copy, PartialEq)]
enum Intake {
    /// It has asked for pastes to be marked.
    Pastes,
    /// The terminal holds the text back until Enter.
    Lines,
    /// It can't tell text from keys.
    Keys,
}

fn intake(server: &Server, run: Stay) -> Result<Intake, ApiError> {
    let pane = server.running(run.pane)?;
    Ok(match pane.terminal.modes().bracketed_paste {
        true => Intake::Pastes,
        false if pty::reads_lines(pane.pty.get_ref()) => Intake::Lines,
        false => Intake::Keys,
    })
}

/// Proof that keys go to an input field, or that the text won't arrive as keys.
pub(super) struct Field(Intake);

/// Tries a harmless key on a program that can't tell text from keys, and takes it back.
pub(super) async fn find_field(handle: &Handle, run: Stay) -> Result<Field, ApiError> {
    let intake = handle.with(|server| intake(server, run))?;
    if intake != Intake::Keys {
        return Ok(Field(intake));
    }
    let press = |input: Input| {
        handle.with(|server| {
            methods::require_terminal(server, run.pane)?;
            server.write_input(run.pane, &[input])
        })
    };
    let echo = handle
        .with(|server| server.running(run.pane).map(|it| Echo::expect(TRIAL_KEY, &it.terminal)))?;
    let backspace = Input::Key(KeyEvent::new(KeyCode::Backspace, Modifiers::empty()));
    for (input, should_show) in [(Input::Bytes(TRIAL_KEY.into()), true), (backspace, false)] {
        press(input)?;
        let reacted = handle.until_output(run.pane, |server| {
            (echo.is_shown(&server.panes.get(&run.pane)?.terminal) == should_show).then_some(())
        });
        timeout(TRIAL_ECHO, reacted).await.map_err(|_| no_field())?;
    }
    Ok(Field(intake))
}

fn no_field() -> ApiError {
    api_error!(
        "agent_prompt_failed",
        "the text was not sent: the agent shows no input field, and would take its letters as keys"
    )
}

/// Writes the text, and notes what the screen has to show before Enter may follow.
pub(super) fn put(
    server: &mut Server,
    run: Stay,
    field: Field,
    text: &str,
) -> Result<(), ApiError> {
    methods::require_terminal(server, run.pane)?;
    let text = match intake(server, run)? {
        Intake::Pastes => text.to_owned(),
        Intake::Keys if field.0 != Intake::Keys => return Err(no_field()),
        Intake::Lines if text.len() > pty::MAX_LINE_BYTES => {
            let limit = pty::MAX_LINE_BYTES;
            refuse!(
                "agent_prompt_failed",
                "nothing was sent: the agent reads lines, which a terminal cuts at {limit} bytes"
            );
        }
        // Outside a marked paste, a newline is Enter and a tab is Tab.
        Intake::Lines | Intake::Keys => text.replace(['\n', '\t'], " "),
    };
    let echo = Echo::expect(&text, &server.running(run.pane)?.terminal);
    server.write_input(run.pane, &[Input::Paste(text)])?;
    server.agents.running(run)?.sent.unsubmitted = Some(echo);
    moments::pane_state_changed(server, run.pane);
    Ok(())
}

pub(super) fn enter() -> Input {
    Input::Key(KeyEvent::new(KeyCode::Enter, Modifiers::empty()))
}
