//! The default sidebar: repositories, each with a line for every agent, worktree and waiting task.
//!
//! When the lines don't fit, those that matter least fold into their repository's count.

use std::collections::HashMap;

use muster_config::{Action, AgentRows, AgentSort, SpaceRows, Token, WORKFLOW_AGENT};
use muster_protocol::api::{Assignment, LandingState, agent_name};
use muster_session::{TerminalId, Workspace};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Span;

use super::Hit;
use super::canvas::{Canvas, cut_left, cut_top, padded};
use super::text::columns;
use super::tokens::Topic;
use crate::state::{Command, PaneKey, Section, Server, ServerId, Standing, State, Waiting};

/// How much of a name is kept before the word and the age beside it give way.
const SHORTEST_NAME: u16 = 16;
/// A task is shown beside its agent's name from this many spare columns.
const SHORTEST_TASK: u16 = 12;
const MAX_DEPTH: u16 = 3;

/// The order in which lines get room.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    NeedsYou,
    HeadsWhatNeedsYou,
    Current,
    Heading,
    Active,
    Queued,
    Idle,
    Landed,
}

enum Item<'a> {
    /// With the repository's name, or else with the label of that workspace.
    Heading(&'a Workspace, Option<&'a str>),
    Workspace(&'a Workspace),
    Agent(TerminalId, Option<&'a Waiting>),
    Task(&'a Assignment),
    Trouble(String),
}

struct Branch<'a> {
    server: ServerId,
    item: Item<'a>,
    depth: u16,
    claim: Claim,
    is_current: bool,
    /// How many of the lines under a heading have no room.
    folded: usize,
}

type Needs<'a> = HashMap<PaneKey, &'a Waiting>;

/// Rows or an order of the user's own are shown as herdr shows them, in two lists.
pub fn is_wanted(state: &State) -> bool {
    let ui = &state.config().ui;
    !state.sidebar.collapsed
        && (ui.sidebar.spaces == SpaceRows::default() && ui.sidebar.agents == AgentRows::default())
        && ui.agent_panel_sort == AgentSort::Spaces
        && state.server(state.current).agent_view.is_none()
}

pub fn draw(canvas: &mut Canvas, mut area: Rect) {
    let state = canvas.state;
    canvas.view.sections[Section::Workspaces as usize] = area;
    let (title_row, inbox) = (padded(cut_top(&mut area, 1)), state.inbox());
    let mut needs = Needs::new();
    for waiting in inbox.iter().filter(|it| it.entry.is_about_its_pane()) {
        waiting.panes(state).for_each(|key| _ = needs.entry(key).or_insert(waiting));
    }
    let servers = state.each_server().filter(|(_, server)| !server.is_removed);
    let mut all = Vec::from_iter(servers.flat_map(|(id, _)| branches(state, id, &needs)));
    let (room, total) = (usize::from(area.height), all.len());
    if state.sidebar.scrolled_by_hand[Section::Workspaces as usize] {
        let first =
            state.sidebar.scroll[Section::Workspaces as usize].min(total.saturating_sub(room));
        canvas.view.sidebar_scroll[Section::Workspaces as usize] = first;
        all = all.into_iter().skip(first).take(room).collect();
    } else {
        all = fold(all, room);
    }
    title(canvas, title_row, inbox.iter().filter(|it| it.entry.urgent).count(), total - all.len());

    let notes = Vec::from_iter(all.iter().map(|it| notes(canvas, it, area.width)));
    // The current line's notes come first, and then one more for each of the others in turn.
    let claims = |(at, branch): (usize, &Branch)| {
        let (is_other, claim) = (!branch.is_current, branch.claim);
        (0..notes[at].len()).map(move |number| (is_other, number, claim, at))
    };
    let mut claims = Vec::from_iter(all.iter().enumerate().flat_map(claims));
    claims.sort();
    claims.truncate(room - all.len());
    for (at, (branch, mut notes)) in all.iter().zip(notes).enumerate() {
        notes.truncate(claims.iter().filter(|it| it.3 == at).count());
        draw_branch(canvas, cut_top(&mut area, 1 + notes.len() as u16), branch, notes);
    }
}

fn title(canvas: &mut Canvas, mut row: Rect, urgent: usize, hidden: usize) {
    let look = canvas.look;
    let plus = canvas.text_right(&mut row, Span::styled(" +", look.faint));
    canvas.button(plus, Action::NewWorkspace);
    if hidden > 0 {
        let count = canvas.text_right(&mut row, Span::styled(format!(" ↓{hidden}"), look.faint));
        canvas.button(count, Action::Board);
    }
    match urgent {
        0 => _ = canvas.text(row, Span::styled("workspaces", look.faint.bold())),
        _ => super::sidebar::count_of_needs(canvas, row, urgent),
    }
}

/// The key and the name of the repository that a workspace is in.
fn repository<'a>(server: &'a Server, workspace: &'a Workspace) -> Option<(&'a str, &'a str)> {
    let checkout = || server.panes.get(&workspace.panes().next()?)?.checkout.as_ref();
    let origin = workspace.origin.as_ref().map(|it| (&*it.repo_key, &*it.repo_name));
    origin.or_else(|| checkout().map(|it| (&*it.key, &*it.repository)))
}

