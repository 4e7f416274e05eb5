//! `machines.toml`, and `muster machine`, which edits it.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use muster_config::Config;
use muster_os::file::{self, Lock};
use muster_os::paths::{self, Paths};
use muster_protocol::api::ApiError;
use serde::Deserialize;
use serde_json::{Value, json};
use toml_edit::DocumentMut;

use super::host::Host;
use super::ssh::Ssh;
use crate::output::table;
use crate::{Context, Outcome, output::exit};

const FORMAT_VERSION: i64 = 1;
/// Each costs the interface an ssh process and three descriptors, of which macOS allows 256.
const MAX_MACHINES: usize = 64;
const MAX_NAME_CHARS: usize = 64;

commands! {
    enum Command(cx) {
        /// Save a host, whose agents then show beside the local ones; --session picks its session
        #[command(after_help = "Example:\n  muster machine add gpu ssh://me@10.0.0.7:2222")]
        Add {
            /// What to call it; alone, this is the host too
            name: String,
            /// An ssh config name, user@host or ssh://user@host:port
            host: Option<Host>,
            /// What to call it, if the one word is the host
            #[arg(long, conflicts_with = "host")]
            label: Option<String>,
            /// The same as --session
            #[arg(long, value_name = "NAME")]
            remote_session: Option<String>,
        } => {
            let host = host.map_or_else(|| name.parse(), Ok).map_err(|it| ApiError::new("invalid_host", it))?;
            let name = if host.as_str() == name { label.unwrap_or(host.name().into()) } else { name };
            let target = Target::new(host, remote_session.or(cx.session.clone()))?;
            let text = format!("added {name}; `muster --machine {name} status` tries it");
            change(cx, &name, text, |machines| machines.add(&name, &target).map(|()| target))
        },
        /// List the saved hosts
        List => list(cx),
        /// Say whether each host can be reached without a question
        Status {
            /// Only this machine
            name: Option<String>,
        } => status(name, cx),
        /// Log in to a host, answering ssh's questions here
        Reconnect { name: String } => {
            let words = &["status", "server", "--json"].map(Into::into)[..2 + usize::from(cx.json)];
            super::command::run(Machines::load()?.get(&name)?, words).context(name)
        },
        /// Give a machine another name
        Rename {
            name: String,
            /// Its new name
            #[arg(long)]
            label: String,
        } => change(cx, &label, format!("{name} is now {label}"), |machines| {
            let target = machines.get(&name)?.clone();
            let entry = machines.table().remove(&name).unwrap_or_default();
            machines.add(&label, &target)?;
            machines.table().insert(&label, entry);
            Ok(target)
        }),
        /// Show a machine in the interface again
        Enable { name: String } => change(cx, &name, format!("{name} is enabled"), switch(&name, false)),
        /// Keep a machine saved, but out of the interface
        Disable { name: String } => change(cx, &name, format!("{name} is disabled"), switch(&name, true)),
        /// Forget a host; nothing on it is stopped
        Remove { name: String } => change(cx, &name, format!("removed {name}"), |machines| {
            let target = machines.get(&name)?.clone();
            machines.table().remove(&name);
            Ok(target)
        }),
    }
}

/// A session on a host.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Target {
    pub host: Host,
    /// Checked to be a session name, and so a plain word to any shell.
    pub session: Option<String>,
    #[serde(default)]
    pub disabled: bool,
}

impl Target {
    pub fn new(host: Host, session: Option<String>) -> io::Result<Self> {
        session.as_deref().map_or(Ok(()), paths::check_session_name)?;
        Ok(Self { host, session, disabled: false })
    }

    pub fn ssh(&self) -> Ssh {
        let settings = Paths::resolve(None).and_then(|paths| file::read_text(paths.config_file));
        match Config::default().reload(settings).config.remote.manage_ssh_config {
            true => Ssh::managed(self.host.clone()),
            false => Ssh::plain(self.host.clone()),
        }
    }
}

pub struct Machines {
    path: PathBuf,
    document: DocumentMut,
    pub targets: BTreeMap<String, Target>,
}

pub fn path() -> io::Result<PathBuf> {
    Ok(Paths::resolve(None)?.config_dir.join("machines.toml"))
}

impl Machines {
    pub fn load() -> anyhow::Result<Self> {
        let path = path()?;
        let text = file::read_text_if_present(&path)?.unwrap_or_default();
        Self::parse(path.clone(), &text).with_context(|| path.display().to_string())
    }

