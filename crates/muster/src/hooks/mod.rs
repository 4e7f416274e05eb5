//! `muster integration`, `muster skill`, and the command that agents' hooks run.

mod relay;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use muster_hooks::{INTEGRATIONS, Integration};
use muster_os::file;
use muster_protocol::api::*;
use serde_json::json;

use crate::context::Context;
use crate::output::{Output, print_raw, print_text};

const SKILL: &str = include_str!("SKILL.md");

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add muster's hooks to an agent, or remove them
    #[command(
        subcommand,
        after_help = "Examples:
  muster integration install claude
  muster integration status"
    )]
    Integration(IntegrationCommand),
    /// Print or install a skill that teaches an agent to start, prompt and wait for others
    #[command(
        args_conflicts_with_subcommands = true,
        after_help = "Examples:
  muster skill
  muster skill install
  muster skill install codex
  muster skill install --dir .claude/skills"
    )]
    Skill {
        #[command(subcommand)]
        command: Option<SkillCommand>,
        /// The same as `muster skill install`
        #[arg(long)]
        install: bool,
    },
    /// Pass an agent's hook event, read from standard input, to the pane's server
    #[command(hide = true)]
    Hook {
        /// The agent's id
        agent: String,
        /// The event's name, where the input does not hold it
        event: Option<String>,
    },
}

#[derive(clap::Subcommand)]
pub enum IntegrationCommand {
    /// Add the hooks to the agent's settings, keeping a backup
    Install {
        /// The agent, such as claude; `status` lists them
        target: String,
        #[command(flatten)]
        output: Output,
    },
    /// Remove muster's hooks, and nothing else
    Uninstall {
        /// The agent, such as claude; `status` lists them
        target: String,
        #[command(flatten)]
        output: Output,
    },
    /// Say whose hooks are installed, and whether they are current
    Status {
        /// Only this agent
        target: Option<String>,
        /// Only those that need installing again
        #[arg(long)]
        outdated_only: bool,
        #[command(flatten)]
        output: Output,
    },
}

#[derive(clap::Subcommand)]
pub enum SkillCommand {
    /// Write it where an agent looks for skills
    Install {
        /// The agent [default: claude]
        #[arg(value_parser = integration())]
        agent: Option<&'static Integration>,
        /// A folder of skills instead, such as a project's
        #[arg(long, conflicts_with = "agent")]
        dir: Option<PathBuf>,
    },
}

fn integration() -> impl TypedValueParser<Value = &'static Integration> {
    PossibleValuesParser::new(INTEGRATIONS.iter().map(|it| it.id))
        .try_map(|id| Integration::named(&id))
}

pub fn run(command: Command, context: &Context) -> anyhow::Result<ExitCode> {
    match command {
        Command::Integration(command) => integrate(command),
        Command::Skill { command: None, install: false } => print_skill(),
        Command::Skill { command: None, install: true } => install_skill(None, None),
        Command::Skill { command: Some(SkillCommand::Install { agent, dir }), .. } => {
            install_skill(agent, dir)
        }
        Command::Hook { agent, event } => relay::run(&agent, event.as_deref(), context),
    }
}

fn integrate(command: IntegrationCommand) -> anyhow::Result<ExitCode> {
    match command {
        IntegrationCommand::Install { target, output } => {
            output.outcome(muster_hooks::install(target), |it| it.details.messages.join("\n"))
        }
        IntegrationCommand::Uninstall { target, output } => {
            output.outcome(muster_hooks::uninstall(target), |it| it.details.messages.join("\n"))
        }
        IntegrationCommand::Status { target, outdated_only, output } => {
            status(target.as_deref(), outdated_only, output)
        }
    }
}

fn status(target: Option<&str>, outdated_only: bool, output: Output) -> anyhow::Result<ExitCode> {
    let chosen = match target {
        Some(target) => std::slice::from_ref(Integration::named(target)?),
        None => &INTEGRATIONS,
    };
    let (mut records, mut lines) = (Vec::new(), Vec::new());
    for integration in chosen {
        let (id, info, path) = (integration.id, integration.info(), integration.file()?);
        if outdated_only && info.state != IntegrationState::Outdated {
            continue;
        }
        lines.push(match integration.state() {
            Ok(IntegrationState::NotInstalled) => format!("{id}: not installed"),
            Ok(IntegrationState::Current) => format!("{id}: current ({})", path.display()),
            Ok(IntegrationState::Outdated) => {
                format!(
                    "{id}: outdated ({}); run `muster integration install {id}`",
                    path.display()
                )
            }
            Err(error) => format!("{id}: unknown ({error})"),
        });
        records.push(info);
    }
    output.result(&json!({ "integrations": records }), || lines.join("\n"))
}

pub fn print_skill() -> anyhow::Result<ExitCode> {
    print_raw(SKILL)
}

fn install_skill(agent: Option<&Integration>, dir: Option<PathBuf>) -> anyhow::Result<ExitCode> {
    let folder = match dir {
        Some(folder) => folder,
        None => agent.map_or_else(|| Integration::named("claude"), Ok)?.folder()?.join("skills"),
    };
    let path = folder.join("muster/SKILL.md");
    if file::read_text(&path).is_ok_and(|text| text == SKILL) {
        return print_text(format!("{} is current", path.display()));
    }
    let backup = file::back_up(&path)?;
    file::write_atomically(&path, SKILL)?;
    let note = backup.map(|backup| format!("\nthe old file is {}", backup.display()));
    print_text(format!("wrote {}{}", path.display(), note.unwrap_or_default()))
}