/// The repository that a pane is in, if that is another than its workspace's.
fn foreign_repository(server: &Server, pane: TerminalId) -> Option<&str> {
    let own = server.panes.get(&pane)?.checkout.as_ref()?;
    let mut workspaces = server.session.workspaces().iter();
    let workspace = workspaces.find(|it| it.panes().any(|it| it == pane))?;
    repository(server, workspace).is_none_or(|it| it.0 != own.key).then_some(&own.repository)
}

fn branches<'a>(state: &'a State, id: ServerId, needs: &Needs<'a>) -> Vec<Branch<'a>> {
    let server = state.server(id);
    let focus = state.focus().filter(|key| key.server == id).map(|key| key.pane);
    let branch = |item, depth, claim, is_current| {
        let claim = if is_current { Claim::Current.min(claim) } else { claim };
        Branch { server: id, item, depth, claim, is_current, folded: 0 }
    };
    let (mut groups, mut places) = (Vec::<Vec<&Workspace>>::new(), HashMap::new());
    for workspace in server.session.workspaces() {
        let place = repository(server, workspace)
            .map_or(groups.len(), |it| *places.entry(it.0).or_insert(groups.len()));
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(workspace);
    }
    let mut all = Vec::new();
    if server.name.is_some() && (!server.is_up() || groups.is_empty()) {
        let trouble = server.trouble().unwrap_or_else(|| "no workspace".to_owned());
        all.push(branch(
            Item::Trouble(trouble),
            0,
            Claim::HeadsWhatNeedsYou,
            state.current == id && groups.is_empty(),
        ));
    }
    for group in groups {
        let mains = Vec::from_iter(
            group.iter().filter(|it| !it.origin.as_ref().is_some_and(|it| it.is_linked_worktree)),
        );
        let home = if let [only] = mains[..] { Some(*only) } else { None };
        let agents_in = |workspace: &Workspace| {
            Vec::from_iter(workspace.panes().filter(|it| server.is_agent(*it)))
        };
        let is_at_shell = |workspace: &Workspace| {
            focus.is_some_and(|it| !server.is_agent(it) && workspace.panes().any(|pane| pane == it))
        };
        let agent = |pane, depth| {
            let need = needs.get(&id.key(pane)).copied();
            let claim = if need.is_some() { Claim::NeedsYou } else { claim_of(server, pane) };
            branch(Item::Agent(pane, need), depth, claim, focus == Some(pane))
        };
        let mut under =
            Vec::from_iter(home.into_iter().flat_map(agents_in).map(|pane| agent(pane, 0)));
        for workspace in group.iter().filter(|it| home.is_none_or(|home| home.id != it.id)) {
            match &agents_in(workspace)[..] {
                [only] if !is_at_shell(workspace) => under.push(agent(*only, 0)),
                agents => {
                    under.push(branch(
                        Item::Workspace(workspace),
                        0,
                        Claim::Idle,
                        is_at_shell(workspace),
                    ));
                    under.extend(agents.iter().map(|pane| agent(*pane, 1)));
                }
            }
        }
        let mut under = hang_under_starters(server, under);
        let tasks = group
            .iter()
            .flat_map(|it| it.panes())
            .filter_map(|it| server.panes.get(&it))
            .flat_map(|it| &it.backlog);
        under.extend(tasks.map(|it| {
            branch(Item::Task(it), 0, if it.stuck { Claim::NeedsYou } else { Claim::Queued }, false)
        }));
        let claim = under
            .iter()
            .map(|it| it.claim)
            .min()
            .map_or(Claim::Idle, |it| it.clamp(Claim::HeadsWhatNeedsYou, Claim::Heading));
        let name = repository(server, group[0]).map(|it| it.1).filter(|_| home.is_none());
        all.push(branch(
            Item::Heading(home.unwrap_or(group[0]), name),
            0,
            claim,
            home.is_some_and(is_at_shell),
        ));
        all.extend(under);
    }
    all
}

