//! How tasks reach the server: one short, synchronous visit at a time, on one thread.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::time::Duration;

use muster_protocol::api::ApiError;
use muster_session::TerminalId;
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use crate::Server;

#[derive(Clone)]
pub struct Handle(pub Rc<RefCell<Server>>);

impl Handle {
    /// Runs `visit`, then tells clients and subscribers what it changed.
    pub fn with<T>(&self, visit: impl FnOnce(&mut Server) -> T) -> T {
        let mut server = self.0.borrow_mut();
        let result = visit(&mut server);
        server.settle();
        result
    }

    /// Tries `test` now, and again after each event or change of a pane's facts.
    pub async fn until<T>(&self, test: impl FnMut(&mut Server) -> Option<T>) -> T {
        self.retry(None, test).await
    }

    /// Like `until`, and also after each output of the pane.
    pub async fn until_output<T>(
        &self,
        pane: TerminalId,
        test: impl FnMut(&mut Server) -> Option<T>,
    ) -> T {
        self.retry(Some(pane), test).await
    }

    async fn retry<T>(
        &self,
        pane: Option<TerminalId>,
        mut test: impl FnMut(&mut Server) -> Option<T>,
    ) -> T {
        let wake = Rc::new(Notify::new());
        self.with(|server| {
            server.events.watchers.add(&wake);
            if let Some(pane) = pane.and_then(|id| server.panes.get_mut(&id)) {
                pane.watchers.add(&wake);
            }
        });
        loop {
            if let Some(result) = self.with(&mut test) {
                return result;
            }
            wake.notified().await;
        }
    }
}

impl Server {
    /// Starts a task once the present visit is over.
    pub fn spawn<F: Future<Output = ()> + 'static>(
        &self,
        task: impl FnOnce(Handle) -> F + 'static,
    ) -> AbortHandle {
        let this = self.this.clone();
        let started = async move {
            if let Some(server) = this.upgrade() {
                task(Handle(server)).await;
            }
        };
        tokio::task::spawn_local(started).abort_handle()
    }

    pub fn after(&self, delay: Duration, visit: impl FnOnce(&mut Server) + 'static) -> AbortHandle {
        self.spawn(move |handle| async move {
            tokio::time::sleep(delay).await;
            handle.with(visit);
        })
    }
}

/// Gives the API's `timeout` error if `wait` outlasts the limit, when there is one.
pub async fn within<T>(
    limit_ms: Option<u64>,
    wait: impl Future<Output = Result<T, ApiError>>,
) -> Result<T, ApiError> {
    let Some(limit_ms) = limit_ms else { return wait.await };
    let outcome = tokio::time::timeout(Duration::from_millis(limit_ms), wait).await;
    outcome.unwrap_or_else(|_| Err(api_error!("timeout", "timed out after {limit_ms} ms")))
}

/// Does work that blocks on a thread of its own.
pub async fn off_loop<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    // Not tokio's pool, which panics when threads run out and wakes an idle server to shrink.
    let (sender, outcome) = tokio::sync::oneshot::channel();
    let started = std::thread::Builder::new().spawn(move || drop(sender.send(work())));
    started.map_err(|error| api_error!("internal_error", "cannot start a thread: {error}"))?;
    outcome.await.unwrap_or_else(|error| Err(ApiError::new("internal_error", error)))
}

/// Tasks to wake when something changes. One that has ended drops out by itself.
#[derive(Default)]
pub struct Watchers(Vec<Weak<Notify>>);

impl Watchers {
    pub fn add(&mut self, wake: &Rc<Notify>) {
        self.0.retain(|watcher| watcher.strong_count() > 0);
        self.0.push(Rc::downgrade(wake));
    }

    pub fn count(&self) -> usize {
        self.0.iter().filter(|watcher| watcher.strong_count() > 0).count()
    }

    pub fn wake(&mut self) {
        self.0.retain(|watcher| watcher.upgrade().inspect(|wake| wake.notify_one()).is_some());
    }
}
