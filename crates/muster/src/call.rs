//! Blocking calls of a session's JSON API. They never start a server.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use muster_os::paths::Paths;
use muster_os::{poll, socket};
use muster_protocol::api::*;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// How many servers may end under one call that only looks or waits.
const MAX_REPEATS: u32 = 16;
/// How long after a call's own time limit the server's word on it may still come.
const GRACE: Duration = Duration::from_secs(2);
/// After this much silence the keeper is asked, once, to check on the server.
const KNOCK_AFTER: Duration = Duration::from_secs(2);

pub const SANDBOX_ADVICE: &str = "\n  In an agent's sandbox, use the tools of the MCP server `muster` instead, which a person \
    installs with `muster integration install AGENT`. Without them, tell the user what you need, and go on.";

/// The way to one session's server. Each call is one connection.
#[derive(Clone)]
pub struct Api {
    socket: PathBuf,
    timeout: Option<Duration>,
}

impl Api {
    pub fn at(paths: &Paths) -> Self {
        Self { socket: paths.api_socket.clone(), timeout: None }
    }

    /// Gives up with `timeout` on a server that stays silent for this long.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Fails with `server_not_running` if there is no server.
    pub fn call<O: Operation>(&self, operation: O) -> Result<O::Reply, ApiError> {
        reply_in(&self.exchange(operation.into())?)
    }

    /// Asks again of each server that takes the place of one that died, for a request that does no
    /// harm when it arrives twice.
    pub fn insist<O: Operation + Clone>(&self, operation: O) -> Result<O::Reply, ApiError> {
        let is_lost = |error: &ApiError| error.code == "server_unavailable";
        let mut outcomes = (0..MAX_REPEATS).map(|_| self.call(operation.clone()));
        outcomes.find(|it| !it.as_ref().is_err_and(is_lost)).unwrap_or_else(|| self.call(operation))
    }

    /// The `result` object as the server sent it, with any fields that this build does not know.
    pub fn call_json(&self, method: impl Into<Method>) -> Result<Value, ApiError> {
        reply_in(&self.exchange(method.into())?)
    }

    /// Gives the reply, and the events that follow it.
    pub fn subscribe(
        &self,
        params: EventsSubscribe,
    ) -> Result<(SubscriptionStartedReply, Lines), ApiError> {
        let mut lines =
            self.open(&request_line(op::EventsSubscribe(params).into()), self.timeout)?;
        Ok((reply_in(&lines.reply_line()?)?, lines))
    }

    /// The reply's line. What changes nothing is asked again of a server that took another's place.
    fn exchange(&self, mut method: Method) -> Result<String, ApiError> {
        let may_repeat = method.description.effect.may_repeat();
        // What acts may first wait for a pane's shell or a resuming agent.
        let (mut repeats, grace) = if may_repeat { (MAX_REPEATS, GRACE) } else { (0, 3 * GRACE) };
        let (start, limit_ms) = (Instant::now(), method.timeout_ms().and_then(|it| it.as_u64()));
        let mut left_ms = limit_ms;
        loop {
            let patience = left_ms.map(|left| Duration::from_millis(left).saturating_add(grace));
            let patience = self.timeout.into_iter().chain(patience).min();
            let lines = self.open(&request_line(method.clone()), patience);
            match lines.and_then(|mut lines| lines.reply_line()) {
                Err(error) if error.code == "server_unavailable" && repeats > 0 => repeats -= 1,
                outcome => return outcome,
            }
            left_ms = limit_ms.map(|it| it.saturating_sub(start.elapsed().as_millis() as u64));
            if let Some(limit) = method.timeout_ms() {
                *limit = left_ms.into();
            }
        }
    }

    fn open(&self, request: &[u8], patience: Option<Duration>) -> Result<Lines, ApiError> {
        if request.len() > MAX_REQUEST_BYTES {
            return Err(ApiError::invalid_request("the request is larger than the limit of 1 MiB"));
        }
        let mut stream = socket::connect(&self.socket).map_err(|error| {
            let path = self.socket.display();
            if socket::is_absent(&error) {
                let message = format!("no server is running at {path}; `muster` starts one");
                ApiError::new("server_not_running", message)
            } else if error.kind() == io::ErrorKind::PermissionDenied {
                ApiError::new(
                    "server_unavailable",
                    format!("cannot connect to {path}: {error}{SANDBOX_ADVICE}"),
                )
            } else {
                ApiError::new("server_unavailable", format!("cannot connect to {path}: {error}"))
            }
        })?;
        if patience.is_some() {
            stream.set_write_timeout(patience).map_err(lost)?;
        }
        stream.write_all(request).map_err(lost)?;
        let mut left = patience;
        // The keeper notices only callers that wait to be accepted, and this one may be past that.
        if patience.is_none_or(|patience| patience > KNOCK_AFTER)
            && !poll::readable(&stream, Some(KNOCK_AFTER)).map_err(lost)?
        {
            socket::knock(&self.socket);
            left = patience.map(|patience| patience - KNOCK_AFTER);
        }
        if left.is_some() {
            // macOS refuses this once the server has answered and closed.
            let _ = stream.set_read_timeout(left);
        }
        Ok(Lines(BufReader::new(stream)))
    }
}

/// The id of the command line's requests, such as `cli:pane:get`.
pub fn request_id(operation: &Description) -> String {
    format!("cli:{}", operation.name.replace('.', ":"))
}

fn request_line(method: Method) -> Vec<u8> {
    Request { id: request_id(method.description), method }.to_line()
}

/// The JSON lines of a connection, each with its newline, until the server closes it.
pub struct Lines(BufReader<UnixStream>);

impl Lines {
    fn reply_line(&mut self) -> Result<String, ApiError> {
        self.next().unwrap_or_else(|| Err(lost(io::ErrorKind::UnexpectedEof.into())))
    }
}

fn reply_in<R: DeserializeOwned>(line: &str) -> Result<R, ApiError> {
    Response::parse(line.as_bytes()).map_err(explain_old_server)
}

/// This binary sends only methods that it knows, so a server that lacks one is older.
fn explain_old_server(mut error: ApiError) -> ApiError {
    if error.code == "invalid_request" && error.message.contains("unknown method") {
        error.message += "; the server is older than this command: run `muster server upgrade`";
    }
    error
}

impl Iterator for Lines {
    type Item = Result<String, ApiError>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut line = String::new();
        match self.0.read_line(&mut line) {
            Ok(_) => line.ends_with('\n').then_some(Ok(line)),
            Err(error) => Some(Err(lost(error))),
        }
    }
}

fn lost(error: io::Error) -> ApiError {
    match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => {
            ApiError::new("timeout", "the server did not answer in time")
        }
        _ => ApiError::new("server_unavailable", format!("lost the server's connection: {error}")),
    }
}