fn claim_of(server: &Server, pane: TerminalId) -> Claim {
    let facts = server.panes.get(&pane);
    match (server.standing(pane), facts.and_then(|it| it.landing.as_ref())) {
        (Standing::Working, _) => Claim::Active,
        (_, Some(landing)) if landing.state == LandingState::Landed => Claim::Landed,
        (standing, None)
            if standing <= Standing::Idle && !facts.is_some_and(|it| it.awaits_review()) =>
        {
            Claim::Idle
        }
        _ => Claim::Active,
    }
}

/// Moves each agent below the one that started it, if that is among these.
fn hang_under_starters<'a>(server: &Server, lines: Vec<Branch<'a>>) -> Vec<Branch<'a>> {
    let pane_of =
        |line: &Branch| if let Item::Agent(pane, _) = line.item { Some(pane) } else { None };
    let places: HashMap<_, _> =
        lines.iter().enumerate().filter_map(|(at, it)| Some((pane_of(it)?, at))).collect();
    let starter = |at: &usize| {
        places.get(&server.panes.get(&pane_of(&lines[*at])?)?.agent.as_ref()?.started_by?).copied()
    };
    // The path from the first starter down. Its length is capped, since facts could form a ring.
    let path = |at| {
        Vec::from_iter(std::iter::successors(Some(at), starter).take(8)).into_iter().rev().collect()
    };
    let paths: Vec<Vec<usize>> = (0..lines.len()).map(path).collect();
    let depths =
        Vec::from_iter(paths.iter().map(|path| lines[path[0]].depth + path.len() as u16 - 1));
    let mut placed = Vec::from_iter(paths.into_iter().zip(depths).zip(lines));
    placed.sort_by(|a, b| a.0.0.cmp(&b.0.0));
    placed
        .into_iter()
        .map(|((_, depth), line)| Branch { depth: depth.min(MAX_DEPTH), ..line })
        .collect()
}

fn fold(all: Vec<Branch>, room: usize) -> Vec<Branch> {
    let mut claims = Vec::from_iter(all.iter().map(|it| it.claim).zip(0..));
    claims.sort();
    let Some(&first_left_out) = claims.get(room) else { return all };
    let (mut kept, mut heading) = (Vec::<Branch>::new(), None);
    for (branch, at) in all.into_iter().zip(0..) {
        let (is_heading, is_kept) =
            (matches!(branch.item, Item::Heading(..)), (branch.claim, at) < first_left_out);
        if is_heading {
            heading = is_kept.then_some(kept.len());
        }
        match heading {
            _ if is_kept => kept.push(branch),
            Some(heading) => kept[heading].folded += 1,
            None => {}
        }
    }
    kept
}

/// The lines that a branch would add under its own, the most telling first.
fn notes(canvas: &mut Canvas, branch: &Branch, width: u16) -> Vec<Span<'static>> {
    let (state, look, server) = (canvas.state, canvas.look, canvas.state.server(branch.server));
    let texts = match &branch.item {
        Item::Agent(pane, need) => {
            let key = branch.server.key(*pane);
            let facts = server.panes.get(pane);
            let asks = canvas
                .plain_words(&[Token::Attention], Topic::Agent(key))
                .or(need.map(|it| it.entry.text.clone()));
            let name = facts.map_or("", |it| agent_name(&server.session, *pane, it));
            let task = facts
                .and_then(|it| it.task_or_title())
                .filter(|it| columns(name) + columns(it) + 2 * SHORTEST_TASK > width);
            let plan = canvas
                .plain_words(&[Token::Progress], Topic::Agent(key))
                .map(|it| format!("{it} steps done"));
            let is_run =
                facts.and_then(|it| it.agent.as_ref()).is_some_and(|it| it.kind == WORKFLOW_AGENT);
            let rows = state
                .config()
                .ui
                .sidebar
                .agents
                .rows_for(WORKFLOW_AGENT)
                .0
                .iter()
                .filter(|_| is_run);
            let reported = rows.flatten().filter(|it| matches!(it.token, Token::Metadata(_)));
            let reported = reported
                .map(|it| canvas.plain_words(std::slice::from_ref(&it.token), Topic::Agent(key)));
            let conflicts = facts.and_then(|it| it.work.as_ref()?.conflict_line());
            let first = match need.is_some_and(|it| it.entry.urgent) {
                true => [asks, conflicts],
                false => [conflicts, asks],
            };
            first.into_iter().chain([task.map(String::from), plan]).chain(reported).collect()
        }
        Item::Task(task) => vec![Some(task.detail.clone()), Some(task.task.clone())],
        Item::Trouble(why) => vec![Some(why.clone())],
        Item::Heading(..) | Item::Workspace(_) => Vec::new(),
    };
    texts
        .into_iter()
        .flatten()
        .filter(|it| !it.is_empty())
        .map(|it| Span::styled(it, look.faint))
        .collect()
}

