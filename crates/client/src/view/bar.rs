//! The tab bar and a phone's two rows. Modes and the first-run hint show there too, so that they
//! neither cover nor resize a pane.

use jiff::Timestamp;
use muster_config::{Action, TabBarItem};
use muster_session::{Tab, Workspace};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::canvas::{Canvas, Hint, cut_left, cut_right};
use super::regions::Regions;
use super::text::{columns, cut, line_columns};
use super::{Hit, is_phone, panes};
use crate::Scope;
use crate::screen::copy_mode::CopyMode;
use crate::screen::search::Heading;
use crate::state::{Command, Drag, Mode, PaneKey, Standing, State};

const MAX_TAB_LABEL: u16 = 24;
/// What the tabs keep when the bar has other things to show.
const MIN_TABS_WIDTH: u16 = 8;
/// What a mode keeps when there are many tabs.
const MIN_GUIDANCE_WIDTH: u16 = 24;
const SEARCH_WIDTH: u16 = 40;

pub fn draw(canvas: &mut Canvas, regions: &Regions) {
    let mut bar = regions.tab_bar;
    canvas.fill(bar, canvas.look.panel);
    if is_phone(canvas.state) {
        return phone(canvas, bar, regions.buttons);
    }
    if bar.is_empty() {
        guidance(canvas, &mut Rect { height: 1, ..regions.panes });
        return;
    }
    let mut right = bar;
    cut_left(
        &mut right,
        tabs_width(canvas).min(bar.width.saturating_sub(MIN_GUIDANCE_WIDTH)).max(MIN_TABS_WIDTH),
    );
    let room = right.width;
    let is_guiding = guidance(canvas, &mut right);
    if !is_guiding {
        entries(canvas, &mut right);
    }
    cut_right(&mut bar, room - right.width);
    let Some(focus) = canvas.state.focus() else { return };
    tabs(canvas, &mut bar, focus);
    if !is_guiding {
        lone_title(canvas, bar, focus);
    }
}

fn tab_label(canvas: &Canvas, workspace: &Workspace, tab: &Tab, is_current: bool) -> Line<'static> {
    let (state, look) = (canvas.state, canvas.look);
    let number = 1 + workspace.tabs.iter().take_while(|other| other.id != tab.id).count();
    let standing = state.server(state.current).rolled_up(tab.layout.panes());
    let mut line = Line::from(Span::styled(format!(" {number} "), look.faint));
    line.extend(
        tab.label.iter().map(|label| Span::styled(cut(label, MAX_TAB_LABEL) + " ", look.soft)),
    );
    if standing > Standing::Idle {
        line.extend([look.icon(standing), " ".into()]);
    }
    if tab.zoomed {
        line.push_span(Span::styled("[zoom] ", look.soft));
    }
    let is_drop_target =
        matches!(state.pointer.drag, Some(Drag::Tab { onto, .. }) if onto == tab.id);
    if is_current || is_drop_target {
        let style = look.chip(if is_current { look.accent } else { look.branch });
        line.iter_mut().for_each(|span| span.style = style);
    }
    line
}

fn tabs_width(canvas: &Canvas) -> u16 {
    let workspace = canvas.state.focused_workspace();
    let labels = workspace.iter().flat_map(|workspace| {
        workspace.tabs.iter().map(|tab| tab_label(canvas, workspace, tab, false))
    });
    labels.fold(3, |sum, label| sum.saturating_add(line_columns(&label)))
}

/// As many tabs as fit around the current one.
fn tabs(canvas: &mut Canvas, row: &mut Rect, focus: PaneKey) {
    let (state, look) = (canvas.state, canvas.look);
    let Some(workspace) = state.server(focus.server).workspace_of(focus.pane) else { return };
    let current =
        workspace.tabs.iter().position(|tab| Some(tab.id) == state.tab_id(focus)).unwrap_or(0);
    let labels = workspace.tabs.iter().enumerate();
    let labels: Vec<_> =
        labels.map(|(index, tab)| tab_label(canvas, workspace, tab, index == current)).collect();
    let fits = |first: &usize| {
        let arrows = usize::from(*first > 0) + usize::from(current + 1 < labels.len());
        labels[*first..=current].iter().map(|label| usize::from(line_columns(label))).sum::<usize>()
            + arrows
            <= row.width.into()
    };
    let first = (0..current).find(fits).unwrap_or(current);
    if first > 0 {
        let arrow = canvas.text_left(row, Span::styled("‹", look.faint));
        canvas.hit(arrow, Hit::Tab(workspace.tabs[first - 1].id));
    }
    for (index, (tab, label)) in workspace.tabs.iter().zip(labels).enumerate().skip(first) {
        let is_followed = index + 1 < workspace.tabs.len();
        if index > current && line_columns(&label) + u16::from(is_followed) > row.width {
            let arrow = canvas.text_left(row, Span::styled("›", look.faint));
            return canvas.hit(arrow, Hit::Tab(tab.id));
        }
        let place = canvas.text_left(row, label);
        canvas.hit(place, Hit::Tab(tab.id));
    }
    if row.width >= 3 {
        let plus = canvas.text_left(row, Span::styled(" + ", look.faint));
        canvas.button(plus, Action::NewTab);
    }
}

