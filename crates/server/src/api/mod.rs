//! The JSON API: one request per connection, then one response or a stream of events.

#[macro_use]
mod dispatch;

mod arrange;
mod copying;
mod layouts;
mod lookup;
mod moves;
mod not_offered;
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

use muster_protocol::api::*;

pub use self::copying::selected_text;
pub use self::dispatch::{Call, Handler, Served, dispatch};
pub use self::unread::Unread;
use crate::Handle;
use crate::clients::ClientId;
use crate::readiness::Socket;

const REQUEST_TIME_LIMIT: Duration = Duration::from_secs(5);

pub type Outcome<R> = Result<R, ApiError>;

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
    let caller = Caller { client: None, pid: socket.peer_pid() };
    let reply = match parse(line) {
        Ok(Request { id, method }) if method.is::<op::EventsSubscribe>() => {
            match method.decode::<op::EventsSubscribe>() {
                Ok(request) => {
                    let stream = subscriptions::stream(&handle, &socket, &unread, id, request);
                    return unless_hung_up(&socket, stream).await?;
                }
                Err(error) => Response::<()>::new(id, Err(error)).to_line(),
            }
        }
        Ok(request) if request.method.description.effect.may_cancel() => {
            unless_hung_up(&socket, dispatch(&handle, caller, request)).await?
        }
        Ok(request) => dispatch(&handle, caller, request).await,
        Err(refusal) => refusal,
    };
    unread.send(&socket, reply).await
}

/// Takes the line, since only what [`Unread`] counts may wait for a caller.
fn parse(line: Vec<u8>) -> Result<Request, Vec<u8>> {
    if line.len() > MAX_REQUEST_BYTES {
        let message = format!("a request is at most {MAX_REQUEST_BYTES} bytes");
        return Err(Response::refusal(b"", ApiError::invalid_request(message)));
    }
    Request::parse(&line).map_err(|error| Response::refusal(&line, error))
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
