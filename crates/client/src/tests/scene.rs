//! A session with agents in every state, shown on a terminal in memory.

use std::collections::BTreeMap;

use muster_protocol::wire::{
    AgentFacts, Decision, PaneFacts, Question, ToClient, ToServer, WorkspaceFacts,
};
use muster_session::{
    Attention, AttentionReason, Layout, Origin, Ratio, Session, Split, Status, TerminalId, Verdict,
    Work, WorkspaceId,
};
use muster_term::{FrameReader, Size, Terminal};
use serde_json::{Value, json};

use crate::Scope;
use crate::compose::Composer;
use crate::host::decode::Decoder;
use crate::link::LinkEvent;
use crate::state::{Host, Millis, Server, ServerId, Settings, State};
use crate::update::{Effect, Event, settle, update};
use crate::view::viewport;

const START: Millis = 1_800_000_000_000;
pub const ASKING: TerminalId = TerminalId(1);
pub const SHELL: TerminalId = TerminalId(2);
pub const WORKING: TerminalId = TerminalId(3);

pub struct Scene {
    pub state: State,
    pub now: Millis,
    pub outer: Terminal,
    pub composer: Composer,
    /// The API requests so far.
    pub calls: Vec<Value>,
    /// The result for a method, in place of `ok`. With null, no answer comes.
    pub replies: BTreeMap<&'static str, Value>,
    panes: BTreeMap<TerminalId, (Terminal, FrameReader)>,
}

fn session() -> Session {
    let mut session = Session::default();
    let [asking, shell, working, verified, failed, crashed] =
        [(); 6].map(|()| session.new_terminal());
    let api =
        session.add_workspace("api".into(), "/src/api".into(), Layout::Pane(asking)).workspace;
    session.split(asking, shell, Split::Right, Ratio::from(0.6));
    session.add_tab(api, Some("tests".into()), Layout::Pane(working));
    session.add_workspace(
        "ウェブサイトの新しいデザイン".into(),
        "/src/web".into(),
        Layout::Pane(failed),
    );
    let worktree =
        session.add_workspace("fix-login".into(), "/src/login".into(), Layout::Pane(verified));
    session.add_workspace("docs".into(), "/src/docs".into(), Layout::Pane(crashed));
    for (workspace, is_linked_worktree) in [(api, false), (worktree.workspace, true)] {
        let [repo_key, repo_name, repo_root, checkout_path] = [(); 4].map(|()| "api".to_owned());
        let origin = Origin { repo_key, repo_name, repo_root, checkout_path, is_linked_worktree };
        session.workspace_mut(workspace).unwrap().origin = Some(origin);
    }
    session
}

pub fn agent(
    kind: &str,
    status: Status,
    seconds: u64,
    attention: Option<(AttentionReason, &str)>,
) -> PaneFacts {
    let since_unix_ms = START - seconds * 1000;
    PaneFacts {
        agent: Some(AgentFacts {
            kind: kind.into(),
            status,
            since_unix_ms,
            ..AgentFacts::default()
        }),
        attention: attention.map(|(reason, text)| Attention {
            resets_at_unix_ms: None,
            reason,
            text: text.into(),
            since_unix_ms,
        }),
        ..PaneFacts::default()
    }
}

fn with_work(
    facts: PaneFacts,
    route: &str,
    (tasks_done, tasks_total): (u32, u32),
    verdict: Verdict,
) -> PaneFacts {
    PaneFacts {
        work: Some(Work {
            route: route.parse().unwrap(),
            tasks_done,
            tasks_total,
            ruling: verdict.into(),
            ..Work::default()
        }),
        ..facts
    }
}

pub fn asking(id: &str, text: &str) -> PaneFacts {
    let mut facts =
        agent("claude", Status::Blocked, 240, Some((AttentionReason::Permission, text)));
    let options = ["Yes", "Yes, and don't ask again", "No"].map(String::from).into();
    facts.agent.as_mut().unwrap().question =
        Some(Question { id: id.into(), text: text.into(), options });
    with_work(facts, "planned", (2, 5), Verdict::Stale)
}

fn facts() -> [PaneFacts; 6] {
    let finished = Some((AttentionReason::Finished, "All tests pass."));
    let decision = Decision {
        test_hunks: None,
        id: "D-0002".into(),
        text: "Drop the old sessions table?".into(),
        since_unix_ms: START - 90_000,
    };
    [
        asking("first", "Allow `redis-cli FLUSHALL`?"),
        PaneFacts {
            cwd: Some("/src/api".into()),
            decisions: vec![decision],
            ..PaneFacts::default()
        },
        agent("opencode", Status::Working, 12, None),
        with_work(
            agent("codex", Status::Done, 7200, finished),
            "guarded",
            (0, 0),
            Verdict::Verified,
        ),
        with_work(agent("gemini", Status::Done, 180, finished), "direct", (0, 0), Verdict::Failed),
        agent("aider", Status::Unknown, 30, Some((AttentionReason::Crashed, "killed by signal 9"))),
    ]
}

