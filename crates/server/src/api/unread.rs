//! Replies that wait for their callers to read them, and the limit on all of them together.

use std::cell::RefCell;
use std::io;
use std::rc::{Rc, Weak};

use tokio::sync::Notify;

use crate::readiness::{self, Socket};

/// Past this, the callers that have gone longest without reading lose their connection.
const MAX_UNREAD_BYTES: usize = 64 << 20;

struct Waiting {
    bytes: usize,
    dropped: Notify,
}

/// In the order in which their callers last read. A reply that has left drops out by itself.
#[derive(Default)]
pub struct Unread(RefCell<Vec<Weak<Waiting>>>);

impl Unread {
    pub async fn send(&self, socket: &Socket, mut bytes: Vec<u8>) -> io::Result<()> {
        let mut sent = readiness::write_some(socket.stream(), &bytes)?;
        while sent < bytes.len() {
            bytes.shrink_to_fit();
            let waiting = Rc::new(Waiting { bytes: bytes.len(), dropped: Notify::new() });
            self.admit(&waiting);
            tokio::select! {
                writable = readiness::writable(socket.stream()) => writable?,
                () = waiting.dropped.notified() => {
                    log::warn!("dropped a reply of {} bytes that was not read", bytes.len());
                    return Err(io::ErrorKind::TimedOut.into());
                }
            }
            sent += readiness::write_some(socket.stream(), &bytes[sent..])?;
        }
        Ok(())
    }

    /// The newest always stays, however long it is.
    fn admit(&self, newest: &Rc<Waiting>) {
        let mut all = self.0.borrow_mut();
        let mut total =
            newest.bytes + all.iter().filter_map(Weak::upgrade).map(|it| it.bytes).sum::<usize>();
        all.retain(|waiting| match waiting.upgrade() {
            Some(waiting) if total > MAX_UNREAD_BYTES => {
                total -= waiting.bytes;
                waiting.dropped.notify_one();
                false
            }
            waiting => waiting.is_some(),
        });
        all.push(Rc::downgrade(newest));
    }
}
