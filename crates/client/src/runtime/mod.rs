//! The event loop: it waits for the terminal, the links and the next deadline, and carries out
//! what `update` asks for. It has one thread; what may block runs on another and reports back.

mod config_file;
mod errands;
mod machines;
mod programs;

use std::time::{Duration, Instant};

use anyhow::anyhow;
use muster_os::paths::Paths;
use muster_os::poll::{self, PollFd, PollFlags};
use muster_os::signals::{Signal, Signals, with_default_action};
use rustix::process::{getpid, kill_process};

use self::config_file::ConfigWatch;
use self::errands::{Errands, Report};
use self::machines::Followed;
use crate::compose::Composer;
use crate::host::colors::Depth;
use crate::host::decode::{Decoder, HostEvent, Reply};
use crate::host::sequences::{self, Reporting};
use crate::host::tty::{self, Tty};
use crate::link::{Link, LinkEvent};
use crate::state::{Host, Server, ServerId, Settings, State};
use crate::update::{Effect, Event, farewell, settle, update};
use crate::{Exit, Options};

const READ_BYTES: usize = 64 << 10;
/// How long what was typed last may take to leave, once the interface has ended.
const LAST_WORDS: Duration = Duration::from_millis(500);
/// In the state folder. It exists once the first-run hint has been dismissed.
const HINT_FILE: &str = "hint-seen";
/// How long the terminal may take to answer our queries.
const ANSWER_LIMIT: Duration = Duration::from_secs(1);
const SIGNALS: [Signal; 7] = [
    Signal::WINCH,
    Signal::TSTP,
    Signal::CONT,
    Signal::TERM,
    Signal::HUP,
    Signal::INT,
    Signal::QUIT,
];

struct Runtime {
    state: State,
    paths: Paths,
    tty: Tty,
    signals: Signals,
    errands: Errands,
    config_watch: ConfigWatch,
    links: Vec<Link>,
    fleet: Option<Followed>,
    decoder: Decoder,
    /// When an unfinished sequence from the terminal is given up on.
    decoder_due: Option<Instant>,
    /// Until when the terminal's answers to our queries are expected.
    answers_due: Option<Instant>,
    composer: Composer,
    reporting: Reporting,
    title: Option<String>,
    /// What goes to the terminal with the next frame.
    out: String,
    ending: Option<anyhow::Result<Exit>>,
}

/// Shows the interface until it ends. The terminal is restored however that happens.
pub fn run(Options { machines, fleet, paths, scope }: Options) -> anyhow::Result<Exit> {
    let servers = machines
        .iter()
        .map(|machine| Server::new(machine.name.clone(), machine.open_in.clone()))
        .collect();
    let settings = Settings {
        path: paths.config_file.clone(),
        hint_seen: paths.state_dir.join(HINT_FILE).exists(),
        ..Settings::default()
    };
    let (signals, errands) = (Signals::new(&SIGNALS)?, Errands::new()?);
    let files = [paths.config_file.clone()].into_iter().chain(fleet.iter().map(|f| f.file.clone()));
    let mut runtime = Runtime {
        state: State::new(muster_os::now_unix_ms(), scope, host(), settings, servers),
        tty: Tty::open()?,
        config_watch: ConfigWatch::new(files.collect(), errands.reporter()),
        paths,
        signals,
        errands,
        links: Vec::new(),
        fleet: fleet.map(Followed::from),
        decoder: Decoder::default(),
        decoder_due: None,
        answers_due: None,
        composer: Composer::default(),
        reporting: Reporting::INITIAL,
        title: None,
        out: String::new(),
        ending: None,
    };
    runtime.take_terminal()?;
    runtime.read_config();
    for machine in machines {
        let mut events = Vec::new();
        runtime.links.push(Link::new(machine, Instant::now(), &mut events));
        runtime.link_events(runtime.links.len() - 1, events);
    }
    runtime.follow_fleet();
    runtime.run()
}

fn host() -> Host {
    let var = |name| std::env::var(name).unwrap_or_default();
    let (term, program) = (var("TERM"), var("TERM_PROGRAM"));
    Host {
        size: tty::size(),
        depth: Depth::from_names(&term, &var("COLORTERM")),
        monochrome: !var("NO_COLOR").is_empty(),
        name: if program.is_empty() { term } else { program },
        over_ssh: !var("SSH_CONNECTION").is_empty(),
        is_silenced: muster_os::env::var("DISABLE_SOUND").is_some(),
        ..Host::default()
    }
}

impl Runtime {
    fn run(mut self) -> anyhow::Result<Exit> {
        let mut buffer = vec![0; READ_BYTES];
        loop {
            let effects = settle(&mut self.state);
            self.carry_out(effects);
            if let Some(ending) = self.ending.take() {
                self.leave();
                return ending;
            }
            self.paint();
            self.flush_links();
            if self.ending.is_none() {
                self.take_events(&mut buffer)?;
            }
        }
    }

