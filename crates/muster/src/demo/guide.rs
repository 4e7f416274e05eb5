//! The demo's narrator. It drives the session through the API, and moves its own pane along.

use std::time::{Duration, Instant};

use anyhow::{Context as _, bail};
use muster_protocol::api::*;
use serde_json::{Value, json};

use super::page::{Page, Style, blank, paragraph};
use super::shop::{self, CART, DB, Role, SEARCH, TASKS};
use crate::call::Api;

/// The guide's pane, with its border.
const HEIGHT: f64 = 11.0;
/// Keeps a card readable on a wide screen.
const MAX_TEXT_COLUMNS: u16 = 84;
const WAIT_LIMIT_MS: u64 = 60_000;
const KIND: &str = "stand-in";
const LEAVING: &str = "ctrl+b q ends the demo";

#[derive(Clone, Copy)]
struct Card<'a> {
    tone: Style,
    title: &'a str,
    text: &'a str,
    /// How the user would do what the guide does.
    keys: &'a str,
}

const STARTING: Card = Card {
    tone: Style::BOLD,
    title: "muster in a minute",
    text: "Starting four stand-in agents in a scratch repository. They are scripts; the rest is \
           the real muster.",
    keys: "",
};
const WORKING: Card = Card {
    tone: Style::BOLD,
    title: "1/5  One line starts a task",
    text: "`muster new \"Fix the typo in the README\"` gave docs a branch, a git worktree and an \
           agent. The sidebar says who works, who needs you and who is done.",
    keys: "ctrl+b t starts a task too. The demo plays by itself, and ctrl+b q ends it.",
};
const BLOCKED: Card = Card {
    tone: Style::BOLD_YELLOW,
    title: "2/5  db is blocked",
    text: "muster read the question off its screen, and put it in the sidebar. The demo will \
           answer Yes.",
    keys: "ctrl+b a goes to the agent that has waited longest. ctrl+b i answers from an inbox.",
};
const CLAIMED: Card = Card {
    tone: Style::BOLD_RED,
    title: "3/5  cart says \"All tests pass\". They don't",
    text: "An agent's word is no evidence. When its turn ended, muster ran the project's tests \
           itself, and the sidebar says failed.",
    keys: "",
};
const FIXED: Card = Card {
    tone: Style::BOLD_GREEN,
    title: "4/5  The fix is verified",
    text: "The tests ran under muster, and passed on exactly these files. Any later edit turns \
           the verdict stale.",
    keys: "ctrl+b y lands a branch, and ctrl+b Y all that are verified. The demo will.",
};
const LANDED: Card = Card {
    tone: Style::BOLD_GREEN,
    title: "5/5  Landed on main",
    text: "muster combined the verified branches, ran the tests on the result, and only then \
           moved main.",
    keys: "Now look around: ctrl+b B opens the board, and ctrl+b d an agent's evidence.",
};

struct Guide<'a> {
    api: &'a Api,
    page: Page,
    /// Its own pane's id, which changes with each move.
    pane: Value,
}

pub fn run(api: &Api) -> anyhow::Result<()> {
    let pane = muster_os::env::var("PANE_ID").context("the guide runs in a pane")?.into();
    let mut guide = Guide { api, page: Page::open()?, pane };
    let failure = guide.play().err().map(|error| format!("{error:#}"));
    let stopped = |text| Card { tone: Style::BOLD, title: "The story stops here", text, keys: "" };
    loop {
        guide.show(failure.as_deref().map_or(LANDED, stopped), LEAVING)?;
        guide.page.keys(None)?;
    }
}

