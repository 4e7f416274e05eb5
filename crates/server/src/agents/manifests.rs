//! The user's manifests, kept current.

use muster_detect::{Origin, USER_FOLDER};
use muster_os::folder::read_toml_files;
use muster_protocol::api::*;
use muster_protocol::wire::AlertKind;

use super::{presence, status};
use crate::Server;
use crate::api::Outcome;

serve! {
    ServerAgentManifests => manifest_status,
    ServerReloadAgentManifests => reload_manifests,
}

pub fn follow_manifests(server: &mut Server) {
    // Restored panes are looked at before the task first runs.
    load(server);
    server.follow_folders(|server, changes| {
        let folder = server.paths.config_dir.join(USER_FOLDER);
        server.files.add(changes, &folder);
        for file in muster_os::folder::paths(&folder).filter(|file| file.is_symlink()) {
            server.files.add_file(changes, &file);
        }
        load(server);
    });
}

/// Rereads the files, and applies them to every pane if any of them changed.
fn load(server: &mut Server) {
    let known = server.agents.catalog.problems().to_vec();
    if !server.agents.catalog.set_files(read_toml_files(&server.paths.config_dir.join(USER_FOLDER)))
    {
        return;
    }
    for problem in server
        .agents
        .catalog
        .problems()
        .to_vec()
        .into_iter()
        .filter(|problem| !known.contains(problem))
    {
        log::warn!("{problem}");
        let name = problem.file.file_name().unwrap_or_default().into();
        let body = muster_text::blank_controls(
            &muster_detect::Problem { file: name, ..problem }.to_string(),
        );
        server.alert(AlertKind::Failure.about(None, "An agent manifest was not loaded", body));
    }
    for pane in server.panes.keys().copied().collect::<Vec<_>>() {
        let detected = server.agents.of(pane).filter(|agent| agent.process.is_some());
        let manifest = detected.map(|agent| server.agents.catalog.get(&agent.kind));
        match (server.agents.of_mut(pane), manifest) {
            (Some(agent), Some(None)) if agent.tracker.manifest().is_some() => {
                presence::remove(server, pane)
            }
            (Some(agent), Some(manifest)) => agent.tracker.set_manifest(manifest),
            _ => {}
        }
        presence::look(server, pane);
        status::refresh(server, pane);
    }
}

pub fn reload_manifests(server: &mut Server, _: Empty) -> Outcome<AgentManifestReloadReply> {
    load(server);
    Ok(AgentManifestReloadReply { manifests: records(server) })
}

pub fn manifest_status(server: &Server, _: Empty) -> Outcome<AgentManifestStatusReply> {
    Ok(AgentManifestStatusReply { manifests: records(server) })
}

/// Every agent, and every refused file that defines none.
fn records(server: &Server) -> Vec<ManifestInfo> {
    let catalog = &server.agents.catalog;
    let record = |agent: &str, origin: &Origin, version: Option<&str>| ManifestInfo {
        agent: agent.to_owned(),
        source: origin.to_string(),
        source_kind: if *origin == Origin::Bundled { "bundled" } else { "local override" }
            .to_owned(),
        local_override_shadowing_remote: false,
        active_version: version.map(str::to_owned),
        warning: catalog.warning(agent),
    };
    let loaded = catalog
        .ids()
        .filter_map(|id| catalog.get(id))
        .map(|manifest| record(manifest.id(), manifest.origin(), manifest.version()));
    let refused =
        catalog.problems().iter().filter(|problem| catalog.resolve(&problem.agent).is_none());
    loaded
        .chain(
            refused
                .map(|problem| record(&problem.agent, &Origin::File(problem.file.clone()), None)),
        )
        .collect()
}
