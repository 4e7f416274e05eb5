//! Requests to a server's JSON API: the one way in which the interface changes a session.

use std::collections::BTreeMap;
use std::rc::Rc;

use muster_protocol::api::{ApiError, Method, Reply, Response};
use muster_protocol::wire::ToServer;
use serde_json::{Value, json};

use super::{SERVER_PATIENCE_MS, ServerId, State, Tone};

/// The code of the errors that this client makes up when no answer can come.
const UNAVAILABLE: &str = "server_unavailable";

/// Gets the response, or why none will come.
type OnResponse = Rc<dyn Fn(&mut State, Result<&str, ApiError>)>;

#[derive(Clone)]
pub struct Call {
    pub server: ServerId,
    request: Value,
    moves_focus: bool,
    on_response: OnResponse,
}

/// Those that have no answer yet, by their number.
#[derive(Default)]
pub struct Calls {
    waiting: BTreeMap<u64, Call>,
    made: u64,
}

impl Call {
    /// `on_reply` runs once, with an error if the server is out of reach or the link is lost.
    pub fn with(
        server: ServerId,
        operation: Method,
        on_reply: impl Fn(&mut State, Result<Reply, ApiError>) + 'static,
    ) -> Self {
        let on_response: OnResponse = Rc::new(move |state, response| {
            on_reply(state, response.and_then(|text| Response::parse(text.as_bytes())))
        });
        Self { server, request: json!(operation), moves_focus: false, on_response }
    }

    /// An error is shown, and `on_success` gets any other reply.
    pub fn then(
        server: ServerId,
        operation: Method,
        on_success: impl Fn(&mut State, Reply) + 'static,
    ) -> Self {
        Self::with(server, operation, move |state, reply| match reply {
            Ok(reply) => on_success(state, reply),
            Err(error) => state.show_error(error),
        })
    }

    pub fn new(server: ServerId, operation: Method) -> Self {
        Self::then(server, operation, |_, _| {})
    }

    pub fn announced(server: ServerId, operation: Method, text: impl Into<String>) -> Self {
        let text = text.into();
        Self::then(server, operation, move |state, _| state.toast(Tone::Good, &text, "", None))
    }

    /// The focus may move, so input waits for the reply.
    pub fn focusing(server: ServerId, operation: Method) -> Self {
        Self { moves_focus: true, ..Self::new(server, operation) }
    }
}

impl State {
    pub fn call(&mut self, mut call: Call) {
        if let Some(trouble) = self.server(call.server).trouble() {
            return (call.on_response)(self, Err(ApiError::new(UNAVAILABLE, trouble)));
        }
        self.calls.made += 1;
        let (server, number) = (call.server, self.calls.made);
        call.request["id"] = number.to_string().into();
        let request = call.request.take().to_string();
        if call.moves_focus {
            self.keyboard.waiting_until = Some(self.now + SERVER_PATIENCE_MS);
        }
        self.calls.waiting.insert(number, call);
        self.send(server, ToServer::Call { number, request });
    }

    pub fn take_response(&mut self, server: ServerId, number: u64, response: &str) {
        let mut asked = self.calls.waiting.extract_if(number..=number, |_, it| it.server == server);
        let Some((_, call)) = asked.next() else { return };
        (call.on_response)(self, Ok(response));
        if call.moves_focus {
            self.stop_waiting();
        }
    }

    pub fn abandon_calls(&mut self, server: ServerId) {
        let lost = Vec::from_iter(self.calls.waiting.extract_if(.., |_, it| it.server == server));
        for (_, call) in lost {
            let error = ApiError::new(UNAVAILABLE, "The link was lost before it answered.");
            (call.on_response)(self, Err(error));
        }
    }

    pub fn show_error(&mut self, error: ApiError) {
        let is_away = error.code == UNAVAILABLE;
        self.complain(
            if is_away { "The server is out of reach" } else { "Not done" },
            error.message,
        );
    }
}
