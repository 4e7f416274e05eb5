//! `muster doctor`: the ledger's findings, and those about the rest of muster.

use muster_config::{Config, Loaded};
use muster_detect::Catalog;
use muster_hooks::{INTEGRATIONS, Integration};
use muster_ledger::{Finding, Ready};
use muster_os::paths::Paths;
use muster_protocol::api::IntegrationState;

use crate::{Context, Outcome};

pub fn run(context: &Context) -> Outcome {
    let paths = context.paths()?;
    let mut readiness = super::open(context)?.doctor();
    readiness.settings.extend(user_settings(&paths, &context.catalog()?));
    readiness.local_checks.extend(crate::lifecycle::health::findings(&paths));
    readiness.external_dependencies.extend(INTEGRATIONS.iter().filter_map(hooks));
    super::print(&readiness, context)
}

/// Nothing for an agent that is not on this machine.
fn hooks(integration: &Integration) -> Option<Finding> {
    let finding =
        |status, detail: &str| Finding::new(format!("{} hooks", integration.id), status, detail);
    let install = format!("muster integration install {}", integration.id);
    Some(match integration.state() {
        Ok(IntegrationState::Current) => finding(Ready::Ready, "installed and current"),
        Ok(IntegrationState::Outdated) => finding(Ready::Problem, "outdated").command(install),
        _ if !integration.info().available => return None,
        Ok(IntegrationState::NotInstalled) => {
            finding(Ready::Pending, "not installed, so no resume and no gates").command(install)
        }
        Err(error) => finding(Ready::Problem, &error.to_string()),
    })
}

fn user_settings(paths: &Paths, catalog: &Catalog) -> Vec<Finding> {
    let Loaded { diagnostics, .. } =
        Config::default().reload(muster_os::file::read_text(&paths.config_file));
    let config = diagnostics.iter().map(|it| it.in_file(&paths.config_file).to_string());
    let manifests = catalog.problems().iter().map(ToString::to_string);
    let judge = |name, problems: Vec<String>| match &problems[..] {
        [] => vec![Finding::new(name, Ready::Ready, "accepted")],
        problems => problems.iter().map(|it| Finding::new(name, Ready::Problem, it)).collect(),
    };
    [judge("config.toml", config.collect()), judge("agent manifests", manifests.collect())].concat()
}
