//! Packets on their way to another clone or to a pull request.

use std::{fmt::Write, fs, path::Path};

use serde_json::{Map, Value};

use crate::{
    Error, Ledger, Packet, PacketReview, Result, Run, Secrets,
    blobs::sha256,
    packet,
    request::{Export, Format, PacketCheck, PacketExport},
    text,
};

const MAX_LISTED_PATHS: usize = 100;
const MAX_PACKET_BYTES: u64 = 64 << 20;

impl Ledger {
    pub fn export_packet(&self, params: &PacketExport) -> Result<Export> {
        let newest: Vec<Run> = match params.goal_id {
            Some(id) => self.store.newest_of_goal(Some(self.goal(id)?.goal_id), 1)?,
            None => self.store.newest_tagged(&self.project.worktree, 1)?,
        };
        let none = || Error::new("not_verified", "there is no packet yet").remedy("muster verify");
        let stored = self.packet_bytes(newest.first().ok_or_else(none)?.packet)?;
        let packet: Packet = serde_json::from_slice(&stored)?;
        let mut logs = Map::new();
        for (check, hash) in
            packet.checks.iter().filter_map(|it| Some((it, it.log_sha256.as_ref()?)))
        {
            let log = self.blobs.read(hash).ok_or_else(|| {
                let message = format!("the log of check {} is missing or altered", check.name);
                Error::new("evidence_damaged", message).remedy("muster verify")
            })?;
            logs.insert(hash.clone(), String::from_utf8_lossy(&log).into());
        }
        let text = match params.format {
            Format::Markdown => markdown(&packet),
            Format::Json => {
                let mut document: Map<String, Value> = serde_json::from_slice(&stored)?;
                document.insert("logs".into(), logs.into());
                serde_json::to_string_pretty(&document)? + "\n"
            }
        };
        let path = params.output.as_ref().map(|path| self.caller.cwd.join(path));
        if let Some(path) = &path {
            fs::write(path, &text).map_err(Error::at(path))?;
        }
        Ok(Export { packet_id: packet.packet_id, text: path.is_none().then_some(text), path })
    }

    pub fn check_packet(&self, params: &PacketCheck) -> Result<PacketReview> {
        let path = self.caller.cwd.join(&params.file);
        let invalid = |reason: &dyn std::fmt::Display| {
            Error::new("invalid_packet", format!("{} is not a packet: {reason}", path.display()))
                .remedy("muster packet export --output FILE")
        };
        let text = muster_os::file::read_text_up_to(&path, MAX_PACKET_BYTES).map_err(Error::io)?;
        let document: Value = serde_json::from_str(&text).map_err(|error| invalid(&error))?;
        if document["format"].as_u64().is_some_and(|format| format > packet::FORMAT.into()) {
            return Err(Error::new("invalid_packet", "the packet is from a newer muster; upgrade"));
        }
        let packet: Packet =
            serde::Deserialize::deserialize(&document).map_err(|it| invalid(&it))?;

        let mut problems = Vec::new();
        for check in &packet.checks {
            let Some(hash) = &check.log_sha256 else { continue };
            if document["logs"][hash].as_str().map(sha256).as_ref() != Some(hash) {
                problems.push(format!("the log of check {} is missing or altered", check.name));
            }
        }
        if packet::id_of(document) != packet.packet_id {
            problems.push("the packet was altered: its id does not match its contents".into());
        }
        if !packet.outcome.is_completed() || !packet.checks_passed() {
            problems.push(format!("it does not record completed work: {}", packet.outcome));
        }
        // The packet's own file is no part of the work that it describes.
        let own = path.canonicalize().unwrap_or_default();
        let own = own.strip_prefix(&self.project.root).unwrap_or(Path::new(""));
        let tree = self.project.snapshot_without(own)?.tree;
        if tree != packet.tree {
            let (there, here) = (text::short(&packet.tree), text::short(&tree));
            problems.push(format!("it is about tree {there}, but the files here are tree {here}"));
        } else if self.project.definition()? != packet.definition {
            problems.push("its checks are not those that muster.toml defines here".into());
        }
        let Packet { packet_id, outcome, tree, .. } = packet;
        Ok(PacketReview { ok: problems.is_empty(), packet_id, outcome, tree, problems })
    }
}

/// Text that Markdown will not read as markup, a link or a mention.
fn plain(text: &str) -> String {
    let escape = |c: char| match c {
        '<' | '>' | '&' | '@' | '|' | '#' => format!("&#{};", c as u32),
        '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '!' | '$' => format!("\\{c}"),
        c => c.to_string(),
    };
    text::one_line(&Secrets::of_this_process().redact(text), 500).chars().map(escape).collect()
}

fn markdown(packet: &Packet) -> String {
    let title = plain(packet.title.as_deref().unwrap_or("Verification"));
    let mut out = format!(
        "## {title}\n\n**{}** on tree `{}`, {}\n\n| Check | Command | Result | Time |\n|---|---|---|---|\n",
        packet.outcome,
        packet.tree,
        text::moment(packet.checked_unix_ms)
    );
    for check in &packet.checks {
        let (name, command, status) = (plain(&check.name), plain(&check.command), check.status);
        let _ = writeln!(
            out,
            "| {name} | {command} | {} {status} | {} |",
            status.mark(),
            check.seconds()
        );
    }
    let tick = |done: bool, text: String| format!("[{}] {text}", if done { 'x' } else { ' ' });
    let tasks = packet.tasks.iter().map(|task| {
        tick(
            task.status == crate::TaskStatus::Done,
            format!("{} {}", task.task_id, plain(&task.title)),
        )
    });
    let criteria = packet.criteria.iter().map(|it| tick(it.met, plain(&it.criterion.text)));
    let decisions = packet.decisions.iter().map(|it| format!("{}: {}", it.status, plain(&it.text)));
    let paths =
        packet.changed_paths.iter().map(|it| format!("{} ({})", plain(&it.path), it.change));
    let more = packet.changed_paths.len().checked_sub(MAX_LISTED_PATHS).filter(|&more| more > 0);
    let sections: [(_, Vec<_>); 6] = [
        ("Missing", packet.gaps.iter().map(|gap| plain(&gap.text)).collect()),
        ("Risks", packet.risks.iter().map(|risk| plain(risk)).collect()),
        ("Criteria", criteria.collect()),
        ("Tasks", tasks.collect()),
        ("Decisions", decisions.collect()),
        (
            "Changed",
            paths.take(MAX_LISTED_PATHS).chain(more.map(|it| format!("{it} more"))).collect(),
        ),
    ];
    for (heading, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
        let _ = writeln!(out, "\n### {heading}\n\n- {}", lines.join("\n- "));
    }
    out + &format!("\nPacket `{}`, from {}\n", packet.packet_id, packet.producer)
}