fn draw_branch(canvas: &mut Canvas, area: Rect, branch: &Branch, notes: Vec<Span<'static>>) {
    let (state, look, id) = (canvas.state, canvas.look, branch.server);
    let server = state.server(id);
    let hit = match branch.item {
        Item::Heading(workspace, _) | Item::Workspace(workspace) => {
            Hit::Workspace(id, workspace.id)
        }
        Item::Agent(pane, _) => Hit::Agent(id.key(pane)),
        Item::Task(task) => Hit::Run(if task.stuck { Action::Inbox } else { Action::Board }.into()),
        Item::Trouble(_) => Hit::Run(Command::Visit(id)),
    };
    super::sidebar::mark(canvas, area, hit, branch.is_current);
    let mut rest = padded(area);
    cut_left(&mut rest, 2 * branch.depth.saturating_sub(1));
    let mut row = cut_top(&mut rest, 1);
    if branch.depth > 0 {
        canvas.text_left(&mut row, Span::styled("└ ", look.faint));
        cut_left(&mut rest, 2);
    }
    let styled = |text: &str, style: Style| {
        Span::styled(text.to_owned(), if server.is_up() { style } else { look.faint })
    };
    match &branch.item {
        Item::Heading(workspace, name) => {
            if branch.folded > 0 {
                let count = canvas
                    .text_right(&mut row, styled(&format!(" +{}", branch.folded), look.faint));
                canvas.button(count, Action::Board);
            }
            let machine = server.name.as_ref().map(|it| format!("{it}: ")).unwrap_or_default();
            canvas.text_left(
                &mut row,
                styled(&(machine + name.unwrap_or(&workspace.label)), look.text.bold()),
            );
            let git = canvas
                .plain_words(&[Token::Branch, Token::GitStatus], Topic::Workspace(id, workspace));
            if let Some(git) = git.filter(|_| name.is_none() && row.width > 4) {
                canvas.text(row, styled(&format!(" {git}"), look.branch));
            }
        }
        Item::Workspace(workspace) => {
            _ = canvas
                .text(row, vec![styled("· ", look.faint), styled(&workspace.label, look.soft)])
        }
        Item::Agent(pane, need) => {
            let Some(facts) = server.panes.get(pane) else { return };
            let standing = need.map_or(server.standing(*pane), Waiting::standing);
            let word = need.map_or(facts.word(), |it| &it.entry.word);
            let age = canvas.plain_words(&[Token::Age], Topic::Agent(id.key(*pane)));
            let (icon, elsewhere) = (look.icon(standing), foreign_repository(server, *pane));
            let name = vec![
                styled(&icon.content, icon.style),
                " ".into(),
                styled(agent_name(&server.session, *pane, facts), look.text),
                styled(&elsewhere.map(|it| format!(" in {it}")).unwrap_or_default(), look.branch),
            ];
            line(
                canvas,
                row,
                name,
                styled(word, look.standing(standing)),
                age,
                facts.task_or_title(),
            );
        }
        Item::Task(task) => {
            let standing = if task.stuck { Standing::Failed } else { Standing::Unknown };
            let name = vec![look.icon(standing), " ".into(), styled(&task.name, look.soft)];
            line(
                canvas,
                row,
                name,
                styled(&task.state.to_string(), look.standing(standing)),
                None,
                Some(&task.task),
            );
        }
        Item::Trouble(_) => {
            _ = canvas.text(
                row,
                Span::styled(
                    format!("⊘ {}", server.name.as_deref().unwrap_or_default()),
                    look.urgent,
                ),
            )
        }
    }
    cut_left(&mut rest, 2);
    for note in notes {
        canvas.row(&mut rest, note);
    }
}

/// The name, and then as far as the width allows, the word, the age and the task.
fn line(
    canvas: &mut Canvas,
    mut row: Rect,
    name: Vec<Span<'static>>,
    word: Span<'static>,
    age: Option<String>,
    task: Option<&str>,
) {
    let faint = canvas.look.faint;
    let (whole, word_width) = (
        name.iter().map(|it| columns(&it.content)).fold(0, u16::saturating_add),
        columns(&word.content).saturating_add(1),
    );
    if let Some(age) =
        age.filter(|it| whole.saturating_add(word_width).saturating_add(columns(it)) < row.width)
    {
        canvas.text_right(&mut row, Span::styled(format!(" {age}"), faint));
    }
    if whole.min(SHORTEST_NAME).saturating_add(word_width) <= row.width {
        canvas.text_right(&mut row, vec![" ".into(), word]);
    }
    canvas.text_left(&mut row, name);
    if let Some(task) =
        task.filter(|it| row.width >= SHORTEST_TASK.min(columns(it).saturating_add(1)))
    {
        canvas.text(row, Span::styled(format!(" {task}"), faint));
    }
}
