//! `muster doctor`: the ledger's findings, and those about the rest of muster.

use std::process::ExitCode;

use muster_config::{Config, Loaded};
use muster_detect::Catalog;
use muster_ledger::{Finding, Ready, Reply};
use muster_os::paths::Paths;

use crate::call;
use crate::context::Context;
use crate::output::Output;

pub fn run(output: Output, context: &Context) -> anyhow::Result<ExitCode> {
    let paths = call::paths(context)?;
    let mut readiness = super::open(context)?.doctor();
    readiness.settings.extend(user_settings(&paths));
    super::print(&Reply::Readiness(readiness), output)
}

fn user_settings(paths: &Paths) -> Vec<Finding> {
    let Loaded { diagnostics, .. } =
        Config::default().reload(muster_os::file::read_text(&paths.config_file));
    let config = diagnostics.iter().map(|it| it.in_file(&paths.config_file).to_string());
    let mut catalog = Catalog::bundled();
    catalog.set_files(muster_os::folder::read_toml_files(
        &paths.config_dir.join(muster_detect::USER_FOLDER),
    ));
    let manifests = catalog.problems().iter().map(ToString::to_string);
    let judge = |name, problems: Vec<String>| match &problems[..] {
        [] => vec![Finding::new(name, Ready::Ready, "accepted")],
        problems => problems.iter().map(|it| Finding::new(name, Ready::Problem, it)).collect(),
    };
    [judge("config.toml", config.collect()), judge("agent manifests", manifests.collect())].concat()
}
