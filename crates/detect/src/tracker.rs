//! The state of one agent over time: weighs the evidence, waits out flicker, and counts turns.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::dialog::{Dialog, one_line};
use crate::input_box::{Draft, InputBox};
use crate::region::View;
use crate::report::{Report, StandingReports};
use crate::rules::{Memory, Scan};
use crate::screen::{Screen, Snapshot};
use crate::source::Rule;
use crate::transcript::{Reply, TranscriptShape};
use crate::{Explanation, Manifest, State};

/// Outlasts a frame that is drawn in parts, and the gap before a queued turn or a closing menu.
const SETTLE_CLEAR: Duration = Duration::from_millis(120);
/// For an end that is only inferred, and after a dialog, when the work takes a moment to show.
const SETTLE_INFERRED: Duration = Duration::from_millis(300);
/// A screen that no rule knows is most often one that is being redrawn.
const SETTLE_UNKNOWN: Duration = Duration::from_millis(1000);
/// Between a paste and its Enter, when the input box can't be watched for the paste to show.
const BLIND_ENTER_DELAY: Duration = Duration::from_millis(300);
const MAX_ATTENTION_CHARS: usize = 240;

/// Why an agent needs a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Permission,
    Question,
    Startup,
    Error,
    Finished,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attention {
    pub reason: Reason,
    /// The question, the error, or the last words of the reply.
    pub text: String,
}

impl Attention {
    pub fn new(reason: Reason, text: &str) -> Self {
        let text = muster_text::drop_controls(&one_line(text), "");
        Self { reason, text: muster_text::shorten(&text, MAX_ATTENTION_CHARS) }
    }
}

/// The evidence that decided a state, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Decider {
    Dialog,
    Hook,
    #[strum(to_string = "osc_7501")]
    Report,
    Rule,
    Fallback,
}

impl Decider {
    pub(crate) fn of_rule(rule: Option<&Rule>) -> Self {
        match rule {
            Some(rule) if rule.state == State::Blocked && rule.visible => Self::Dialog,
            Some(_) => Self::Rule,
            None => Self::Fallback,
        }
    }
}

#[derive(Debug)]
pub struct Tracker {
    /// An agent that only reports its state has none.
    manifest: Option<Arc<Manifest>>,
    snapshot: Snapshot,
    input_box: Option<InputBox>,
    memory: Memory,
    reports: StandingReports,
    state: State,
    decider: Decider,
    since: Instant,
    /// A state that will hold if nothing contradicts it before then.
    pending: Option<(State, Instant)>,
    /// The state rests on a screen that changes, so its standing still is news too.
    look_again: Option<Instant>,
    attention: Option<Attention>,
    dialog: Option<Dialog>,
    dialog_since: Instant,
    /// Until it has been idle or seen at work, an agent is starting up.
    started: bool,
    in_turn: bool,
    turns_begun: u64,
    turns_ended: u64,
    dialogs_past: u64,
    prompt: Option<String>,
}

impl Default for Tracker {
    fn default() -> Self {
        Self::new(None, Instant::now())
    }
}

impl Tracker {
    pub fn new(manifest: Option<Arc<Manifest>>, now: Instant) -> Self {
        Self {
            manifest,
            snapshot: Snapshot::default(),
            input_box: None,
            memory: Memory::default(),
            reports: StandingReports::default(),
            state: State::Unknown,
            decider: Decider::Fallback,
            since: now,
            pending: None,
            look_again: None,
            attention: None,
            dialog: None,
            dialog_since: now,
            started: false,
            in_turn: false,
            turns_begun: 0,
            turns_ended: 0,
            dialogs_past: 0,
            prompt: None,
        }
    }

    pub fn manifest(&self) -> Option<&Arc<Manifest>> {
        self.manifest.as_ref()
    }

    /// Applies other rules from the next [`observe`](Self::observe) on.
    pub fn set_manifest(&mut self, manifest: Option<Arc<Manifest>>) {
        self.manifest = manifest;
        self.memory = Memory::default();
        self.input_box = None;
    }

    pub fn state(&self) -> State {
        self.state
    }

    /// The state that the evidence points to, whether or not it has settled.
    pub fn latest_state(&self) -> State {
        self.pending.map_or(self.state, |(state, _)| state)
    }

    pub fn decider(&self) -> Decider {
        self.decider
    }

    pub fn since(&self) -> Instant {
        self.since
    }

