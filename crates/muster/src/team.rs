//! `muster team`: Claude Code with its teammates in panes.
//!
//! Claude opens teammates through tmux. It alone is given a `tmux` that is this module, which
//! answers six verbs and hands any other caller to the real one.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Context as _;
use muster_os::process::Process;
use muster_os::{env, file};
use muster_protocol::api::*;

use crate::call::Api;
use crate::output::print_text;
use crate::{Context, Outcome};

const STAND_IN: &str = "#!/bin/sh\nexec \"$MUSTER_BIN_PATH\" team-tmux -- \"$@\"\n";
const LEAD: &str = "%0";
/// A teammate's pane has its own value for the variables that start so.
const OF_THE_PANE: [&str; 4] = ["MUSTER_", "HERDR_", "TMUX", "PWD"];

#[derive(clap::Args)]
pub struct Args {
    /// Arguments for Claude Code
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<String>,
}

/// It holds the stand-in, and for each lead a file for each of its teammates' panes.
fn folder(context: &Context) -> anyhow::Result<PathBuf> {
    Ok(context.paths()?.session_dir.join("teams"))
}

fn own_pane() -> anyhow::Result<String> {
    env::var("PANE_ID").context("a team needs a pane of muster; run this in one")
}

fn search_path_without(folder: &Path) -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .filter(|it| it != folder)
        .collect()
}

pub fn lead(Args { args }: Args, context: &Context) -> Outcome {
    let (folder, pane) = (folder(context)?, own_pane()?);
    let _ = fs::remove_dir_all(folder.join(&pane));
    file::create_private_dir(folder.join(&pane))?;
    file::write_atomically(folder.join("tmux"), STAND_IN)?;
    fs::set_permissions(folder.join("tmux"), std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    let mut claude = Command::new("claude");
    claude.args(["--teammate-mode", "auto"]).args(args).env_remove("_");
    claude.env(
        "PATH",
        std::env::join_paths([folder.clone()].into_iter().chain(search_path_without(&folder)))?,
    );
    claude.env("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1").env("TMUX_PANE", LEAD);
    Err(claude.env("TMUX", format!("{},0,0", folder.join(pane).display())).exec())
        .context("cannot run claude")
}

pub fn stand_in(Args { args }: Args, context: &Context) -> Outcome {
    let folder = folder(context)?;
    let is_from_shell = || {
        let parent = Process::inspect(std::os::unix::process::parent_id());
        parent.is_some_and(|it| {
            muster_detect::Process { argv: &it.argv, ..Default::default() }.is_shell()
        })
    };
    match &Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["-S", team, verb, words @ ..] if Path::new(team).starts_with(&folder) => {
            let team = Team { api: context.api()?, folder: team.into(), lead: own_pane()? };
            print_text(team.obey(verb, words, &folder)?)
        }
        // Claude asks at its start what tmux can do, and takes silence well.
        ["show" | "display-message", ..] if !is_from_shell() => Ok(ExitCode::SUCCESS),
        _ => {
            let mut tmux = Command::new("tmux");
            tmux.args(args).env("PATH", std::env::join_paths(search_path_without(&folder))?);
            Err(tmux.env_remove("TMUX").env_remove("TMUX_PANE").exec()).context("cannot run tmux")
        }
    }
}

struct Team {
    api: Api,
    /// `%N` in it is a link whose target is a pane's id, and `%N.pipe` takes that pane's command.
    folder: PathBuf,
    lead: String,
}

impl Team {
    fn pane(&self, name: &str) -> anyhow::Result<String> {
        if name == LEAD {
            return Ok(self.lead.clone());
        }
        Ok(fs::read_link(self.folder.join(name))
            .with_context(|| format!("can't find pane: {name}"))?
            .display()
            .to_string())
    }

    fn teammates(&self) -> impl Iterator<Item = String> {
        (1..).map(|number| format!("%{number}")).take_while(|it| self.folder.join(it).is_symlink())
    }

    fn obey(&self, verb: &str, words: &[&str], stand_ins: &Path) -> anyhow::Result<String> {
        let (flags, command) =
            words.split_at(words.iter().position(|it| *it == "--").unwrap_or(words.len()));
        let value = |flag| flags.windows(2).find(|it| it[0] == flag).map(|it| it[1]);
        let target = value("-t").unwrap_or(LEAD);
        let pipe = |name: &str| self.folder.join(format!("{name}.pipe"));
        match verb {
            "display-message" => return Ok("@0".to_owned()),
            "list-panes" => {
                let is_open = |name: &String| {
                    self.pane(name).is_ok_and(|pane_id| {
                        self.api.call(op::PaneGet(PaneTarget { pane_id })).is_ok()
                    })
                };
                return Ok(Vec::from_iter(
                    [LEAD.to_owned()].into_iter().chain(self.teammates().filter(is_open)),
                )
                .join("\n"));
            }
            "split-window" => {
                let _turn = file::Lock::acquire(self.folder.join("lock"))?;
                let name = format!("%{}", self.teammates().count() + 1);
                anyhow::ensure!(
                    Command::new("mkfifo").arg(pipe(&name)).status()?.success(),
                    "cannot make a pipe"
                );
                let opened = self.api.call(op::PaneSplit(PaneSplit {
                    target_pane_id: Some(self.pane(target)?),
                    command: Some(vec!["/bin/sh".to_owned(), pipe(&name).display().to_string()]),
                    ..PaneSplit::new(if flags.contains(&"-h") { Split::Right } else { Split::Down })
                }))?;
                std::os::unix::fs::symlink(opened.pane.pane_id, self.folder.join(&name))?;
                return Ok(name);
            }
            "select-pane" if let Some(title) = value("-T") => {
                self.api.call(op::PaneRename(PaneRename {
                    pane_id: self.pane(target)?,
                    label: Some(title.to_owned()),
                }))?;
            }
            "respawn-pane" => {
                self.api.call(op::PaneGet(PaneTarget { pane_id: self.pane(target)? }))?;
                let script =
                    with_environment(&command.get(1..).unwrap_or_default().join(" "), stand_ins)?;
                let mut waiting = fs::File::options().write(true).open(pipe(target))?;
                fs::remove_file(pipe(target))?;
                std::io::Write::write_all(&mut waiting, &script)?;
            }
            "kill-pane" if target != LEAD => {
                _ = self.api.call(op::PaneClose(PaneTarget { pane_id: self.pane(target)? }))
            }
            _ => {}
        }
        Ok(String::new())
    }
}

/// A script that runs the command with the lead's variables. It holds keys, so it goes through a
/// pipe and never to the disk.
fn with_environment(command: &str, stand_ins: &Path) -> anyhow::Result<Vec<u8>> {
    let path = (OsString::from("PATH"), std::env::join_paths(search_path_without(stand_ins))?);
    let is_passed = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
            && !OF_THE_PANE.iter().any(|start| name.starts_with(start))
    };
    let mut script = b"{\n".to_vec();
    for (name, value) in
        std::env::vars_os().chain([path]).filter(|it| it.0.to_str().is_some_and(is_passed))
    {
        let quoted = shlex::bytes::try_quote(value.as_encoded_bytes())?;
        script.extend([b"command export ", name.as_encoded_bytes(), b"=", &quoted, b"\n"].concat());
    }
    script.extend(format!("{command}\nexit\n}}\n").bytes());
    Ok(script)
}