/// A pane that fills the tab has no border, so the bar says what its border would.
fn lone_title(canvas: &mut Canvas, mut row: Rect, focus: PaneKey) {
    let server = canvas.state.server(focus.server);
    let is_lone = server
        .session
        .tab_of(focus.pane)
        .is_some_and(|tab| tab.zoomed || tab.layout.panes().len() == 1);
    if is_lone && (server.is_agent(focus.pane) || server.given_label(focus.pane).is_some()) {
        canvas.hit(row, Hit::Border(focus));
        let work = panes::work(canvas, focus, row.width);
        canvas.text_right(&mut row, work);
        let name = panes::name(canvas, focus, row.width);
        if line_columns(&name) <= row.width {
            canvas.text_right(&mut row, name);
        }
    }
}

/// The entries of `ui.tab_bar_right`.
fn entries(canvas: &mut Canvas, row: &mut Rect) {
    let state = canvas.state;
    let (ui, server) = (&state.config().ui, state.server(state.current));
    let texts = ui.tab_bar_right.iter().enumerate().filter_map(|(index, item)| match item {
        TabBarItem::Zoom => server.session.tab_of(server.focus?)?.zoomed.then(|| "ZOOM".to_owned()),
        TabBarItem::Hostname => Some(server.hostname.clone()),
        TabBarItem::Text { text } => Some(text.clone()),
        TabBarItem::Command { .. } => Some(state.settings.statuses.get(&index)?.text.clone()),
        TabBarItem::Datetime { format } => {
            let at = |time: u64| {
                let time = Timestamp::from_millisecond(time as i64)
                    .ok()?
                    .to_zoned(state.host.time_zone.clone()?);
                Some(jiff::fmt::strtime::format(format, &time).unwrap_or_else(|_| format.clone()))
            };
            let minute = state.now - state.now % 60_000;
            canvas.changes_at(if at(minute) == at(minute + 1000) {
                minute + 60_000
            } else {
                state.now + 1
            });
            at(state.now)
        }
    });
    let text =
        texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(&ui.tab_bar_right_separator);
    if !text.is_empty() {
        canvas.text_right(row, Span::styled(format!(" {text} "), canvas.look.soft));
    }
}

