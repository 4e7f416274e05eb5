//! The bytes of every message. Once a version is released its snapshot never changes: a message
//! that must change shape raises `VERSION`, which starts another.

use std::fmt::Debug;

use muster_protocol::api::Corner;
use muster_protocol::wire::*;
use muster_session::{Layout, Ratio, Session, Split, Status, TerminalId, Viewport, WorkspaceId};
use muster_term::{
    FrameReader, ImageKey, Input, KeyCode, KeyEvent, LineNumber, Modifiers, MouseButton,
    MouseEvent, MouseKind, Palette, Size, Terminal,
};
use serde_json::{Value, json};

use crate::decoder_of;

const PANE: TerminalId = TerminalId(7);
const SIZE: Size = Size { cols: 12, rows: 2 };

fn decode<M: Message>(body: &[u8]) -> Result<M, WireError> {
    let length = (body.len() as u32).to_le_bytes();
    decoder_of(&[&header(), &length, body]).decode().map(Option::unwrap)
}

fn frame(message: &impl Message) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode(message, &mut bytes).unwrap();
    bytes
}

/// A line for each message. `unlisted` are the tags of the kinds that have no sample.
fn record<M: Message + Debug>(messages: &[M], unlisted: &[u8]) -> String {
    let mut tags = unlisted.to_vec();
    let lines = messages.iter().map(|message| {
        let bytes = frame(message);
        assert_eq!(frame(&decode::<M>(&bytes[4..]).unwrap()), bytes, "{message:?}");
        tags.push(bytes[4]);
        let name: String =
            format!("{message:?}").chars().take_while(|c| c.is_alphabetic()).collect();
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        format!("{name} {hex}\n")
    });
    let recorded = lines.collect();
    let first_without = (0..).find(|tag| !tags.contains(tag)).unwrap();
    let error = decode::<M>(&[first_without]).unwrap_err().to_string();
    assert!(error.contains("variant"), "the message with tag {first_without} needs a sample");
    recorded
}

#[test]
fn what_a_client_sends_is_as_recorded() {
    let (pane, viewport, modifiers) = (PANE, Viewport::default(), Modifiers::CTRL);
    let input = |input| ToServer::Input { pane, input };
    let kind = MouseKind::Press(MouseButton::Right);
    let messages = [
        ToServer::Hello(Hello { role: Role::Terminal, viewport, open_in: Some("/src".into()) }),
        ToServer::Viewport(viewport),
        ToServer::Focus(Some(pane)),
        ToServer::WindowFocus(true),
        ToServer::Watch(vec![pane]),
        input(Input::Key(KeyEvent::new(KeyCode::Char('é'), modifiers))),
        input(Input::Paste("text".into())),
        input(Input::Mouse(MouseEvent { kind, col: 3, row: 4, modifiers })),
        input(Input::Focus(true)),
        input(Input::Bytes(vec![255])),
        ToServer::Resize { pane, size: SIZE },
        ToServer::Ack(300),
        ToServer::Fetch { pane, from: LineNumber(5), count: 6 },
        ToServer::Scrolled { pane, offset: 8 },
        ToServer::Call { number: 9, request: "{}".into() },
        ToServer::Palette(Palette::default()),
        ToServer::PasteImage { pane, extension: "png".into(), bytes: vec![1, 2] },
        ToServer::Ping,
        ToServer::SentAt(1 << 40),
        ToServer::ShowsImages(true),
        ToServer::FetchImage { pane, key: ImageKey(1), offset: 2, count: 3 },
    ];
    insta::assert_snapshot!(format!("to_server_{VERSION}"), record(&messages, &[]));
}

/// Facts may grow, so only what surrounds them is fixed.
const PANE_FACTS: u8 = 2;
const WORKSPACE_FACTS: u8 = 3;

#[test]
fn what_a_server_sends_is_as_recorded() {
    let mut session = Session::default();
    let (left, right) = (session.new_terminal(), session.new_terminal());
    session.add_workspace("api".into(), "/src".into(), Layout::Pane(left));
    session.split(left, right, Split::Right, Ratio::from(0.25));
    let mut terminal = Terminal::new(SIZE, 10);
    terminal.feed("\x1b[1;31ma\x1b[38;2;1;2;3m日\r\n\x1b]8;;https://a\x07b\x1b[?2004h".as_bytes());
    let (pane, from) = (PANE, LineNumber(0));
    let (title, body) = ("title".into(), "body".into());
    let alert = Alert { kind: AlertKind::Done, pane: Some(pane), title, body };
    let messages = [
        ToClient::Welcome { version: "1.2".into(), hostname: "host".into(), now_unix_ms: 1 << 40 },
        ToClient::Session(Box::new(session)),
        ToClient::Focus(pane),
        ToClient::Frame(pane, FrameReader::default().next_frame(&terminal).unwrap()),
        ToClient::Sync(Some(300)),
        ToClient::Lines { pane, epoch: 1, from, lines: terminal.lines(from..LineNumber(2)) },
        ToClient::Reply { number: 9, response: "{}".into() },
        ToClient::Alert(alert.clone()),
        ToClient::Clipboard("text".into()),
        ToClient::WindowTitle(Some("title".into())),
        ToClient::AgentView(Some(("label".into(), vec![pane]))),
        ToClient::Popup(Some(Popup { terminal: pane, size: SIZE })),
        ToClient::Pong,
        ToClient::Farewell(Farewell::Refused("why".into())),
        ToClient::Clock(1 << 40),
        ToClient::ImageData { key: ImageKey(1), offset: 2, bytes: vec![3] },
        ToClient::AlertAt(alert, Corner::BottomLeft),
        ToClient::Scroll { pane, offset: 8 },
    ];
    let recorded = record(&messages, &[PANE_FACTS, WORKSPACE_FACTS]);
    insta::assert_snapshot!(format!("to_client_{VERSION}"), recorded);
}

fn facts(tag: u8, json: Value) -> ToClient {
    let json = json.to_string();
    let length = u8::try_from(json.len()).unwrap();
    decode(&[&[tag, 7, length], json.as_bytes()].concat()).unwrap()
}

#[test]
fn facts_decode_with_fields_that_are_unknown_or_missing() {
    let sent = json!({"cwd": "/src", "cost": [1], "agent": {"status": "working", "model": "m"}});
    let ToClient::Pane(PANE, pane) = facts(PANE_FACTS, sent) else { panic!("not a pane's facts") };
    let agent = Some(AgentFacts { status: Status::Working, ..AgentFacts::default() });
    assert_eq!(*pane, PaneFacts { cwd: Some("/src".into()), agent, ..PaneFacts::default() });

    let sent = json!({"branch": "main", "pull_request": 12});
    let ToClient::Workspace(WorkspaceId(7), workspace) = facts(WORKSPACE_FACTS, sent) else {
        panic!("not a workspace's facts")
    };
    assert_eq!(workspace, WorkspaceFacts { branch: Some("main".into()), ..Default::default() });
}
