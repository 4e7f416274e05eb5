//! `muster config` and `muster import`. They need no server: a running one follows the files.

mod import;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use muster_config::Config;
use muster_detect::{Catalog, USER_FOLDER};
use muster_os::file;
use muster_os::folder::read_toml_files;
use muster_os::paths::Paths;
use serde_json::json;

use crate::context::Context;
use crate::output::{Output, print_raw, print_text};
use crate::{call, route};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Check, find or reset the settings
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Copy the settings of another program
    #[command(subcommand)]
    Import(import::Source),
}

#[derive(clap::Subcommand)]
pub enum ConfigCommand {
    /// Report all that is wrong or ignored in config.toml, manifests and route vocabulary
    #[command(after_help = "It exits with 1 if it reports anything.

Examples:
  muster config check
  muster config check ~/dotfiles/muster.toml")]
    Check {
        /// Check only this file, as a config.toml
        file: Option<PathBuf>,
        #[command(flatten)]
        output: Output,
    },
    /// Print where config.toml is read from
    Path,
    /// Remove [keys] from config.toml, keeping a backup
    ResetKeys,
}

pub fn run(command: Command, context: &Context) -> anyhow::Result<ExitCode> {
    let paths = call::paths(context)?;
    match command {
        Command::Config(ConfigCommand::Check { file, output }) => check(file, &paths, output),
        Command::Config(ConfigCommand::Path) => print_text(paths.config_file.display()),
        Command::Config(ConfigCommand::ResetKeys) => reset_keys(&paths.config_file),
        Command::Import(source) => import::run(source, &paths),
    }
}

pub fn print_defaults() -> anyhow::Result<ExitCode> {
    print_raw(muster_config::default_config())
}

fn check(only: Option<PathBuf>, paths: &Paths, output: Output) -> anyhow::Result<ExitCode> {
    let path = only.as_ref().unwrap_or(&paths.config_file);
    let text = match only {
        Some(_) => Ok(file::read_argument(path)?),
        None => file::read_text(path),
    };
    let is_missing = text.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
    let loaded = Config::default().reload(text);
    let mut diagnostics: Vec<String> =
        loaded.diagnostics.iter().map(|found| found.in_file(path)).collect();
    if only.is_none() {
        let mut catalog = Catalog::bundled();
        catalog.set_files(read_toml_files(&paths.config_dir.join(USER_FOLDER)));
        diagnostics.extend(catalog.problems().iter().map(ToString::to_string));
        diagnostics.extend(route::policy(&paths.config_dir)?.1);
    }
    let result = json!({ "path": path, "ok": diagnostics.is_empty(), "diagnostics": diagnostics });
    output.result(&result, || match (diagnostics.is_empty(), is_missing) {
        (true, true) => format!("config: ok (there is no {}; the defaults apply)", path.display()),
        (true, false) => format!("config: ok ({})", path.display()),
        (false, _) => diagnostics.join("\n"),
    })?;
    Ok(if diagnostics.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn reset_keys(path: &Path) -> anyhow::Result<ExitCode> {
    let shown = path.display();
    let edited =
        muster_config::without_keys(&file::read_text_if_present(path)?.unwrap_or_default());
    let Some(text) = edited.with_context(|| format!("{shown} was not changed"))? else {
        return print_text("the keys are at their defaults already");
    };
    let backup = file::back_up(path)?.unwrap_or_default();
    file::write_atomically(path, text)?;
    print_text(format!("removed [keys] from {shown}\nthe old file is {}", backup.display()))
}