/// Hints for the actions that follow the prefix, by their last key alone.
fn after_prefix(state: &State, actions: &[(Action, &'static str)]) -> Vec<Hint> {
    let hint = |&(action, label): &(Action, &'static str)| {
        let keys = state.config().keys.keys_for(action);
        let key = keys.iter().find_map(|key| key.strip_prefix("prefix+"))?;
        Some(Hint { command: Some(action.into()), ..Hint::new(key, label) })
    };
    actions.iter().filter_map(hint).collect()
}

fn copy_mode(state: &State) -> Option<&CopyMode> {
    state.screen(state.typing_target()?)?.hold.as_ref()?.copy_mode.as_ref()
}

/// The mode and its keys, or else the first-run hint, at the right of a row. Says if there was any.
fn guidance(canvas: &mut Canvas, row: &mut Rect) -> bool {
    use Action::{
        CommandPalette, CopyQuit, CopySearchAgain, CopySearchUp, CopySelect, CopyYank, Detach,
        Help, Inbox, NewTab, NextAttention, SplitVertical,
    };
    let (state, look) = (canvas.state, canvas.look);
    let fixed = |hints: &[(&str, &'static str)]| {
        hints.iter().map(|&(key, label)| Hint::new(key, label)).collect()
    };
    let in_mode = |hints: &[(Action, &'static str)]| {
        let key = |action| state.config().keys.keys_for(action).into_iter().next();
        hints.iter().filter_map(|&(action, label)| Some(Hint::new(&key(action)?, label))).collect()
    };
    let mode = |name: &str| Span::styled(format!(" {name} "), look.chip(look.branch));
    let (lead, mut hints): (_, Vec<Hint>) = match (state.mode, copy_mode(state)) {
        (Mode::Prefix, _) if state.scope != Scope::Session => {
            (mode("PREFIX"), after_prefix(state, &[(Detach, "detach")]))
        }
        (Mode::Prefix, _) => {
            let actions = [
                (Help, "keys"),
                (Inbox, "inbox"),
                (NextAttention, "next"),
                (Detach, "detach"),
                (NewTab, "tab"),
                (SplitVertical, "split"),
                (CommandPalette, "commands"),
            ];
            (mode("PREFIX"), after_prefix(state, &actions))
        }
        (Mode::Navigate(_), _) => (
            mode("NAVIGATE"),
            fixed(&[("↑↓", "workspace"), ("enter", "stay"), ("esc", "back"), ("hjkl", "pane")]),
        ),
        (Mode::Resize, _) => {
            (mode("RESIZE"), fixed(&[("hjkl", "move"), ("=", "even"), ("esc", "done")]))
        }
        (Mode::Typing, Some(CopyMode { typing: Some((heading, field)), .. })) => {
            let place = cut_right(row, SEARCH_WIDTH);
            canvas.fill(place, look.current);
            canvas.field(
                place,
                if *heading == Heading::Down { " / " } else { " ? " },
                field,
                "search",
            );
            return true;
        }
        (Mode::Typing, Some(CopyMode { search: Some(search), outcome, .. })) => {
            let lead = mode(&format!("COPY {}: {outcome}", cut(&search.query, 12)));
            (
                lead,
                in_mode(&[
                    (CopySearchAgain, "next"),
                    (CopyQuit, "quit"),
                    (CopySelect, "select"),
                    (CopyYank, "copy"),
                ]),
            )
        }
        (Mode::Typing, Some(_)) => (
            mode("COPY"),
            in_mode(&[
                (CopySelect, "select"),
                (CopyYank, "copy"),
                (CopyQuit, "quit"),
                (CopySearchUp, "search"),
            ]),
        ),
        (Mode::Typing, None) if state.shows_hint() => {
            let close = cut_right(row, 3);
            canvas.fill(close, look.panel);
            canvas.text(close, Span::styled(" × ", look.soft));
            canvas.button(close, Command::DismissHint);
            let actions = [
                (Help, "help"),
                (Detach, "detach"),
                (Inbox, "inbox"),
                (SplitVertical, "split"),
                (NewTab, "new tab"),
                (NextAttention, "who waits"),
            ];
            (
                Span::styled(format!(" {} then", state.config().keys.prefix()), look.text),
                after_prefix(state, &actions),
            )
        }
        (Mode::Typing, None) => return false,
    };
    let mut width = columns(&lead.content);
    hints.retain(|hint| {
        let fits = width + hint.columns() <= row.width;
        width += if fits { hint.columns() } else { 0 };
        fits
    });
    let mut place = cut_right(row, width);
    canvas.fill(place, look.panel);
    canvas.text_left(&mut place, lead);
    canvas.hints(place, hints);
    true
}

fn phone(canvas: &mut Canvas, mut header: Rect, mut buttons: Rect) {
    let (state, look) = (canvas.state, canvas.look);
    canvas.button(header, Action::Navigator);
    canvas.text_left(&mut header, Span::styled(" ≡ ", look.chip(look.accent)));
    if let Some(focus) = state.focus() {
        let server = state.server(focus.server);
        let standing = server.standing(focus.pane);
        let verdict = panes::work(canvas, focus, header.width / 4);
        canvas.text_right(&mut header, verdict);
        if let Some(facts) = state.facts(focus).filter(|_| standing != Standing::NoAgent) {
            let word = Span::styled(
                format!(" {} ", standing.word(facts.status())),
                look.standing(standing),
            );
            canvas.text_right(&mut header, vec![" ".into(), look.icon(standing), word]);
        }
        canvas
            .text(header, Span::styled(format!(" {}", server.path(focus.pane)), look.text.bold()));
    }

    canvas.fill(buttons, look.panel);
    if guidance(canvas, &mut buttons) {
        return;
    }
    let inbox = match state.urgent_count() {
        0 => Span::styled(" inbox ", look.soft),
        count => Span::styled(
            format!(" {} inbox {count} ", Standing::Blocked.shape()),
            look.chip(look.urgent),
        ),
    };
    let mut labels =
        vec![(inbox, Action::Inbox), (Span::styled(" go to ", look.soft), Action::Navigator)];
    let panes = state.focus().and_then(|key| {
        Some((key.pane, state.server(key.server).session.tab_of(key.pane)?.layout.panes()))
    });
    if let Some((focus, panes)) = panes.filter(|(_, panes)| panes.len() > 1) {
        let number = 1 + panes.iter().take_while(|pane| **pane != focus).count();
        labels.push((
            Span::styled(format!(" pane {number}/{} ", panes.len()), look.soft),
            Action::CyclePaneNext,
        ));
    }
    labels.push((Span::styled(" commands ", look.soft), Action::CommandPalette));
    let spare =
        buttons.width.saturating_sub(labels.iter().map(|label| columns(&label.0.content)).sum());
    let gap = spare / labels.len() as u16;
    for (label, action) in labels {
        let mut place = cut_left(&mut buttons, columns(&label.content) + gap);
        canvas.button(place, action);
        cut_left(&mut place, gap / 2);
        canvas.text(place, label);
    }
}