    fn take_terminal(&mut self) -> std::io::Result<()> {
        self.tty.enter()?;
        (self.reporting, self.title) = (Reporting::INITIAL, None);
        let term = std::env::var("TERM").unwrap_or_default();
        if !["tmux", "screen", "linux"].iter().any(|name| term.starts_with(name))
            && self.state.host.name != "tmux"
        {
            self.out.push_str(sequences::IMAGES_QUERY);
        }
        self.out.extend([sequences::IDENTITY_QUERIES, &sequences::color_queries()]);
        self.answers_due = Some(Instant::now() + ANSWER_LIMIT);
        self.handle(Event::Resize(tty::size()));
        Ok(())
    }

    fn leave(&mut self) {
        let effects = farewell(&mut self.state);
        self.carry_out(effects);
        self.swallow_answers();
        self.tty.leave();
        let limit = Instant::now() + LAST_WORDS;
        self.flush_links();
        while self.links.iter().any(Link::has_unsent)
            && let Some(left) = limit.checked_duration_since(Instant::now())
        {
            let mut writable: Vec<_> = self.links.iter().filter_map(Link::writable).collect();
            _ = poll::wait(&mut writable, Some(left));
            self.flush_links();
        }
    }

    /// After a quick exit, the shell would get them as if they were typed.
    fn swallow_answers(&mut self) {
        while let Some(left) =
            self.answers_due.and_then(|due| due.checked_duration_since(Instant::now()))
            && poll::readable(rustix::stdio::stdin(), Some(left)).unwrap_or(false)
            && let Some(bytes) = tty::read(&mut [0; 1024])
        {
            self.decode(bytes);
        }
    }

    fn decode(&mut self, bytes: &[u8]) -> Vec<HostEvent> {
        let events = self.decoder.feed(bytes);
        self.answers_due.take_if(|_| events.contains(&HostEvent::Reply(Reply::DeviceAttributes)));
        events
    }

    fn paint(&mut self) {
        self.reporting.change_to(self.state.reporting(), &mut self.out);
        if self.title != self.state.view.title {
            self.title = self.state.view.title.clone();
            self.out.extend(self.title.as_deref().map(sequences::title));
        }
        self.composer.paint(&mut self.state, &mut self.out);
        if tty::write(&self.out).is_err() {
            self.hang_up();
        }
        self.out.clear();
        self.out.shrink_to(READ_BYTES);
    }

    fn hang_up(&mut self) {
        self.ending.get_or_insert(Ok(Exit::Signal(Signal::HUP.as_raw())));
    }

    fn flush_links(&mut self) {
        let now = Instant::now();
        self.links.iter_mut().for_each(|link| link.flush(now));
    }

    fn time_to_next_deadline(&self) -> Option<Duration> {
        let now = Instant::now();
        let instants =
            self.links.iter().map(Link::deadline).chain([self.decoder_due, self.config_watch.due]);
        let state = self
            .state
            .deadline()
            .map(|due| Duration::from_millis(due.saturating_sub(muster_os::now_unix_ms())));
        instants.flatten().map(|due| due.saturating_duration_since(now)).chain(state).min()
    }

    /// Sleeps until something happens, and handles all that has.
    fn take_events(&mut self, buffer: &mut [u8]) -> std::io::Result<()> {
        let stdin = rustix::stdio::stdin();
        let mut fds = vec![
            PollFd::new(&stdin, PollFlags::IN),
            PollFd::new(&self.signals, PollFlags::IN),
            PollFd::new(&self.errands, PollFlags::IN),
        ];
        let mut places = Vec::new();
        for link in &self.links {
            places.push(link.readable().map(|readable| {
                fds.push(readable);
                fds.len() - 1
            }));
            fds.extend(link.writable());
        }
        poll::wait(&mut fds, self.time_to_next_deadline())?;
        let ready: Vec<_> = fds.iter().map(|fd| !fd.revents().is_empty()).collect();

        let is_closing =
            places.iter().flatten().any(|place| fds[*place].revents().contains(PollFlags::HUP));

        // Keys come first: they answer what was on screen, not what has arrived since. But they
        // wait until a closed link is known to be closed, or they would be written to nobody.
        if ready[0] && !is_closing {
            self.read_terminal(buffer);
        } else if !ready[0] && self.decoder_due.take_if(|due| *due <= Instant::now()).is_some() {
            self.decoder.expire().into_iter().for_each(|event| self.handle(Event::Host(event)));
        }
        self.flush_links();
        if ready[1] {
            self.signals.take().into_iter().for_each(|signal| self.signal(signal));
        }
        if ready[2] {
            self.errands.take_reports().into_iter().for_each(|report| self.report(report));
        }
        let now = Instant::now();
        for (index, place) in places.into_iter().enumerate() {
            let mut events = Vec::new();
            if place.is_some_and(|place| ready[place]) {
                self.links[index].receive(buffer, now, &mut events);
            }
            if let Some(dial) = self.links[index].tick(now, &mut events) {
                self.errands.start(move || Some(Report::Dialled(index, dial.run())));
            }
            self.link_events(index, events);
        }
        if self.config_watch.due.take_if(|due| *due <= now).is_some() {
            self.read_config();
            self.follow_fleet();
        }
        if self.state.deadline().is_some_and(|due| due <= muster_os::now_unix_ms()) {
            self.handle(Event::Tick);
        }
        Ok(())
    }