    /// What a blocked agent asks, or how an idle one's last turn ended.
    pub fn attention(&self) -> Option<&Attention> {
        self.attention.as_ref()
    }

    /// Replaces the word on how the last turn ended.
    pub fn set_ending(&mut self, ending: Option<Attention>) {
        if matches!(self.state, State::Idle | State::Unknown) {
            self.attention = ending;
        }
    }

    /// Goes on from where another tracker of the same agent left off.
    pub fn take_over(&mut self, state: State, ending: Option<Attention>) {
        (self.state, self.attention, self.started) = (state, ending, true);
        if state == State::Working {
            self.begin_turn();
        }
    }

    /// How many dialogs there were before the one that is up now.
    pub fn dialogs_past(&self) -> u64 {
        self.dialogs_past
    }

    pub fn set_dialogs_past(&mut self, count: u64) {
        self.dialogs_past = count;
    }

    pub fn reports(&self) -> &StandingReports {
        &self.reports
    }

    pub fn set_reports(&mut self, reports: StandingReports) {
        self.reports = reports;
    }

    pub fn is_in_turn(&self) -> bool {
        self.in_turn
    }

    /// The dialog on screen. One that has just gone is not given, though the state lingers.
    pub fn dialog(&self) -> Option<&Dialog> {
        self.dialog.as_ref().filter(|_| self.pending.is_none())
    }

    /// When the dialog first read as it does now.
    pub fn dialog_since(&self) -> Instant {
        self.dialog_since
    }

    /// Whether the agent's report or title says blocked, but its dialog is not drawn yet.
    pub fn expects_dialog(&self) -> bool {
        self.state == State::Blocked && self.decider != Decider::Hook && self.dialog.is_none()
    }

    pub fn turns_begun(&self) -> u64 {
        self.turns_begun
    }

    pub fn turns_ended(&self) -> u64 {
        self.turns_ended
    }

    /// When to call [`observe`](Self::observe) again even if nothing is printed.
    pub fn deadline(&self) -> Option<Instant> {
        self.pending.map(|(_, due)| due).or(self.look_again)
    }

    /// Whether the evidence says blocked, even if that has not settled yet.
    pub fn may_be_blocked(&self) -> bool {
        self.state == State::Blocked
            || self.pending.is_some_and(|(state, _)| state == State::Blocked)
    }

    /// Takes in the payload of an OSC 7501 sequence. It counts from the next `observe`.
    pub fn report(&mut self, payload: &str) {
        let Some(report) = self.reports.apply(payload) else { return };
        let ignored = is_ignored(self.manifest.as_deref(), report);
        // A short turn may be over before the screen is next read, or be reported only by its end.
        let ended = report.state == State::Idle && report.reason.is_some();
        if !ignored && (report.state == State::Working || ended) {
            self.begin_turn();
        }
    }

    /// Takes in the state that a hook or a script reports. It counts from the next `observe`.
    pub fn set_hook_state(&mut self, state: State, message: Option<String>) {
        self.reports.hook = Some(Report::new(state, None, message));
    }

    pub fn clear_hook_state(&mut self) {
        self.reports.hook = None;
    }

    /// Notes what was submitted, which helps to find where the reply starts.
    pub fn set_prompt(&mut self, prompt: &str) {
        self.prompt = Some(prompt.to_owned());
    }

    pub fn prompt(&self) -> Option<&str> {
        self.prompt.as_deref()
    }

    /// Counts a turn that is known to have begun though the screen never showed it at work.
    pub fn begin_turn(&mut self) {
        if !self.in_turn {
            self.in_turn = true;
            self.started = true;
            self.turns_begun += 1;
        }
    }

