//! The ledger's replies as text for people.

use std::fmt::Write;

use muster_ledger::request::*;
use muster_ledger::text::{self, count, one_line, short};
use muster_ledger::*;

use crate::output::table;

const TITLE_CHARS: usize = 90;
const MAX_GAPS: usize = 12;

pub trait Shown: serde::Serialize {
    fn text(&self) -> String;

    /// False when the operation worked and its answer is no.
    fn is_success(&self) -> bool {
        true
    }

    /// What is printed in place of `text`, byte for byte.
    fn exact_text(&self) -> Option<&str> {
        None
    }
}

macro_rules! shown {
    ($($type:ty: |$it:ident| $text:expr $(, if $success:expr)?;)*) => {$(
        impl Shown for $type {
            fn text(&self) -> String {
                let $it = self;
                $text
            }

            $(fn is_success(&self) -> bool {
                let $it = self;
                $success
            })?
        }
    )*};
}

shown! {
    OneGoal: |it| format!("{} {}: {}", it.goal.goal_id, it.goal.status, title(&it.goal.title));
    Goals: |it| listed(["GOAL", "STATUS", "PANE", "TITLE"], &it.goals, |it| {
        let owner = it.owner.clone().unwrap_or_default();
        [it.goal_id.into(), it.status.to_string(), owner, title(&it.title)]
    });
    Status: |it| status(it);
    OneTask: |it| format!("{} {}: {}", it.task.task_id, it.task.status, title(&it.task.title));
    Tasks: |it| tasks(&it.tasks);
    OneCriterion: |it| {
        let it = &it.criterion;
        format!("{} ({}): {}", it.criterion_id, proof(&it.proof), title(&it.text))
    };
    Criteria: |it| criteria(&it.criteria);
    OneEvidence: |it| evidence_line(&it.evidence);
    Ran: |it| evidence_line(&it.evidence), if it.ok;
    AllEvidence: |it| listed(["EVIDENCE", "GOAL", "RESULT", "SHA-256", "SUMMARY"], &it.evidence, |it| {
        let goal = it.goal_id.map(String::from).unwrap_or_default();
        [it.evidence_id.into(), goal, result(it), short(&it.sha256).into(), title(&it.summary)]
    });
    Content: |it| content(it), if it.intact;
    OneDecision: |it| {
        let it = &it.decision;
        format!("{} {}: {}", it.decision_id, it.status, title(&it.text))
    };
    Decisions: |it| listed(["DECISION", "GOAL", "STATUS", "QUESTION"], &it.decisions, |it| {
        let goal = it.goal_id.map_or("project".into(), String::from);
        [it.decision_id.into(), goal, it.status.to_string(), title(&it.text)]
    });
    Verified: |it| verified(it), if it.outcome.is_completed();
    PacketReview: |it| packet_review(it), if it.ok;
    NextAction: |it| {
        let it = &it.next;
        let who = if it.requires_human { "a human must do this" } else { "an agent may do this" };
        format!("{}\n  why: {}\n  who: {who}", it.command, it.reason)
    };
    Handoff: |it| it.handoff.clone();
    Readiness: |it| readiness(it), if !it.has_problem();
    Validation: |it| validation(it), if it.ok;
    DashboardFiles: |it| it.html.display().to_string();
}

impl Shown for Export {
    fn text(&self) -> String {
        self.path.iter().map(|path| path.display().to_string()).collect()
    }

    fn exact_text(&self) -> Option<&str> {
        self.text.as_deref()
    }
}

fn title(text: &str) -> String {
    one_line(text, TITLE_CHARS)
}

fn evidence_line(evidence: &Evidence) -> String {
    format!("{} {}: {}", evidence.evidence_id, result(evidence), title(&evidence.summary))
}

fn packet_review(review: &PacketReview) -> String {
    if !review.ok {
        return problems_of(&review.problems);
    }
    format!(
        "✓ the packet is whole, and records {} for exactly these files (tree {})",
        review.outcome,
        short(&review.tree)
    )
}

fn validation(it: &Validation) -> String {
    if !it.ok {
        return problems_of(&it.problems);
    }
    format!(
        "✓ the ledger, its log ({}) and its evidence ({}) agree",
        count(it.events, "event"),
        count(it.evidence, "item")
    )
}

fn listed<T, const N: usize>(
    heading: [&str; N],
    items: &[T],
    row: fn(&T) -> [String; N],
) -> String {
    table("None.", heading, items.iter().map(row))
}

fn problems_of(problems: &[String]) -> String {
    problems.iter().map(|problem| format!("✗ {problem}\n")).collect()
}

fn tasks(tasks: &[Task]) -> String {
    listed(["TASK", "STATUS", "AFTER", "EVIDENCE", "TITLE"], tasks, |it| {
        let (after, evidence) = (text::some_of(&it.after, 3), text::some_of(&it.evidence, 3));
        [it.task_id.into(), it.status.to_string(), after, evidence, title(&it.title)]
    })
}

fn criteria(criteria: &[CriterionState]) -> String {
    listed(
        ["CRITERION", "STATUS", "PROOF", "TEXT"],
        criteria,
        |CriterionState { criterion: it, met }| {
            let status = if *met { "met" } else { "unmet" };
            [it.criterion_id.into(), status.into(), proof(&it.proof), title(&it.text)]
        },
    )
}

