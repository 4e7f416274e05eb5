//! Requests to a server's JSON API: the one way in which the interface changes a session.

use std::collections::BTreeMap;
use std::rc::Rc;

use muster_protocol::api::{ApiError, Method, Operation, Request, Response};
use muster_protocol::wire::ToServer;

use super::{SERVER_PATIENCE_MS, ServerId, State, Tone};

/// The code of the errors that this client makes up when no answer can come.
const UNAVAILABLE: &str = "server_unavailable";

/// Gets the response, or why none will come.
type OnResponse = Rc<dyn Fn(&mut State, Result<&str, ApiError>)>;

#[derive(Clone)]
pub struct Call {
    pub server: ServerId,
    method: Method,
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
    pub fn with<O: Operation>(
        server: ServerId,
        operation: O,
        on_reply: impl Fn(&mut State, Result<O::Reply, ApiError>) + 'static,
    ) -> Self {
        let on_response: OnResponse = Rc::new(move |state, response| {
            on_reply(state, response.and_then(|text| Response::parse(text.as_bytes())))
        });
        Self { server, method: operation.into(), moves_focus: false, on_response }
    }

    /// An error is shown, and `on_success` gets any other reply.
    pub fn then<O: Operation>(
        server: ServerId,
        operation: O,
        on_success: impl Fn(&mut State, O::Reply) + 'static,
    ) -> Self {
        Self::with(server, operation, move |state, reply| match reply {
            Ok(reply) => on_success(state, reply),
            Err(error) => state.show_error(error),
        })
    }

    pub fn new(server: ServerId, operation: impl Operation) -> Self {
        Self::then(server, operation, |_, _| {})
    }

    pub fn announced(server: ServerId, operation: impl Operation, text: impl Into<String>) -> Self {
        let text = text.into();
        Self::then(server, operation, move |state, _| state.toast(Tone::Good, &text, "", None))
    }

    /// The focus may move, so input waits for the reply.
    pub fn focusing(server: ServerId, operation: impl Operation) -> Self {
        Self { moves_focus: true, ..Self::new(server, operation) }
    }
}

impl State {
    pub fn call(&mut self, call: Call) {
        if let Some(trouble) = self.server(call.server).trouble() {
            return (call.on_response)(self, Err(ApiError::new(UNAVAILABLE, trouble)));
        }
        self.calls.made += 1;
        let (server, number) = (call.server, self.calls.made);
        let request = Request { id: number.to_string(), method: call.method.clone() }.to_line();
        let request = String::from_utf8_lossy(&request).into_owned();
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
