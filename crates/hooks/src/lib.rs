//! Agents' hooks: installing them, and translating what they say and are told.
//!
//! Each agent runs `muster hook AGENT` with an event in its own dialect. `call` turns that into
//! one `hook.report` for the server, and the server's outcome back into the dialect.

mod agents;
mod call;
mod copilot;
mod install;
mod mcp;
mod settings;
mod tools;

use muster_protocol::api::*;

pub use crate::agents::{INTEGRATIONS, Integration};
pub use crate::call::{Call, was_cut};

/// The API's `integration.install`.
pub fn install(target: String) -> Result<IntegrationInstallReply, ApiError> {
    let messages = Integration::named(&target)
        .and_then(|it| Ok([it.install()?, it.register_tools(true)?].concat()))
        .map_err(|error| ApiError::new("integration_install_failed", error))?;
    Ok(IntegrationInstallReply { target, details: IntegrationDetails { messages } })
}

/// The API's `integration.uninstall`.
pub fn uninstall(target: String) -> Result<IntegrationUninstallReply, ApiError> {
    let messages = Integration::named(&target)
        .and_then(|it| Ok([it.uninstall()?, it.register_tools(false)?].concat()))
        .map_err(|error| ApiError::new("integration_uninstall_failed", error))?;
    Ok(IntegrationUninstallReply { target, details: IntegrationDetails { messages } })
}

/// The API's `integration.list`.
pub fn list() -> IntegrationListReply {
    let (more_integrations, integrations) =
        INTEGRATIONS.iter().map(Integration::info).partition(|info| info.target == "gemini");
    IntegrationListReply { integrations, more_integrations }
}
