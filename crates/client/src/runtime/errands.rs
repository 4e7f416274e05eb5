//! Work that may block, on threads that wake the event loop with their outcome.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use crate::link::Attempt;
use crate::update::Event;

pub enum Report {
    Event(Event),
    /// The outcome of connecting the link at this position.
    Dialled(usize, Attempt),
    ConfigTouched,
}

#[derive(Clone)]
pub struct Reporter {
    reports: Sender<Report>,
    bell: Arc<UnixStream>,
}

impl Reporter {
    /// Neither step can fail while the loop runs, but for a bell that is ringing already.
    pub fn send(&self, report: Report) {
        _ = self.reports.send(report);
        _ = self.bell.as_ref().write(&[0]);
    }
}

/// Readable once there is a report.
pub struct Errands {
    reporter: Reporter,
    reports: Receiver<Report>,
    bell: UnixStream,
}

impl Errands {
    pub fn new() -> io::Result<Self> {
        let ((sender, reports), (ring, bell)) = (channel(), UnixStream::pair()?);
        ring.set_nonblocking(true)?;
        bell.set_nonblocking(true)?;
        Ok(Self { reporter: Reporter { reports: sender, bell: Arc::new(ring) }, reports, bell })
    }

    pub fn reporter(&self) -> Reporter {
        self.reporter.clone()
    }

    pub fn start(&self, errand: impl FnOnce() -> Option<Report> + Send + 'static) {
        let reporter = self.reporter();
        let thread =
            std::thread::Builder::new().spawn(move || errand().map(|report| reporter.send(report)));
        if let Err(error) = thread {
            self.reporter
                .send(Report::Event(Event::Failed("Cannot start a thread", error.to_string())));
        }
    }

    pub fn take_reports(&mut self) -> Vec<Report> {
        _ = self.bell.read(&mut [0; 256]);
        self.reports.try_iter().collect()
    }
}

impl AsFd for Errands {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}