impl Guide<'_> {
    fn play(&mut self) -> anyhow::Result<()> {
        self.show(STARTING, "")?;
        self.start_agents()?;
        self.visit(&SEARCH)?;
        self.pause(WORKING, 10)?;

        // The user may be ahead of the guide, and have answered or sent the failure already.
        if self.wait(&DB, &["blocked", "idle", "done"])?["agent_status"] == "blocked" {
            self.visit(&DB)?;
            self.pause(BLOCKED, 10)?;
            let _ = self.call("agent.answer", json!({ "target": DB.name, "option": 1 }));
        }

        let cart = self.wait(&CART, &["failed", "verified"])?;
        let target = json!({ "pane_id": cart["pane_id"] });
        if cart["work"]["verdict"] == "failed" {
            self.pause(CLAIMED, 9)?;
            self.visit(&CART)?;
            let inspection = self.call("work.inspect", target.clone())?;
            let log = inspection["inspection"]["checks"][0]["tail"].as_str().unwrap_or_default();
            let text = &format!("This is what `{}` printed:\n{}", shop::CHECK, log.trim());
            let keys = "ctrl+b d shows the log, and s there sends it to the agent. The demo will.";
            self.pause(Card { text, keys, ..CLAIMED }, 8)?;
            let _ = self.call("work.send_failure", target.clone());
            let text = "When this turn ends, muster runs the tests again.";
            self.show(Card { tone: Style::BOLD, title: "cart has the log", text, keys: "" }, "")?;
            self.wait(&CART, &["verified"])?;
        }
        self.pause(FIXED, 9)?;
        self.land()?;
        self.call("pane.focus", target).map(drop)
    }

    fn call(&self, method: &str, params: Value) -> anyhow::Result<Value> {
        Ok(self.api.call_json(Method::named(method, params)?)?)
    }

    fn start_agents(&self) -> anyhow::Result<()> {
        let cwd = muster_os::env::home()?.join(shop::FOLDER);
        let made = self.call("workspace.create", json!({ "cwd": cwd }))?;
        for Role { name, task, .. } in TASKS {
            let tasks = [json!({ "text": task, "name": name })];
            let wish = json!({ "cwd": cwd, "tasks": tasks, "agents": [KIND], "args": [name] });
            self.call("assignment.create", wish)?;
        }
        let Role { name, task, .. } = SEARCH;
        let pane = &made["root_pane"]["pane_id"];
        let agent =
            json!({ "name": name, "kind": KIND, "args": [name], "pane_id": pane, "wait": true });
        self.call("agent.start", agent)?;
        self.call("agent.prompt", json!({ "target": name, "text": task }))?;
        let names = TASKS.map(|it| it.name);
        let started = self.api.call(op::AssignmentWait(AssignmentWait {
            names: names.map(str::to_owned).into(),
            timeout_ms: Some(WAIT_LIMIT_MS),
        }))?;
        match started.started.iter().find(|it| it.state == AssignmentState::Failed) {
            Some(failed) => bail!("{} did not start: {}", failed.name, failed.detail),
            None => Ok(()),
        }
    }

    fn land(&self) -> anyhow::Result<()> {
        let cwd = muster_os::env::home()?.join(shop::FOLDER);
        let cwd = Some(cwd.to_string_lossy().into_owned());
        let queued =
            self.api.call(op::LandQueue(LandQueue { all: true, cwd, ..Default::default() }))?;
        let ended = self.api.call(op::LandWait(LandWait {
            paths: queued.landings.into_iter().map(|it| it.path).collect(),
            timeout_ms: Some(WAIT_LIMIT_MS),
            ..Default::default()
        }))?;
        match ended.landings.iter().find(|it| it.state != LandingState::Landed) {
            Some(held) => bail!("{} did not land: {}", held.branch, held.detail),
            None => Ok(()),
        }
    }

    fn wait(&self, role: &Role, until: &[&str]) -> anyhow::Result<Value> {
        let wish = json!({ "target": role.name, "until": until, "timeout_ms": WAIT_LIMIT_MS });
        Ok(self.call("agent.wait", wish)?["agent"].take())
    }

    /// Moves below an agent's pane, and takes the user's view along.
    fn visit(&mut self, role: &Role) -> anyhow::Result<()> {
        let agent = self.call("agent.get", json!({ "target": role.name }))?["agent"].take();
        let layout = self.call("pane.layout", json!({ "pane_id": self.pane }))?;
        let rows = layout["layout"]["area"]["height"].as_f64().unwrap_or(2.0 * HEIGHT);
        let destination = json!({
            "type": "tab", "tab_id": agent["tab_id"], "target_pane_id": agent["pane_id"],
            "split": "down", "ratio": (1.0 - HEIGHT / rows).clamp(0.5, 0.9),
        });
        let wish = json!({ "pane_id": self.pane, "destination": destination, "focus": true });
        self.pane = self.call("pane.move", wish)?["move_result"]["pane"]["pane_id"].take();
        self.call("pane.rename", json!({ "pane_id": self.pane, "label": "demo" })).map(drop)
    }

    /// Shows a card until the time is up or Enter is pressed. Space stops the clock.
    fn pause(&mut self, card: Card, seconds: u64) -> anyhow::Result<()> {
        self.page.keys(Some(Duration::ZERO))?;
        let mut end = Some(Instant::now() + Duration::from_secs(seconds));
        loop {
            let left = end.map(|end| end.saturating_duration_since(Instant::now()));
            let footer = match left {
                Some(Duration::ZERO) => return Ok(()),
                Some(left) => format!("Next in {}s · Enter: now · Space: wait", left.as_secs() + 1),
                None => "Enter: go on".to_owned(),
            };
            self.show(card, &footer)?;
            let tick = left.map(|left| Duration::from_nanos(left.subsec_nanos().into()));
            match self.page.keys(tick)?.last() {
                Some(b'\n') => return Ok(()),
                Some(b' ') => end = None,
                _ => {}
            }
        }
    }

    fn show(&self, card: Card, footer: &str) -> anyhow::Result<()> {
        let (cols, height) = self.page.size();
        let room = height.min(HEIGHT as usize).saturating_sub(1);
        let part = |style, text| paragraph(style, " ", text, cols.min(MAX_TEXT_COLUMNS), room);
        let parts = [
            part(card.tone, card.title),
            part(Style::PLAIN, card.text),
            part(Style::CYAN, card.keys),
        ];
        let mut rows = parts.join(&blank());
        if rows.len() >= room {
            rows = parts.concat();
        }
        rows.resize_with(room, blank);
        rows.push((Style::DIM, format!(" {footer}")));
        self.page.draw(&rows)
    }
}
