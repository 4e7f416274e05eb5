//! The JSON API: one request per connection, then one response or a stream of events.

mod arrange;
mod copying;
mod dispatch;
mod layouts;
mod lookup;
mod moves;
mod panes;
mod reach;
mod records;
mod session;
mod subscriptions;
mod tabs;
mod text;
pub mod transcript;
mod unread;
mod workspaces;

use std::io;
use std::rc::Rc;
use std::time::Duration;

use muster_protocol::api::{ApiError, MAX_REQUEST_BYTES, Method, Reply, Request, Response};

pub use self::copying::selected_text;
pub use self::dispatch::dispatch;
pub use self::unread::Unread;
use crate::Handle;
use crate::clients::ClientId;
use crate::readiness::Socket;

const REQUEST_TIME_LIMIT: Duration = Duration::from_secs(5);

pub type Outcome = Result<Reply, ApiError>;

/// Who sent a request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Caller {
    /// Set when it came over an attached client's connection.
    pub client: Option<ClientId>,
    pub pid: Option<u32>,
}

pub async fn serve(handle: Handle, unread: Rc<Unread>, socket: Socket) -> io::Result<()> {
    let line = tokio::time::timeout(REQUEST_TIME_LIMIT, read_line(&socket)).await??;
    if line.trim_ascii().is_empty() {
        return Ok(());
    }
    let too_long =
        ApiError::invalid_request(format!("a request is at most {MAX_REQUEST_BYTES} bytes"));
    let request =
        if line.len() > MAX_REQUEST_BYTES { Err(too_long) } else { Request::parse(&line) };
    let caller = Caller { client: None, pid: socket.peer_pid() };
    let response = match request {
        Err(error) => Response::new(String::new(), Err(error)),
        Ok(Request { id, method: Method::EventsSubscribe(request) }) => {
            return unless_hung_up(
                &socket,
                subscriptions::stream(&handle, &socket, &unread, id, request),
            )
            .await?;
        }
        Ok(Request { id, method }) if only_waits(&method) => {
            Response::new(id, unless_hung_up(&socket, dispatch(&handle, caller, method)).await?)
        }
        Ok(Request { id, method }) => Response::new(id, dispatch(&handle, caller, method).await),
    };
    let reply = response.to_line();
    // Only what `unread` counts may wait for a caller.
    drop((line, response));
    unread.send(&socket, reply).await
}

/// Whether a caller that hangs up may cancel it. All else runs to its end.
fn only_waits(method: &Method) -> bool {
    matches!(
        method,
        Method::AgentWait(_)
            | Method::AgentPrompt(_)
            | Method::EventsWait(_)
            | Method::PaneWaitForOutput(_)
    )
}

async fn unless_hung_up<T>(socket: &Socket, work: impl Future<Output = T>) -> io::Result<T> {
    tokio::select! {
        biased;
        done = work => Ok(done),
        hung_up = socket.hung_up() => hung_up.and(Err(io::ErrorKind::BrokenPipe.into())),
    }
}

/// Stops early once the line is over the limit.
async fn read_line(socket: &Socket) -> io::Result<Vec<u8>> {
    let (mut line, mut buffer) = (Vec::new(), [0; 4096]);
    while line.len() <= MAX_REQUEST_BYTES {
        let count = socket.read(&mut buffer).await?;
        let end = buffer[..count].iter().position(|byte| *byte == b'\n');
        line.extend(&buffer[..end.unwrap_or(count)]);
        if count == 0 || end.is_some() {
            break;
        }
    }
    Ok(line)
}
