//! The completion packet: all that was known about one tree at one moment.

use serde_json::Value;

use crate::{Error, Evidence, EvidenceId, Ledger, Packet, Result, Run, blobs::sha256};

pub(crate) const FORMAT: u32 = 1;

/// How far back a return to earlier contents finds its old result.
const REMEMBERED_RUNS: u32 = 32;

pub(crate) fn id_of(mut packet: Value) -> String {
    if let Some(fields) = packet.as_object_mut() {
        fields.retain(|name, _| name != "packet_id" && name != "logs");
    }
    packet.sort_all_objects();
    sha256(packet.to_string())
}

impl Ledger {
    pub(crate) fn packet_bytes(&self, id: EvidenceId) -> Result<Vec<u8>> {
        let evidence: Evidence = self.store.get(id)?;
        if evidence.pruned {
            return Err(crate::evidence::pruned(id));
        }
        let bytes = self.blobs.read(&evidence.sha256).filter(|_| evidence.retracted.is_none());
        bytes.ok_or_else(|| {
            Error::new(
                "evidence_damaged",
                format!("the packet {id} is missing, altered or retracted"),
            )
            .remedy("muster verify")
        })
    }

    pub fn load_packet(&self, id: EvidenceId) -> Result<Packet> {
        Ok(serde_json::from_slice(&self.packet_bytes(id)?)?)
    }

    /// This worktree's newest run on `tree`, else its newest run. A later one overrides an earlier.
    pub(crate) fn run_for(&self, tree: &str) -> Result<Option<Run>> {
        let runs = self.store.newest_tagged::<Run>(&self.project.worktree, REMEMBERED_RUNS)?;
        Ok(runs.iter().find(|run| run.tree == tree).or(runs.first()).cloned())
    }
}
