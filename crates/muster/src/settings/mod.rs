//! `muster config` and `muster import`. They need no server: a running one follows the files.

pub mod import;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use muster_config::Config;
use muster_os::file;
use serde_json::json;

use crate::output::print_text;
use crate::route;
use crate::{Context, Outcome, output::exit};

commands! {
    enum Command(cx) {
        /// Report all that is wrong or ignored in config.toml, manifests and route vocabulary
        #[command(after_help = "It exits with 1 if it reports anything.

Examples:
  muster config check
  muster config check ~/dotfiles/muster.toml")]
        Check {
            /// Check only this file, as a config.toml
            file: Option<PathBuf>,
        } => check(file, cx),
        /// Print where config.toml is read from
        Path => {
            let path = cx.paths()?.config_file;
            cx.result(&json!({ "path": path.to_string_lossy() }), || path.display())
        },
        /// Remove [keys] from config.toml, keeping a backup
        ResetKeys => reset_keys(&cx.paths()?.config_file),
    }
}

fn check(only: Option<PathBuf>, context: &Context) -> Outcome {
    let paths = context.paths()?;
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
        diagnostics.extend(context.catalog()?.problems().iter().map(ToString::to_string));
        diagnostics.extend(route::policy(&paths.config_dir)?.1);
    }
    let result = json!({ "path": path, "ok": diagnostics.is_empty(), "diagnostics": diagnostics });
    context.result(&result, || match (diagnostics.is_empty(), is_missing) {
        (true, true) => format!("config: ok (there is no {}; the defaults apply)", path.display()),
        (true, false) => format!("config: ok ({})", path.display()),
        (false, _) => diagnostics.join("\n"),
    })?;
    exit(diagnostics.is_empty())
}

fn reset_keys(path: &Path) -> Outcome {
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
