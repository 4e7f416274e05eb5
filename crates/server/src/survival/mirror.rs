//! The copy of the server's state that the keeper holds, renewed after every change.
//!
//! It is JSON, so that a later binary can read it. Each pane's part, each memo and the layout are
//! encoded only when they change, which makes a renewal little more than a copy.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;
use muster_protocol::wire::{PaneFacts, WorkspaceFacts};
use muster_session::{Session, TabId, TerminalId, Viewport, WorkspaceId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::snapshot::{self, LostPane};
use super::undo::Closed;
use super::{Notes, Survival, agent};
use crate::Server;
use crate::memos::SharedMemos;
use crate::panes::Launch;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Image<L = LayoutImage, P = BTreeMap<TerminalId, PaneImage>, M = SharedMemos> {
    format: u32,
    pub layout: L,
    pub panes: P,
    #[serde(default, deserialize_with = "or_default")]
    pub workspace_facts: BTreeMap<WorkspaceId, WorkspaceFacts>,
    pub memos: M,
    pub event_seq: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct LayoutImage {
    pub session: Session,
    #[serde(default, deserialize_with = "or_default")]
    pub viewports: Vec<(TabId, Viewport)>,
    #[serde(default, deserialize_with = "or_default")]
    pub closed: Vec<Closed>,
    #[serde(default, deserialize_with = "or_default", rename = "casualties")]
    pub lost_panes: Vec<LostPane>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct PaneImage {
    #[serde(deserialize_with = "or_default")]
    pub launch: Launch,
    #[serde(deserialize_with = "or_default")]
    pub facts: PaneFacts,
    pub revision: u64,
    #[serde(deserialize_with = "or_default")]
    pub notes: Notes,
}

/// A part whose shape another version has changed is given up alone.
pub(super) fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(serde_json::from_value(Value::deserialize(from)?).unwrap_or_default())
}

impl Image {
    pub fn decode(bytes: &[u8]) -> anyhow::Result<Self> {
        let image: Self = serde_json::from_slice(bytes)?;
        ensure!(image.format <= FORMAT, "its format {} is newer than this binary's", image.format);
        ensure!(image.layout.session.is_consistent(), "its layout contradicts itself");
        Ok(image)
    }

    pub fn keep_only_layout(&mut self) {
        for pane in self.panes.values_mut() {
            *pane = PaneImage { launch: std::mem::take(&mut pane.launch), ..PaneImage::default() };
        }
        self.workspace_facts.clear();
        self.memos.clear();
    }
}

#[derive(Default)]
pub(super) struct Mirror {
    outdated: bool,
    outdated_panes: BTreeSet<TerminalId>,
    /// `None` while it is outdated.
    layout: Option<Box<RawValue>>,
    panes: BTreeMap<TerminalId, Box<RawValue>>,
}

impl Survival {
    /// Something changed that belongs neither to a pane nor to the layout.
    pub fn changed(&mut self) {
        self.mirror.outdated = true;
    }

    pub fn pane_changed(&mut self, pane: TerminalId) {
        self.mirror.outdated_panes.insert(pane);
        self.changed();
    }

    pub fn layout_changed(&mut self) {
        self.mirror.layout = None;
        self.changed();
    }
}

/// Runs at the end of every visit, so before its reply or its events leave the server.
pub fn settle(server: &mut Server) {
    if server.survival.mirror.outdated {
        if let Err(error) = renew(server) {
            log::error!("cannot keep the session's state: {error}");
        }
        server.survival.mirror.outdated = false;
        snapshot::plan_save(server);
    }
}

fn renew(server: &mut Server) -> serde_json::Result<()> {
    for id in std::mem::take(&mut server.survival.mirror.outdated_panes) {
        agent::note(server, id);
        let image = server.panes.get(&id).map(|pane| PaneImage {
            launch: pane.launch.clone(),
            facts: pane.facts.clone(),
            revision: pane.revision,
            notes: Notes {
                memos: server.memos.panes.get(&id).cloned().unwrap_or_default(),
                ..server.survival.notes.get(&id).cloned().unwrap_or_default()
            },
        });
        match image {
            Some(image) => server.survival.mirror.panes.insert(id, to_raw_value(&image)?),
            None => server.survival.mirror.panes.remove(&id),
        };
    }
    if server.survival.mirror.layout.is_none() {
        server.survival.mirror.layout = Some(to_raw_value(&LayoutImage {
            session: server.session().clone(),
            viewports: server.sizes.viewports(),
            closed: server.survival.closed.clone(),
            lost_panes: server.survival.lost_panes.clone(),
        })?);
    }
    let image = serde_json::to_vec(&Image {
        format: FORMAT,
        layout: &server.survival.mirror.layout,
        panes: &server.survival.mirror.panes,
        workspace_facts: server.workspace_facts.clone(),
        memos: &server.memos.shared,
        event_seq: server.events.seq,
    })?;
    server.keeper.save_state(&image);
    Ok(())
}