impl Scene {
    pub fn new(cols: u16, rows: u16, config: &str) -> Self {
        let size = Size { cols, rows };
        let settings = Settings { path: "/home/config.toml".into(), ..Settings::default() };
        let mut scene = Self {
            state: State::new(
                START,
                Scope::Session,
                Host::default(),
                settings,
                vec![Server::default()],
            ),
            now: START,
            outer: Terminal::new(size, 0),
            composer: Composer::default(),
            calls: Vec::new(),
            replies: BTreeMap::new(),
            panes: BTreeMap::new(),
        };
        scene.state.settings.hint_seen = !config.contains("onboarding");
        scene.outer.feed(crate::host::sequences::enter().as_bytes());
        scene.event(Event::Resize(size));
        scene.event(Event::ConfigFile(Ok(config.to_owned())));
        scene.event(Event::Link(ServerId(0), LinkEvent::Opened));
        let session = session();
        scene.message(ToClient::Session(Box::new(session.clone())));
        for (pane, facts) in (1..).map(TerminalId).zip(facts()) {
            let (viewport, tab) = (viewport(&scene.state), session.tab_of(pane).unwrap());
            let tile = tab.shown(&viewport, pane).into_iter().find(|tile| tile.0 == pane).unwrap();
            let content = viewport.content(tile.1);
            let terminal =
                Terminal::new(Size { cols: content.width, rows: content.height }.clamped(), 100);
            scene.panes.insert(pane, (terminal, FrameReader::default()));
            scene.message(ToClient::Pane(pane, Box::new(facts)));
        }
        for (number, branch, ahead_behind) in [(1, "main", Some((2, 1))), (3, "fix/login", None)] {
            let facts = WorkspaceFacts {
                branch: Some(branch.into()),
                ahead_behind,
                ..WorkspaceFacts::default()
            };
            scene.message(ToClient::Workspace(WorkspaceId(number), facts));
        }
        scene.message(ToClient::Sync(None));
        scene.print(
            ASKING,
            "Allow `redis-cli FLUSHALL`?\r\n❯ 1. Yes\r\n  2. Yes, and don't ask again\r\n  3. No",
        );
        scene
            .print(SHELL, &(1..=60).map(|number| format!("line {number}\r\n")).collect::<String>());
        scene
    }

    pub fn event(&mut self, event: Event) {
        let mut effects = update(&mut self.state, event, self.now);
        effects.extend(settle(&mut self.state));
        let mut answers = Vec::new();
        for effect in effects {
            match effect {
                Effect::Repaint => self.composer.start_over(),
                Effect::Send(_, ToServer::Call { number, request }) => {
                    let call: Value = serde_json::from_str(&request).unwrap();
                    let ok = json!({"type": "ok"});
                    let result = self.replies.get(call["method"].as_str().unwrap()).unwrap_or(&ok);
                    let response = json!({ "result": result }).to_string();
                    answers.extend(
                        (!result.is_null()).then_some(ToClient::Reply { number, response }),
                    );
                    self.calls.extend(Some(call).filter(|it| it["method"] != "timeline.away"));
                }
                Effect::Send(_, ToServer::Fetch { pane, from, count }) => {
                    let terminal = &self.panes[&pane].0;
                    let lines = terminal.lines(from..from + count.into());
                    answers.push(ToClient::Lines { pane, epoch: terminal.epoch(), from, lines });
                }
                _ => {}
            }
        }
        self.paint();
        answers.into_iter().for_each(|answer| self.message(answer));
    }

    pub fn paint(&mut self) {
        let mut out = String::new();
        self.composer.paint(&mut self.state, &mut out);
        self.outer.feed(out.as_bytes());
    }

    pub fn message(&mut self, message: ToClient) {
        self.event(Event::Link(ServerId(0), LinkEvent::Message(message)));
    }

    /// Has the program in a pane print.
    pub fn print(&mut self, pane: TerminalId, text: &str) {
        self.panes.get_mut(&pane).unwrap().0.feed(text.as_bytes());
        self.send_frames();
    }

    fn send_frames(&mut self) {
        for pane in self.state.servers[0].screens.keys().copied().collect::<Vec<_>>() {
            let frame = self
                .panes
                .get_mut(&pane)
                .and_then(|(terminal, reader)| reader.next_frame(terminal));
            frame.into_iter().for_each(|frame| self.message(ToClient::Frame(pane, frame)));
        }
    }

    pub fn type_bytes(&mut self, bytes: &str) {
        for event in Decoder::default().feed(bytes.as_bytes()) {
            self.event(Event::Host(event));
            self.send_frames();
            self.wait(0);
        }
    }

    pub fn wait(&mut self, time: Millis) {
        self.now += time;
        if self.state.deadline().is_some_and(|due| due <= self.now) {
            self.event(Event::Tick);
        }
    }

    pub fn text(&self) -> String {
        self.outer.screen_text().join("\n")
    }
}