    /// Reads the screen and weighs all the evidence.
    pub fn observe(&mut self, screen: &dyn Screen, now: Instant) {
        let manifest = self.manifest.clone();
        let manifest = manifest.as_deref();
        self.memory.working_at = (self.state == State::Working).then_some(now);
        let rule = manifest.and_then(|manifest| self.scan(manifest, screen));
        self.look_again =
            rule.and_then(|it| it.while_changing).map(|lasts| now + (lasts / 4).max(SETTLE_CLEAR));
        let by_screen = Decider::of_rule(rule);
        let is_outranked =
            |it: &Report| it.state == State::Working && rule.is_some_and(|it| it.outranks_report);
        let own_report =
            self.reports.own().filter(|it| !is_ignored(manifest, it) && !is_outranked(it));
        let (decider, report) = match (&self.reports.hook, own_report) {
            _ if by_screen == Decider::Dialog => (by_screen, own_report),
            (Some(hook), _) => (Decider::Hook, Some(hook)),
            (None, Some(report)) => (Decider::Report, Some(report)),
            (None, None) => (by_screen, None),
        };
        let state = match (decider, rule) {
            (Decider::Hook | Decider::Report, _) => {
                report.map_or(State::Unknown, |report| report.state)
            }
            (_, Some(rule)) if rule.skip_state_update => self.state,
            (_, Some(rule)) => rule.state,
            (_, None) => manifest.map_or(State::Unknown, Manifest::fallback),
        };

        let settle = match (self.state, state, decider) {
            (_, _, Decider::Hook | Decider::Dialog) => None,
            (State::Idle | State::Unknown, State::Idle, _) => self.in_turn.then_some(SETTLE_CLEAR),
            (before, after, _) if before == after => None,
            (_, State::Unknown, _) => Some(SETTLE_UNKNOWN),
            (State::Blocked, State::Idle, _) => Some(SETTLE_INFERRED),
            (_, State::Idle, _)
                if decider == Decider::Report || rule.is_some_and(|rule| rule.visible) =>
            {
                Some(SETTLE_CLEAR)
            }
            (_, State::Idle, _) => Some(SETTLE_INFERRED),
            // An agent says so for a moment even when a hook of its own gives the answer.
            (_, State::Blocked, Decider::Report) => Some(SETTLE_CLEAR),
            // An input box vanishes for a moment whenever it is redrawn.
            (State::Idle, State::Working, Decider::Fallback) => Some(SETTLE_CLEAR),
            _ => None,
        };
        if let Some(settle) = settle {
            let due = self
                .pending
                .filter(|&(pending, _)| pending == state)
                .map_or(now + settle, |(_, due)| due);
            if now < due {
                self.pending = Some((state, due));
                return;
            }
        }
        let report = report.filter(|report| report.state == state).cloned();
        self.pending = None;
        self.decider = decider;
        let before = std::mem::replace(&mut self.state, state);
        if before != state {
            self.since = now;
            // How the last turn ended still holds behind a screen that no rule knows.
            if before == State::Blocked || state == State::Working {
                self.attention = None;
            }
            self.dialog = None;
            self.dialogs_past += u64::from(before == State::Blocked);
        }
        match state {
            State::Working if self.started || decider != Decider::Fallback => self.begin_turn(),
            State::Blocked if rule.is_some_and(|it| it.covers_dialog) => self.note_covered(report),
            State::Blocked => {
                let before = self.dialog.take().map(|dialog| dialog.id);
                self.read_dialog(rule.filter(|rule| rule.state == State::Blocked), report, screen);
                if self.dialog.as_ref().map(|dialog| &dialog.id) != before.as_ref() {
                    self.dialog_since = now;
                }
            }
            State::Idle => {
                self.started = true;
                if std::mem::take(&mut self.in_turn) {
                    self.turns_ended += 1;
                    self.since = now;
                    self.attention = Some(self.ending(report));
                }
            }
            State::Working | State::Unknown => {}
        }
    }

