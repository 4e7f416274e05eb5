//! `muster integration`, `muster skill`, and the command that agents' hooks run.

mod relay;

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use muster_hooks::{INTEGRATIONS, Integration};
use muster_os::file;
use muster_protocol::api::*;
use serde_json::json;

use crate::output::{print_raw, print_text};
use crate::{Context, Outcome};

pub const SKILL: &str = include_str!("SKILL.md");

commands! {
    enum Command(cx) {
        /// Add muster's hooks to an agent, or remove them
        #[command(after_help = "Examples:
  muster integration install claude
  muster integration status")]
        Integration { #[command(subcommand)] it: IntegrationCommand } => it.run(cx),
        /// Print or install a skill that teaches an agent to start, prompt and wait for others
        #[command(args_conflicts_with_subcommands = true, after_help = "Examples:
  muster skill
  muster skill install
  muster skill install codex
  muster skill install --dir .claude/skills")]
        Skill {
            #[command(subcommand)] command: Option<SkillCommand>,
            /// The same as `muster skill install`
            #[arg(long)]
            install: bool,
        } => match command {
            Some(it) => it.run(cx),
            None if install => install_skill(None, None),
            None => print_raw(SKILL),
        },
        /// Pass an agent's hook event, read from standard input, to the pane's server
        #[command(hide = true)]
        Hook {
            /// The agent's id
            agent: String,
            /// The event's name, where the input does not hold it
            event: Option<String>,
        } => relay::run(&agent, event.as_deref(), cx),
    }

    enum IntegrationCommand(cx) {
        /// Add the hooks to the agent's settings, keeping a backup
        Install(it: IntegrationTarget) => {
            let reply = muster_hooks::install(it.target)?;
            cx.result(&reply, || reply.details.messages.join("\n"))
        },
        /// Remove muster's hooks, and nothing else
        Uninstall(it: IntegrationTarget) => {
            let reply = muster_hooks::uninstall(it.target)?;
            cx.result(&reply, || reply.details.messages.join("\n"))
        },
        /// Say whose hooks are installed, and whether they are current
        Status {
            /// Only this agent
            target: Option<String>,
            /// Only those that need installing again
            #[arg(long)]
            outdated_only: bool,
        } => status(target.as_deref(), outdated_only, cx),
    }

    enum SkillCommand(_) {
        /// Write it where an agent looks for skills
        Install {
            /// The agent [default: claude]
            #[arg(value_parser = integration())]
            agent: Option<&'static Integration>,
            /// A folder of skills instead, such as a project's
            #[arg(long, conflicts_with = "agent")]
            dir: Option<PathBuf>,
        } => install_skill(agent, dir),
    }
}

fn integration() -> impl TypedValueParser<Value = &'static Integration> {
    PossibleValuesParser::new(INTEGRATIONS.iter().map(|it| it.id))
        .try_map(|id| Integration::named(&id))
}

fn status(target: Option<&str>, outdated_only: bool, context: &Context) -> Outcome {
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
    context.result(&json!({ "integrations": records }), || lines.join("\n"))
}

fn install_skill(agent: Option<&Integration>, dir: Option<PathBuf>) -> Outcome {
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
