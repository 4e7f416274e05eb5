//! What a picker lists: navigator, palette, help, settings and a few more.

use muster_config::{Action, KeyMode, THEMES, Target, Theme};
use muster_protocol::api::{Destination, PaneMove, op};
use muster_session::{Ruling, Split, Status, Verdict};
use strum::VariantNames;

use crate::state::{Call, Command, PaneKey, Standing, State};

#[derive(Clone)]
pub enum Source {
    /// All panes, or those in one state.
    Navigator(Option<Status>),
    Palette,
    Help,
    Words,
    MoveTo(PaneKey),
    Settings,
    Themes,
    /// A title, and choices that stay as they are.
    Listed(&'static str, Vec<Choice>),
}

#[derive(Clone)]
pub struct Choice {
    pub standing: Option<Standing>,
    pub label: String,
    /// Shown at the right, and searched like the label.
    pub detail: String,
    /// A heading, shown while nothing is typed.
    pub group: &'static str,
    pub command: Option<Command>,
}

impl Choice {
    pub fn new(
        label: impl Into<String>,
        detail: impl Into<String>,
        command: impl Into<Command>,
    ) -> Self {
        let command = Some(command.into());
        Self { standing: None, label: label.into(), detail: detail.into(), group: "", command }
    }

    /// A line that only tells.
    pub fn note(group: &'static str, label: impl Into<String>, detail: &str) -> Self {
        Self { standing: None, label: label.into(), detail: detail.into(), group, command: None }
    }
}

/// The keys that can't be rebound, for the help.
const FIXED_KEYS: &[(&str, &str, &str)] = &[
    ("Inbox", "Answer with an option", "1..9"),
    ("Inbox", "Say yes or no; approve or reject", "y, n"),
    ("Inbox", "Write a reply", "r"),
    ("Inbox", "Type straight into the pane", "t"),
    ("Inbox", "Send failed checks to the agent; run them again", "s, c"),
    ("Mouse", "Select a word or a line", "double, triple click"),
    ("Mouse", "Select a block", "alt+drag"),
    ("Mouse", "Open a link", "ctrl+click"),
    ("Mouse", "Open a menu", "right click"),
];

const WORDS: &[(&str, &str)] = &[
    ("verified", "The checks passed on exactly these files"),
    ("failed", "A check failed on these files"),
    ("stale", "Files have changed since the checks ran"),
    ("checking", "The checks are running"),
    ("unchecked", "No check has run"),
    ("tests changed", "It passes only with the agent's changes to the tests"),
    ("can't run", "A check could not start, or ran other code"),
    ("untrusted", "The checks have changed, and nobody has read that"),
    ("route", "How much planning and proof a prompt calls for"),
    ("noop", "A route: a question, which changes nothing"),
    ("direct", "A route: a small edit"),
    ("guarded", "A route: a change that is checked when the turn ends"),
    ("planned", "A route: work with a goal, a plan and evidence"),
    ("2/5", "Two of the plan's five steps are done"),
    ("evidence", "A command that really ran, with its output"),
    ("to review", "Finished work that nobody has read or landed"),
    ("held", "A branch could not land; the inbox says why"),
    ("limited", "Stopped by its provider's usage limit"),
    ("stalled", "At work, with no output, edit or busy command"),
    ("asleep", "Its process has ended; typing wakes it"),
];

fn words() -> impl Iterator<Item = Choice> {
    WORDS.iter().map(|&(word, meaning)| Choice::note("Words", word, meaning))
}

impl Source {
    pub const FILTERS: [Option<Status>; 5] = [
        None,
        Some(Status::Blocked),
        Some(Status::Working),
        Some(Status::Done),
        Some(Status::Idle),
    ];

    pub fn title(&self) -> &'static str {
        match self {
            Self::Navigator(_) => "Go to",
            Self::Palette => "Commands",
            Self::Help => "Help: keys",
            Self::Words => "What the words mean",
            Self::MoveTo(_) => "Move the pane to",
            Self::Settings => "Settings",
            Self::Themes => "Theme",
            Self::Listed(title, _) => title,
        }
    }

    pub fn choices(&self, state: &State) -> Vec<Choice> {
        match self {
            Self::Navigator(filter) => panes(state, *filter),
            Self::Palette => {
                let mut all = actions(state);
                all.retain(|choice| choice.command.is_some());
                all.into_iter().map(|choice| Choice { group: "", ..choice }).collect()
            }
            Self::Help => {
                let fixed =
                    FIXED_KEYS.iter().map(|&(group, label, keys)| Choice::note(group, label, keys));
                let bound = actions(state).into_iter().filter(|choice| !choice.detail.is_empty());
                bound.chain(fixed).chain(words()).collect()
            }
            Self::Words => words().collect(),
            Self::MoveTo(key) => destinations(state, *key),
            Self::Settings => settings(state),
            Self::Themes => THEMES.iter().map(|theme| theme_choice(state, theme)).collect(),
            Self::Listed(_, choices) => choices.clone(),
        }
    }
}