    fn scan<'a>(&mut self, manifest: &'a Manifest, screen: &dyn Screen) -> Option<&'a Rule> {
        self.snapshot.take(screen);
        self.input_box =
            manifest.input().and_then(|shape| shape.find(&self.snapshot, screen.cursor()));
        let view = View { screen, snapshot: &self.snapshot, input_box: self.input_box.as_ref() };
        let winner = Scan::new(manifest, &view, &mut self.memory).winner()?;
        Some(manifest.rules()[winner].get_ref())
    }

    fn read_dialog(&mut self, rule: Option<&Rule>, report: Option<Report>, screen: &dyn Screen) {
        let shape = self.manifest.as_deref().and_then(Manifest::dialog);
        // With the input box on screen, whatever looks like a menu is the transcript's.
        let was_seen = rule.is_some_and(|rule| !rule.region_name().starts_with("osc_"));
        let on_screen = self.manifest.is_some() && (self.input_box.is_none() || was_seen);
        self.dialog = on_screen.then(|| {
            Dialog::read(
                shape,
                rule.map(|rule| rule.menu).unwrap_or_default(),
                &self.snapshot,
                screen,
            )
        });
        let knows_screen = self.decider != Decider::Hook
            && self.manifest.as_deref().is_some_and(Manifest::needs_input_box);
        // Some agents draw their input box before their start-up dialogs.
        let before_any_turn = self.turns_begun == 0 && knows_screen;
        let reported = report.as_ref().and_then(|report| report.reason);
        let reason = rule.and_then(|rule| rule.reason).or(reported).unwrap_or(if before_any_turn {
            Reason::Startup
        } else {
            Reason::Permission
        });
        if reason != Reason::Startup {
            self.begin_turn();
        }
        let question = self
            .dialog
            .as_ref()
            .map(|dialog| dialog.question.as_str())
            .filter(|question| !question.is_empty());
        let message = report.as_ref().and_then(|report| report.message.as_deref());
        let text =
            if self.decider == Decider::Hook { message.or(question) } else { question.or(message) };
        self.attention = Some(Attention::new(reason, text.unwrap_or_default()));
        // A title or a report can be a frame ahead of the dialog.
        self.dialog.take_if(|dialog| knows_screen && !was_seen && dialog.options.is_empty());
    }

    /// An answer would go to the view in front, so the dialog is given no options.
    fn note_covered(&mut self, report: Option<Report>) {
        let (reason, message) = report.map_or((None, None), |it| (it.reason, it.message));
        let text = format!(
            "Close the view in its pane to see: {}",
            message.as_deref().unwrap_or("a dialog")
        );
        self.dialog = None;
        self.attention = Some(Attention::new(reason.unwrap_or(Reason::Permission), &text));
        self.begin_turn();
    }

    fn ending(&self, report: Option<Report>) -> Attention {
        let reply = self.last_reply("");
        let (reason, message) =
            report.map_or((None, None), |report| (report.reason, report.message));
        // An error on screen may be an earlier turn's, which the agent itself knows better.
        let shows_error = self.decider != Decider::Report && reply.error.is_some();
        if reason == Some(Reason::Error) || shows_error {
            let text = message.or(reply.error.clone()).unwrap_or_else(|| reply.last_words());
            return Attention::new(Reason::Error, &text);
        }
        match message.filter(|_| self.decider == Decider::Hook) {
            Some(text) => Reply { text, ..Reply::default() }.ending(),
            None => reply.ending(),
        }
    }

    /// The last reply as of the last `observe`. `history` is the text that scrolled off above.
    pub fn last_reply(&self, history: &str) -> Reply {
        let end = self.input_box.as_ref().map_or(self.snapshot.len(), |found| found.top);
        let text = format!("{history}{}", self.snapshot.span(0, end));
        let edge = self.input_box.as_ref().map(|found| self.snapshot.line(found.end - 1));
        let plain = TranscriptShape::default();
        self.manifest.as_deref().and_then(Manifest::transcript).unwrap_or(&plain).last_reply(
            &text,
            self.prompt.as_deref(),
            edge,
        )
    }

    /// What was in the input box at the last `observe` of this screen; `None` if there was no box.
    pub fn draft(&self, screen: &dyn Screen) -> Option<Draft> {
        Some(self.manifest.as_deref()?.input()?.read(
            self.input_box.as_ref()?,
            &self.snapshot,
            screen,
        ))
    }

    pub fn shows_input_box(&self) -> bool {
        self.input_box.is_some()
    }

    /// How long to leave between a paste and the Enter that submits it.
    pub fn enter_delay(&self) -> Duration {
        let shape =
            self.manifest.as_deref().and_then(Manifest::input).filter(|_| self.shows_input_box());
        shape.map_or(BLIND_ENTER_DELAY, |shape| Duration::from_millis(shape.enter_delay_ms.into()))
    }

    /// What the manifest's rules make of the screen, and what overruled them.
    pub fn explain(&self, manifest: &Manifest, screen: &dyn Screen, now: Instant) -> Explanation {
        let mut explanation = Explanation::of(manifest, screen);
        if matches!(self.decider, Decider::Hook | Decider::Report) {
            explanation.state = self.state;
            explanation.decided_by = Some(self.decider.into());
        }
        explanation.evidence_age_ms = now.duration_since(self.since).as_millis().try_into().ok();
        explanation
    }
}

fn is_ignored(manifest: Option<&Manifest>, report: &Report) -> bool {
    manifest
        .zip(report.message.as_deref())
        .is_some_and(|(manifest, message)| manifest.ignores_report(message))
}