    fn parse(path: PathBuf, text: &str) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct File {
            version: Option<i64>,
            #[serde(default)]
            machines: BTreeMap<String, Target>,
        }
        let File { version, machines } = toml::from_str(text)?;
        ensure!(version <= Some(FORMAT_VERSION), "a later muster wrote it; update this one");
        ensure!(machines.len() <= MAX_MACHINES, "it lists more than {MAX_MACHINES} machines");
        for (name, target) in &machines {
            check_name(name)?;
            target.session.as_deref().map_or(Ok(()), paths::check_session_name)?;
        }
        Ok(Self { path, document: text.parse()?, targets: machines })
    }

    pub fn get(&self, name: &str) -> Result<&Target, ApiError> {
        self.targets.get(name).ok_or_else(|| {
            let message = format!("there is no machine {name:?}; `muster machine list` shows them");
            ApiError::new("machine_not_found", message)
        })
    }

    fn add(&mut self, name: &str, target: &Target) -> Result<(), ApiError> {
        check_name(name)?;
        if let Some(old) = self.targets.get(name).filter(|old| *old != target) {
            let message = format!("{name} is already {}; remove it first", old.host);
            return Err(ApiError::new("machine_exists", message));
        }
        if self.targets.len() >= MAX_MACHINES {
            let message = format!("at most {MAX_MACHINES} machines can be saved");
            return Err(ApiError::new("too_many_machines", message));
        }
        let mut entry = toml_edit::Table::from_iter([("host", target.host.as_str())]);
        entry.extend(target.session.as_deref().map(|session| ("session", session)));
        self.document["version"] = toml_edit::value(FORMAT_VERSION);
        self.table().insert(name, entry.into());
        Ok(())
    }

    fn table(&mut self) -> &mut dyn toml_edit::TableLike {
        let mut fresh = toml_edit::Table::new();
        fresh.set_implicit(true);
        let item = self.document.entry("machines").or_insert(fresh.into());
        item.as_table_like_mut().expect("it was read as a table")
    }
}

fn check_name(name: &str) -> Result<(), ApiError> {
    let is_valid = (1..=MAX_NAME_CHARS).contains(&name.chars().count())
        && !name.starts_with('-')
        && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c));
    let rule = format!("use 1 to {MAX_NAME_CHARS} letters, digits, dots, dashes or underscores");
    let refusal =
        || ApiError::new("invalid_machine_name", format!("{name:?} is no machine name: {rule}"));
    is_valid.then_some(()).ok_or_else(refusal)
}

fn describe(name: &str, target: &Target) -> Value {
    json!({ "name": name, "host": target.host, "session": target.session, "enabled": !target.disabled })
}

fn switch(name: &str, disabled: bool) -> impl FnOnce(&mut Machines) -> Result<Target, ApiError> {
    move |machines| {
        let target = Target { disabled, ..machines.get(name)?.clone() };
        machines.document["machines"][name]["disabled"] = toml_edit::value(disabled);
        Ok(target)
    }
}

fn status(name: Option<String>, context: &Context) -> Outcome {
    let mut machines = Machines::load()?;
    if let Some(name) = name {
        machines.get(&name)?;
        machines.targets.retain(|it, _| *it == name);
    }
    let troubles = std::thread::scope(|threads| {
        let probes =
            Vec::from_iter(machines.targets.values().map(|it| {
                threads.spawn(|| super::command::probe(it).err().map(|it| it.to_string()))
            }));
        Vec::from_iter(probes.into_iter().map(|it| it.join().unwrap_or_default()))
    });
    let all = || machines.targets.iter().zip(&troubles);
    let described = all().map(|((name, target), trouble)| {
        let mut machine = describe(name, target);
        (machine["reachable"], machine["error"]) = (trouble.is_none().into(), json!(trouble));
        machine
    });
    let rows = all()
        .map(|((name, _), trouble)| [name.clone(), trouble.clone().unwrap_or("reachable".into())]);
    context.result(&json!({ "machines": Vec::from_iter(described) }), || {
        table("no machines", ["NAME", "STATUS"], rows)
    })?;
    exit(troubles.iter().all(Option::is_none))
}

fn change(
    context: &Context,
    name: &str,
    text: String,
    edit: impl FnOnce(&mut Machines) -> Result<Target, ApiError>,
) -> Outcome {
    let state_dir = Paths::resolve(None)?.state_dir;
    file::create_private_dir(&state_dir)?;
    let _only_writer = Lock::acquire(state_dir.join("machines.lock"))?;
    let mut machines = Machines::load()?;
    let target = edit(&mut machines)?;
    file::write_atomically(&machines.path, machines.document.to_string())?;
    context.result(&json!({ "machine": describe(name, &target) }), || text)
}

fn list(context: &Context) -> Outcome {
    let targets = Machines::load()?.targets;
    let described: Value = targets.iter().map(|(name, target)| describe(name, target)).collect();
    context.result(&json!({ "machines": described }), || {
        let rows = targets.into_iter().map(|(name, Target { host, session, disabled })| {
            [
                if disabled { name + " (disabled)" } else { name },
                host.to_string(),
                session.unwrap_or_else(|| paths::DEFAULT_SESSION.to_owned()),
            ]
        });
        table("no machines", ["NAME", "HOST", "SESSION"], rows)
    })
}