    fn read_terminal(&mut self, buffer: &mut [u8]) {
        let Some(bytes) = tty::read(buffer) else { return self.hang_up() };
        self.decode(bytes).into_iter().for_each(|event| self.handle(Event::Host(event)));
        self.decoder_due = self.decoder.patience().map(|patience| Instant::now() + patience);
    }

    fn signal(&mut self, signal: Signal) {
        let outcome = match signal {
            Signal::WINCH => return self.handle(Event::Resize(tty::size())),
            Signal::TSTP => self.lend_terminal(|| _ = kill_process(getpid(), signal)),
            // After a SIGSTOP, the shell has had the terminal and may have changed its modes.
            Signal::CONT => self.lend_terminal(|| ()),
            _ => {
                self.ending.get_or_insert(Ok(Exit::Signal(signal.as_raw())));
                return;
            }
        };
        outcome.unwrap_or_else(|_| self.hang_up());
    }

    fn report(&mut self, report: Report) {
        match report {
            Report::Event(event) => self.handle(event),
            Report::ConfigTouched => self.config_watch.touched(Instant::now()),
            Report::Dialled(index, attempt) => {
                let mut events = Vec::new();
                self.links[index].finish(attempt, Instant::now(), &mut events);
                self.link_events(index, events);
            }
        }
    }

    fn link_events(&mut self, index: usize, events: Vec<LinkEvent>) {
        events.into_iter().for_each(|event| self.handle(Event::Link(ServerId(index), event)));
    }

    fn read_config(&mut self) {
        self.config_watch.renew();
        self.handle(Event::ConfigFile(muster_os::file::read_text(&self.paths.config_file)));
        // Finding the zone reads files, which only a clock in the tab bar is worth.
        if !self.state.config().ui.tab_bar_right.is_empty() {
            self.state.host.time_zone = Some(jiff::tz::TimeZone::system());
        }
    }

    fn handle(&mut self, event: Event) {
        let effects = update(&mut self.state, event, muster_os::now_unix_ms());
        self.carry_out(effects);
    }

    fn carry_out(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            if let Err((what, why)) = self.effect(effect) {
                self.handle(Event::Failed(what, why));
            }
        }
    }

    fn effect(&mut self, effect: Effect) -> Result<(), (&'static str, String)> {
        match effect {
            Effect::Send(id, message) => {
                let sent = self.links.get_mut(id.0).map(|link| link.send(&message, Instant::now()));
                sent.transpose().map_err(|why| ("Not sent", why))?;
            }
            Effect::CloseLink(id) => self.links[id.0].close(),
            Effect::LogIn(id) => {
                self.log_in(id).map_err(|why| ("Not logged in", why.to_string()))?
            }
            Effect::Write(sequence) => self.out.push_str(&sequence),
            Effect::Repaint => self.composer.start_over(),
            Effect::Program(program) => {
                let paths = self.paths.clone();
                self.errands.start(move || programs::run(program, &paths).map(Report::Event));
            }
            Effect::Edit(text) => {
                self.edit(&text).map_err(|why| ("The editor failed", format!("{why:#}")))?
            }
            Effect::ReadConfig => self.read_config(),
            Effect::SaveSetting(key, value) => {
                config_file::save(&self.paths.config_file, key, value)
                    .map_err(|why| ("Not saved", format!("{why:#}")))?;
                self.read_config();
            }
            // At worst the hint shows once more.
            Effect::RememberHint => {
                _ = muster_os::file::write_atomically(self.paths.state_dir.join(HINT_FILE), "")
            }
            Effect::Exit(exit) => _ = self.ending.get_or_insert(Ok(exit)),
            Effect::Abort(reason) => _ = self.ending.get_or_insert(Err(anyhow!(reason))),
        }
        Ok(())
    }

    fn edit(&mut self, text: &str) -> anyhow::Result<()> {
        self.lend_terminal(|| programs::edit(text))?
    }

    fn lend_terminal<T>(&mut self, program: impl FnOnce() -> T) -> std::io::Result<T> {
        self.flush_links();
        self.tty.leave();
        // Ctrl+Z must stop this process together with the program.
        let outcome = with_default_action(Signal::TSTP, program);
        // The others, such as those of Ctrl+C and Ctrl+Z, were meant for the program.
        let signals = self.signals.take().into_iter();
        let ends = signals.filter(|signal| [Signal::TERM, Signal::HUP].contains(signal));
        ends.for_each(|signal| self.signal(signal));
        self.take_terminal()?;
        Ok(outcome)
    }
}
