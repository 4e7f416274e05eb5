//! The sidebar's frame, and its two lists for those who set their own rows.

use muster_config::{Action, AgentRows, Token};
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::Hit;
use super::canvas::{Canvas, cut_bottom, cut_left, cut_right, cut_top, padded};
use super::text::columns;
use super::tokens::{Topic, Word, starts_with_icon};
use crate::state::{Command, Drag, PaneKey, Section, ServerId, Standing};

/// One workspace, agent or unreachable machine.
struct Entry {
    rows: Vec<Vec<Word>>,
    /// Words in place of tokens, a row each.
    notes: Vec<Span<'static>>,
    /// The tree's lines before the first row, and before the others.
    branches: [&'static str; 2],
    hit: Hit,
    is_current: bool,
    needs_human: bool,
    /// Its machine is out of reach.
    is_stale: bool,
}

impl Entry {
    fn new(canvas: &Canvas, server: ServerId, rows: Vec<Vec<Word>>, hit: Hit) -> Self {
        let is_stale = !canvas.state.server(server).is_up();
        Self {
            rows,
            notes: Vec::new(),
            branches: ["", ""],
            hit,
            is_current: false,
            needs_human: false,
            is_stale,
        }
    }

    fn height(&self) -> u16 {
        (self.rows.len() + self.notes.len()).max(1) as u16
    }
}

fn height_of(entries: &[Entry], gap: u16) -> u16 {
    let rows = entries.iter().map(|entry| entry.height().saturating_add(gap));
    rows.fold(0, u16::saturating_add).saturating_sub(gap)
}

pub fn draw(canvas: &mut Canvas, mut area: Rect) {
    if area.is_empty() {
        return;
    }
    let (state, look) = (canvas.state, canvas.look);
    canvas.fill(area, look.sidebar);
    let edge = cut_right(&mut area, 1);
    let is_dragged = state.pointer.drag == Some(Drag::SidebarEdge);
    canvas.column(edge, "│", if is_dragged { look.accent } else { look.line });
    if !state.sidebar.collapsed {
        canvas.hit(edge, Hit::SidebarEdge);
    }
    footer(canvas, &mut area);
    if super::tree::is_wanted(state) {
        return super::tree::draw(canvas, area);
    }
    let urgent = state.urgent_count();
    if urgent > 0 && !state.sidebar.collapsed {
        count_of_needs(canvas, padded(cut_bottom(&mut area, 1)), urgent);
    }

    let (workspaces, mut agents) = (workspaces(canvas), agents(canvas));
    let settings = &state.config().ui.sidebar;
    let (workspace_gap, agent_gap) = (settings.spaces.row_gap, settings.agents.row_gap);
    // Each list has a heading, and a blank row parts them. Neither may crowd the other out.
    let left_by_agents =
        area.height.saturating_sub(height_of(&agents, agent_gap).max(1).saturating_add(1));
    let wanted = height_of(&workspaces, workspace_gap).saturating_add(2);
    let share = wanted.min(left_by_agents.max(area.height * 2 / 5));
    let mut upper = cut_top(&mut area, share);
    cut_bottom(&mut upper, 1);
    list(canvas, upper, Section::Workspaces, workspaces, workspace_gap);
    let is_crowded = height_of(&agents, agent_gap) >= area.height;
    if is_crowded && !state.sidebar.collapsed && settings.agents == AgentRows::default() {
        agents
            .iter_mut()
            .filter(|entry| !entry.needs_human)
            .for_each(|entry| condense(canvas, entry));
    }
    list(canvas, area, Section::Agents, agents, agent_gap);
}

fn workspaces(canvas: &mut Canvas) -> Vec<Entry> {
    let (state, look) = (canvas.state, canvas.look);
    let current = state.focus().and_then(|key| Some((key.server, state.tab_id(key)?.workspace)));
    let mut entries = Vec::new();
    for (id, server) in state.each_server().filter(|(_, server)| !server.is_removed) {
        let workspaces = server.workspaces();
        if let Some(name) =
            server.name.as_ref().filter(|_| !server.is_up() || workspaces.is_empty())
        {
            let trouble = server.trouble().unwrap_or_else(|| "no workspace".to_owned());
            entries.push(Entry {
                notes: vec![
                    Span::styled(format!("⊘ {name}"), look.urgent),
                    Span::styled(format!("  {trouble}"), look.faint),
                ],
                is_current: state.current == id && workspaces.is_empty(),
                is_stale: false,
                ..Entry::new(canvas, id, Vec::new(), Hit::Run(Command::Visit(id)))
            });
        }
        for (index, workspace) in workspaces.iter().enumerate() {
            let topic = Topic::Workspace(id, workspace);
            let rows = match state.sidebar.collapsed {
                true => vec![canvas.words(&[Token::StateIcon, Token::Workspace], topic)],
                false => canvas.token_rows(&state.config().ui.sidebar.spaces.rows, topic),
            };
            let has_sibling_below =
                workspaces.get(index + 1).is_some_and(|next| server.parent_of(next).is_some());
            entries.push(Entry {
                branches: match server.parent_of(workspace) {
                    Some(_) if state.sidebar.collapsed => ["", ""],
                    Some(_) if has_sibling_below => ["├ ", "│ "],
                    Some(_) => ["└ ", "  "],
                    None => ["", ""],
                },
                is_current: current == Some((id, workspace.id)),
                needs_human: server.rolled_up(workspace.panes()).needs_human(),
                ..Entry::new(canvas, id, rows, Hit::Workspace(id, workspace.id))
            });
        }
    }
    entries
}

fn agents(canvas: &mut Canvas) -> Vec<Entry> {
    let state = canvas.state;
    let entry = |key: PaneKey| {
        let kind =
            state.facts(key).and_then(|facts| facts.agent.as_ref()).map_or("", |agent| &agent.kind);
        let rows = match state.sidebar.collapsed {
            true => vec![canvas.words(&[Token::StateIcon, Token::Workspace], Topic::Agent(key))],
            false => canvas
                .token_rows(state.config().ui.sidebar.agents.rows_for(kind), Topic::Agent(key)),
        };
        Entry {
            is_current: state.focus() == Some(key),
            needs_human: state.server(key.server).standing(key.pane).needs_human(),
            ..Entry::new(canvas, key.server, rows, Hit::Agent(key))
        }
    };
    state.agents().into_iter().map(entry).collect()
}

/// Makes an agent's entry one row: the name that tells it from its neighbours, and how it stands.
fn condense(canvas: &mut Canvas, entry: &mut Entry) {
    let Hit::Agent(key) = entry.hit else { return };
    let server = canvas.state.server(key.server);
    let neighbours =
        server.workspace_of(key.pane).into_iter().flat_map(|workspace| workspace.panes());
    let is_alone = neighbours.filter(|pane| server.is_agent(*pane)).count() == 1;
    let name = match server.given_label(key.pane) {
        Some(_) => Token::Pane,
        None if is_alone => Token::Workspace,
        None => Token::Agent,
    };
    let outcome = if server.standing(key.pane) == Standing::Verified {
        Token::Verdict
    } else {
        Token::StateText
    };
    entry.rows =
        vec![canvas.words(&[Token::StateIcon, name, outcome, Token::Age], Topic::Agent(key))];
}

/// The first entry to show: no blank rows at the end, and the current one in view unless the
/// wheel has moved away from it.
fn first_shown(canvas: &Canvas, section: Section, entries: &[Entry], gap: u16, room: u16) -> usize {
    let first_to_reach = |last: usize| {
        let fitting =
            (0..last).rev().take_while(|first| height_of(&entries[*first..=last], gap) <= room);
        fitting.last().unwrap_or(last)
    };
    let sidebar = &canvas.state.sidebar;
    let first = sidebar.scroll[section as usize]
        .min(entries.len().checked_sub(1).map_or(0, first_to_reach));
    match entries.iter().position(|entry| entry.is_current) {
        Some(current) if !sidebar.scrolled_by_hand[section as usize] => {
            first.clamp(first_to_reach(current), current)
        }
        _ => first,
    }
}

fn list(canvas: &mut Canvas, mut area: Rect, section: Section, entries: Vec<Entry>, gap: u16) {
    canvas.view.sections[section as usize] = area;
    let heading_row = padded(cut_top(&mut area, 1));
    let first = first_shown(canvas, section, &entries, gap, area.height);
    canvas.view.sidebar_scroll[section as usize] = first;
    if entries.is_empty() && section == Section::Agents && !canvas.state.sidebar.collapsed {
        canvas.text(padded(area), Span::styled("none running", canvas.look.faint.italic()));
    }
    let urgent: Vec<_> = entries.iter().map(|entry| entry.needs_human).collect();
    let mut end = first;
    for entry in entries.into_iter().skip(first) {
        end += usize::from(entry.height() <= area.height);
        let place = cut_top(&mut area, entry.height());
        if !place.is_empty() {
            draw_entry(canvas, place, entry);
        }
        cut_top(&mut area, gap);
    }
    heading(canvas, heading_row, section, [('↑', &urgent[..first]), ('↓', &urgent[end..])]);
}

/// `hidden` says of each entry above and below the list whether it needs a human.
fn heading(canvas: &mut Canvas, mut row: Rect, section: Section, hidden: [(char, &[bool]); 2]) {
    let (state, look) = (canvas.state, canvas.look);
    if state.sidebar.collapsed {
        return canvas.rule(row);
    }
    let title = match (section, &state.server(state.current).agent_view) {
        (Section::Workspaces, _) => {
            let plus = canvas.text_right(&mut row, Span::styled(" +", look.faint));
            canvas.button(plus, Action::NewWorkspace);
            "workspaces".to_owned()
        }
        (Section::Agents, Some((label, _))) if !label.is_empty() => format!("agents: {label}"),
        (Section::Agents, _) => "agents".to_owned(),
    };
    for (arrow, entries) in hidden.into_iter().rev().filter(|(_, entries)| !entries.is_empty()) {
        let style = if entries.contains(&true) { look.urgent.bold() } else { look.faint };
        canvas.text_right(&mut row, Span::styled(format!(" {arrow}{}", entries.len()), style));
    }
    canvas.text(row, Span::styled(title, look.faint.bold()));
}

fn draw_entry(canvas: &mut Canvas, area: Rect, entry: Entry) {
    let (state, look) = (canvas.state, canvas.look);
    mark(canvas, area, entry.hit, entry.is_current);
    let mut rest = area;
    cut_left(&mut rest, 1);
    cut_right(&mut rest, u16::from(!state.sidebar.collapsed));
    let indent =
        if entry.rows.first().is_some_and(|words| starts_with_icon(words)) { 2 } else { 0 };
    for (index, mut words) in entry.rows.into_iter().enumerate() {
        let mut row = cut_top(&mut rest, 1);
        canvas.text_left(&mut row, Span::styled(entry.branches[index.min(1)], look.faint));
        cut_left(&mut row, if starts_with_icon(&words) { 0 } else { indent });
        if entry.is_stale {
            words.iter_mut().for_each(|word| word.restyle(look.faint));
        }
        if state.sidebar.collapsed {
            words.iter_mut().for_each(Word::keep_initial);
        }
        canvas.token_row(row, words);
    }
    for note in entry.notes {
        canvas.row(&mut rest, note);
    }
}

fn footer(canvas: &mut Canvas, area: &mut Rect) {
    let (state, look) = (canvas.state, canvas.look);
    let mut row = padded(cut_bottom(area, 1));
    let arrow = if state.sidebar.collapsed { "» " } else { " «" };
    let toggle = canvas.text_right(&mut row, Span::styled(arrow, look.faint));
    canvas.button(toggle, Action::ToggleSidebar);
    if state.sidebar.collapsed {
        return;
    }
    let help = state.key_label(Action::Help).map_or("help".to_owned(), |key| format!("{key} help"));
    canvas.text(row, Span::styled(help, look.faint));
    canvas.button(row, Action::Help);

    if !state.settings.problems.is_empty() {
        let row = padded(cut_bottom(area, 1));
        canvas.text(row, Span::styled("! check config.toml", look.bad));
        canvas.button(row, Command::ShowProblems);
    }
}

pub fn count_of_needs(canvas: &mut Canvas, mut row: Rect, count: usize) {
    let look = canvas.look;
    canvas.button(row, Action::Inbox);
    let verb = if count == 1 { "needs" } else { "need" };
    let words = format!("{} {count} {verb} you", Standing::Blocked.shape());
    canvas.text_left(&mut row, Span::styled(words, look.urgent.bold()));
    if let Some(key) = canvas.state.key_label(Action::Inbox).filter(|key| columns(key) < row.width)
    {
        canvas.text_right(&mut row, Span::styled(key, look.faint));
    }
}

/// Makes an entry clickable, and marks the current one and that on which a workspace would drop.
pub fn mark(canvas: &mut Canvas, area: Rect, hit: Hit, is_current: bool) {
    if is_current {
        canvas.mark_current(area);
    } else if let Some(Drag::Workspace { server, onto, .. }) = canvas.state.pointer.drag
        && matches!(hit, Hit::Workspace(id, workspace) if (id, workspace) == (server, onto))
    {
        canvas.column(area, "▸", canvas.look.accent);
    }
    canvas.hit(area, hit);
}