fn panes(state: &State, filter: Option<Status>) -> Vec<Choice> {
    let mut choices = Vec::new();
    for (id, workspace) in state.workspaces() {
        let server = state.server(id);
        let branch = server.workspace_facts.get(&workspace.id).and_then(|f| f.branch.as_deref());
        for pane in workspace.panes() {
            let status = server.panes.get(&pane).map(|facts| facts.status()).unwrap_or_default();
            let standing = server.standing(pane);
            let passes =
                |wanted| wanted == status || wanted == Status::Blocked && standing.needs_human();
            if filter.is_none_or(passes) {
                let work = server.panes.get(&pane).and_then(|facts| facts.work.as_ref());
                let ruling = work.map(|work| &work.ruling);
                let verdict =
                    ruling.filter(|it| it.verdict != Verdict::Unchecked).map(Ruling::label);
                let facts = server.panes.get(&pane);
                let repository = server.repository_of(pane).filter(|it| *it != workspace.label);
                let task = facts.and_then(|it| it.task_or_title());
                let words =
                    [repository.as_deref(), branch, Some(standing.word(status)), verdict, task]
                        .into_iter()
                        .flatten();
                let detail = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" · ");
                let choice = Choice::new(server.path(pane), detail, Command::Go(id.key(pane)));
                choices.push(Choice { standing: Some(standing), ..choice });
            }
        }
    }
    choices
}

fn actions(state: &State) -> Vec<Choice> {
    let keys = &state.config().keys;
    let spelt = |keys: Vec<String>| {
        keys.iter().map(|key| state.as_pressed(key)).collect::<Vec<_>>().join(", ")
    };
    let built_in = Action::ALL.iter().map(|&action| {
        let runs = !action.is_indexed() && action.group().mode().is_none();
        let choice = Choice::new(action.description(), spelt(keys.keys_for(action)), action);
        Choice { group: action.group().into(), command: choice.command.filter(|_| runs), ..choice }
    });
    let custom = keys.commands.iter().enumerate().map(|(index, command)| {
        let target = Target::Command(index);
        let triggers = keys.triggers(target).filter(|trigger| trigger.mode != KeyMode::Navigate);
        let detail = spelt(triggers.map(|trigger| trigger.to_string()).collect());
        Choice {
            group: "Your commands",
            ..Choice::new(command.title(), detail, Command::Bound(target))
        }
    });
    let log_ins = state.each_server().filter(|(_, server)| server.needs_login());
    let log_ins = log_ins.filter_map(|(id, server)| {
        Some(Choice::new(format!("Log in to {}", server.name.as_ref()?), "", Command::LogIn(id)))
    });
    log_ins.chain(built_in).chain(custom).collect()
}

fn destinations(state: &State, key: PaneKey) -> Vec<Choice> {
    let server = state.server(key.server);
    let Some(pane_id) = state.pane_id(key) else { return Vec::new() };
    let to = |label: String, destination| {
        let params = PaneMove { pane_id: pane_id.clone(), destination, focus: true };
        Choice::new(label, "", Call::focusing(key.server, op::PaneMove(params)))
    };
    let mut choices = Vec::new();
    for workspace in server.workspaces() {
        for tab in workspace.tabs.iter().filter(|tab| Some(tab.id) != state.tab_id(key)) {
            let label = format!("{} › {}", workspace.label, workspace.tab_label(tab));
            let (tab_id, split) = (tab.id.to_string(), Split::Right);
            choices.push(to(
                label,
                Destination::Tab { tab_id, split, target_pane_id: None, ratio: None },
            ));
        }
        let destination =
            Destination::NewTab { workspace_id: Some(workspace.id.to_string()), label: None };
        choices.push(to(format!("{} › a new tab", workspace.label), destination));
    }
    let destination = Destination::NewWorkspace { label: None, tab_label: None };
    choices.push(to("a new workspace".to_owned(), destination));
    choices
}

fn theme_choice(state: &State, theme: &Theme) -> Choice {
    let detail = if theme == state.config().theme.name { "current" } else { "" };
    Choice::new(theme.name, detail, Command::Set("theme.name", theme.name.into()))
}

/// A setting that goes on to its next word each time that it is chosen.
fn cycle<T: VariantNames + Into<&'static str>>(label: &str, key: &'static str, now: T) -> Choice {
    let now = now.into();
    let next =
        T::VARIANTS.iter().skip_while(|word| **word != now).nth(1).unwrap_or(&T::VARIANTS[0]);
    Choice::new(label, now, Command::Set(key, (*next).into()))
}

fn settings(state: &State) -> Vec<Choice> {
    let (theme, ui) = (&state.config().theme, &state.config().ui);
    let switch = |label, key, on: bool| {
        Choice::new(label, if on { "on" } else { "off" }, Command::Set(key, (!on).into()))
    };
    vec![
        Choice::new("Theme", theme.name.name, Command::Pick(Source::Themes)),
        switch("Follow the terminal's light and dark", "theme.auto_switch", theme.auto_switch),
        cycle("Notifications", "ui.toast.delivery", ui.toast.delivery),
        switch("Sound", "ui.sound.enabled", ui.sound.enabled),
        cycle("Order of agents", "ui.agent_panel_sort", ui.agent_panel_sort),
        cycle("Tab bar", "ui.tab_bar_position", ui.tab_bar_position),
        cycle("Pane borders", "ui.pane_borders", ui.pane_borders),
        switch("A border for each pane", "ui.pane_gaps", ui.pane_gaps),
        switch("Scrollbars", "ui.pane_scrollbars", ui.pane_scrollbars),
        switch("Mouse", "ui.mouse_capture", ui.mouse_capture),
        switch("Copy on select", "ui.copy_on_select", ui.copy_on_select),
        switch("Ask for a new tab's name", "ui.prompt_new_tab_name", ui.prompt_new_tab_name),
        switch("Ask before closing", "ui.confirm_close", ui.confirm_close),
    ]
}
