//! Running a queue's one job off the event loop, and calling it off.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use muster_landing::{Room, Runner, Shell};
use muster_os::lock;
use muster_queue::Job;

use super::scene;
use crate::Server;
use crate::handle::off_loop;
use crate::work::{self, Ticket};

#[derive(Clone, Default)]
pub struct Running {
    cancel: Arc<AtomicBool>,
    /// Its place in the machine's queue of runs, while it waits there.
    ticket: Arc<Mutex<Option<Ticket>>>,
}

pub fn abort(server: &Server, repository: &Path) {
    if let Some(running) = server.landings.jobs.get(repository) {
        running.cancel.store(true, Ordering::SeqCst);
        lock(&running.ticket).take();
    }
}

pub fn start(server: &mut Server, repository: &Path, job: Job) {
    let running = Running::default();
    server.landings.jobs.insert(repository.to_owned(), running.clone());
    let agent = match &job {
        Job::Examine(asked) => scene::agent_in(server, &asked.request.worktree),
        _ => None,
    };
    let (runs, repository) = (work::queue_of_runs(server), repository.to_owned());
    let place = repository.clone();
    let runner = Runner {
        repository: repository.clone(),
        state_dir: server.paths.state_dir.clone(),
        shell: Shell { command: server.shell_command(), environment: server.fresh_environment() },
        agent_environment: agent.map(|pane| work::environment_of(server, pane)),
        cancel: Arc::clone(&running.cancel),
        wait_for_room: Box::new(move || {
            let number = lock(&running.ticket).insert(runs.join(place.clone())).number;
            let room = (!running.cancel.load(Ordering::SeqCst)).then(|| runs.wait(number));
            lock(&running.ticket).take();
            let room = room.flatten().ok_or_else(|| io::Error::other("the run was cancelled"))?;
            Ok(Box::new(room?) as Room)
        }),
    };
    server.spawn(|handle| async move {
        let asked = job.clone();
        let outcome = off_loop(move || Ok(muster_landing::perform(&asked, &runner))).await;
        let event = outcome.unwrap_or_else(|error| muster_landing::failure(&job, error.into()));
        handle.with(|server| {
            server.landings.jobs.remove(&repository);
            super::tell(server, &repository, event);
        });
    });
}
