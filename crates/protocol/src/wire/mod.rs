//! The private protocol between a client and a server, over any byte stream.
//!
//! Each side first sends [`header`], then frames. The server sends facts and the client draws:
//! the session whenever its structure changes, each pane's facts when they change, and frames
//! of the panes that this client watches. Whatever changes the session is a JSON API request
//! inside [`ToServer::Call`], so keys, clicks and scripts share one path.

mod codec;
mod facts;
mod message;

pub use codec::{
    Decoder, MAX_FRAME_BYTES, MAX_IMAGE_BYTES, Message, VERSION, WireError, encode, header,
};
pub use facts::{Activity, AgentFacts, Checkout, Decision, PaneFacts, Question, WorkspaceFacts};
pub use message::{Alert, AlertKind, Farewell, Hello, Popup, Role, ToClient, ToServer};