fn proof(proof: &Proof) -> String {
    match proof {
        Proof::Check { name } => format!("check {name}"),
        Proof::Evidence { evidence_id } => evidence_id.map_or("evidence".into(), String::from),
        Proof::Human => "a human".into(),
    }
}

fn result(evidence: &Evidence) -> String {
    match (evidence.kind, evidence.exit_code) {
        _ if evidence.retracted.is_some() => "retracted".into(),
        (_, Some(code)) => format!("exit {code}"),
        (EvidenceKind::File, _) => "attached".into(),
        (EvidenceKind::Packet, _) => "packet".into(),
        (_, None) => "timed out".into(),
    }
}

fn content(Content { evidence, intact, text }: &Content) -> String {
    let mut out = format!("{} {}: {}\n", evidence.evidence_id, result(evidence), evidence.summary);
    let fields = [
        ("command", evidence.command.clone()),
        ("source", evidence.source.clone()),
        ("added", Some(text::moment(evidence.added_unix_ms))),
        ("sha256", Some(evidence.sha256.clone())),
        ("copy", evidence.path.as_ref().map(|path| path.display().to_string())),
    ];
    for (name, value) in fields.iter().filter_map(|(name, value)| Some((name, value.as_ref()?))) {
        let _ = writeln!(out, "{name:<9}{value}");
    }
    out + "\n"
        + &match text {
            Some(text) => text::printable(text),
            None if *intact => format!("[{}, not text]", count(evidence.bytes as usize, "byte")),
            None if evidence.pruned => "[the stored copy has been pruned]".into(),
            None => "✗ the stored copy is missing or altered".into(),
        }
}

fn checks(packet: &Packet) -> String {
    let width = packet.checks.iter().map(|check| check.name.chars().count()).max().unwrap_or(0);
    let line = |check: &CheckResult| {
        let log =
            check.evidence_id.map(|id| format!("  {}  {id}", check.seconds())).unwrap_or_default();
        format!("{} {:<width$}  {}{log}\n", check.status.mark(), check.name, check.status)
    };
    packet.checks.iter().map(line).collect()
}

fn gaps(gaps: &[Gap]) -> String {
    let shown =
        gaps.iter().take(MAX_GAPS).map(|gap| format!("  {}\n    run: {}\n", gap.text, gap.command));
    let more = gaps.get(MAX_GAPS).map(|_| format!("  and {} more\n", gaps.len() - MAX_GAPS));
    shown.chain(more).collect()
}

fn verified(Verified { outcome, packet, evidence_id, goal }: &Verified) -> String {
    let mut out = checks(packet);
    for (name, tail) in packet
        .failures()
        .filter_map(|it| Some((&it.name, it.tail.as_ref().filter(|it| !it.is_empty())?)))
    {
        let _ = writeln!(out, "\n── {name} ──\n{tail}");
    }
    let changed = count(packet.changed_paths.len(), "changed path");
    let _ = writeln!(
        out,
        "\n{outcome} · tree {} · {changed} · packet {evidence_id}",
        short(&packet.tree)
    );
    out.extend(packet.risks.iter().map(|risk| format!("  risk: {risk}\n")));
    out += &gaps(&packet.gaps);
    if let Some(goal) = goal.as_ref().filter(|goal| goal.status == GoalStatus::Closed) {
        let _ = writeln!(out, "{} closed: {}", goal.goal_id, title(&goal.title));
    }
    out
}

/// Each label with its lines beside it; one with no lines is left out.
pub fn labelled<const N: usize>(rows: [(&str, Vec<String>); N]) -> String {
    let rows = rows.iter().filter(|(_, lines)| !lines.is_empty());
    rows.map(|(label, lines)| format!("{label:<9}{}\n", lines.join("\n         "))).collect()
}

fn status(status: &Status) -> String {
    let Overview { now, done, next, human, risks } = status.overview();
    let verdict = vec![status.verdict_line()];
    let mut out = labelled([
        ("Now", now),
        ("Verdict", verdict),
        ("Done", done),
        ("Next", next),
        ("Human", human),
        ("Risks", risks),
    ]);
    let details = [
        status.packet.as_ref().filter(|_| status.checked).map(checks),
        (!status.tasks.is_empty()).then(|| tasks(&status.tasks)),
        (!status.criteria.is_empty()).then(|| criteria(&status.criteria)),
        (status.gaps.len() > 1).then(|| format!("Missing\n{}", gaps(&status.gaps))),
    ];
    out.extend(details.into_iter().flatten().map(|block| format!("\n{block}")));
    out
}

fn readiness(readiness: &Readiness) -> String {
    let group = |(heading, findings): (&str, &[Finding])| {
        let lines = findings.iter().map(|Finding { name, status, detail, command }| {
            let mark = match status {
                Ready::Ready => "✓ ready",
                Ready::NotTried => "○ not tried",
                Ready::Pending => "▲ pending",
                Ready::Problem => "✗ problem",
            };
            let command = command.as_ref().map(|it| format!("; run: {it}")).unwrap_or_default();
            format!("  {mark:<12} {name}: {detail}{command}\n")
        });
        format!("{heading}\n{}", lines.collect::<String>())
    };
    readiness.groups().map(group).join("\n")
}
