//! The messages in each direction.

use muster_session::{Session, TerminalId, Viewport, WorkspaceId};
use muster_term::{Frame, ImageKey, Input, Line, LineNumber, Palette, Size};
use serde::{Deserialize, Serialize};

use super::codec::as_json;
use super::codec::{MAX_FRAME_BYTES, MAX_IMAGE_BYTES, Message};
use super::{PaneFacts, WorkspaceFacts};
use crate::api::Corner;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// The full interface, with a person at its keyboard.
    Interface,
    /// One pane, or a stream for a program. It never moves the focus and approves nothing.
    Terminal,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    pub role: Role,
    pub viewport: Viewport,
    /// If the session is empty, a first workspace opens here.
    pub open_in: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ToServer {
    /// Always first.
    Hello(Hello),
    /// The client's room changed. Its tab follows unless another client typed there last.
    Viewport(Viewport),
    /// The pane that this client's person is in; `None` while they look at another server.
    Focus(Option<TerminalId>),
    /// The outer terminal gained or lost the focus.
    WindowFocus(bool),
    /// The panes whose frames it wants, in place of the last set. Watching resizes nothing.
    Watch(Vec<TerminalId>),
    /// Typing in the focused pane takes over its tab's size. Send a long paste as one message.
    Input {
        pane: TerminalId,
        input: Input,
    },
    /// Sizes one pane outright until this client leaves, for `Role::Terminal`.
    Resize {
        pane: TerminalId,
        size: Size,
    },
    /// Answers every `Sync` up to this one.
    Ack(u64),
    /// Asks for scrollback, answered by `Lines`.
    Fetch {
        pane: TerminalId,
        from: LineNumber,
        count: u32,
    },
    /// How many rows above the live screen this client shows, for the API's `scroll`.
    Scrolled {
        pane: TerminalId,
        offset: u64,
    },
    /// A JSON API request, answered by a `Reply` with the same number.
    Call {
        number: u64,
        request: String,
    },
    Palette(Palette),
    /// Stored in a private file, whose path is pasted.
    PasteImage {
        pane: TerminalId,
        extension: String,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// Answered by `Pong`.
    Ping,
    /// When the input and calls that follow were sent, by the server's clock. If they sat in a
    /// stalled link since, they are dropped. A local client need not say.
    SentAt(u64),
    /// Whether the outer terminal shows kitty's images.
    ShowsImages(bool),
    /// Asks for some of an image's data, answered by `ImageData`.
    FetchImage {
        pane: TerminalId,
        key: ImageKey,
        offset: u32,
        count: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AlertKind {
    /// Something waits for a human.
    Request,
    Done,
    Failure,
    Bell,
    Notice,
}

/// Its text holds no control character.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub kind: AlertKind,
    pub pane: Option<TerminalId>,
    pub title: String,
    pub body: String,
}

impl AlertKind {
    pub fn about(
        self,
        pane: Option<TerminalId>,
        title: impl ToString,
        body: impl ToString,
    ) -> Alert {
        Alert { kind: self, pane, title: title.to_string(), body: body.to_string() }
    }
}

/// A floating terminal that takes all input. It is watched and typed in like a pane.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Popup {
    pub terminal: TerminalId,
    /// Without the border.
    pub size: Size,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Farewell {
    /// The server is ending for good. A stream that ends with no farewell is worth retrying.
    Stopped,
    Refused(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ToClient {
    /// The clock is for ages, since the two machines' clocks may differ.
    Welcome {
        version: String,
        hostname: String,
        now_unix_ms: u64,
    },
    /// Its focus fields are those of whoever focused last. Facts of what it lacks can be dropped.
    Session(Box<Session>),
    Pane(TerminalId, #[serde(with = "as_json")] Box<PaneFacts>),
    Workspace(WorkspaceId, #[serde(with = "as_json")] WorkspaceFacts),
    /// Go to this pane: sent on attaching, and when a request focuses one.
    Focus(TerminalId),
    /// The first after `Watch` names a pane is whole; later ones hold what changed.
    Frame(TerminalId, Frame),
    /// Ends a batch, so it is the moment to draw. One with a number wants an `Ack`, and frames
    /// pause while too many go without.
    Sync(Option<u64>),
    /// There may be fewer than were asked for.
    Lines {
        pane: TerminalId,
        epoch: u64,
        from: LineNumber,
        lines: Vec<Line>,
    },
    /// The JSON response. It follows the facts that the request changed.
    Reply {
        number: u64,
        response: String,
    },
    Alert(Alert),
    Clipboard(String),
    WindowTitle(Option<String>),
    /// The sidebar's agents in order, and the view's label, while `agent.view.set` applies.
    AgentView(Option<(String, Vec<TerminalId>)>),
    Popup(Option<Popup>),
    /// Also a sign of life while a long message is arriving.
    Pong,
    Farewell(Farewell),
    /// The server's time, for a client whose `SentAt` was far from it.
    Clock(u64),
    /// There may be less than was asked for, and nothing if the pane no longer has the image.
    ImageData {
        key: ImageKey,
        offset: u32,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// An alert whose toast goes in this corner.
    AlertAt(Alert, Corner),
    /// Show this pane so many rows above its live screen, as `pane.scroll` asks.
    Scroll {
        pane: TerminalId,
        offset: u64,
    },
}

impl Message for ToServer {
    fn limit(&self) -> usize {
        match self {
            Self::PasteImage { .. } | Self::Input { input: Input::Paste(_), .. } => MAX_IMAGE_BYTES,
            _ => MAX_FRAME_BYTES,
        }
    }
}

impl Message for ToClient {
    fn limit(&self) -> usize {
        match self {
            Self::Frame(..) | Self::Reply { .. } => MAX_IMAGE_BYTES,
            _ => MAX_FRAME_BYTES,
        }
    }
}
