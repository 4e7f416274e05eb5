//! The lint's rules, one function each.

use std::collections::HashSet;

use oxc_span::Span;

use super::facts::{Facts, Site};
use super::{Finding, Rule};
use crate::Meta;
use crate::script::LineIndex;

const BANNED_GLOBALS: [&str; 12] = [
    "eval",
    "Function",
    "require",
    "process",
    "fetch",
    "setInterval",
    "performance",
    "crypto",
    "XMLHttpRequest",
    "WebSocket",
    "Deno",
    "Bun",
];
const TOP_MODELS: [&str; 2] = ["opus", "fable"];
const VERIFYING_WORDS: [&str; 9] =
    ["verif", "review", "refut", "check", "test", "validat", "judg", "critic", "critiq"];
/// How many lines from its statement the `log` about a drop may stand.
const REPORT_LINES_BEFORE: usize = 3;
const REPORT_LINES_AFTER: usize = 5;
/// Through how many variables a value is followed.
const MAX_HOPS: usize = 4;

pub fn judge(facts: &Facts, meta: Option<&(Meta, Span)>, lines: &LineIndex<'_>) -> Vec<Finding> {
    let mut findings = banned_apis(facts);
    findings.extend(untyped_handoffs(facts));
    findings.extend(unexplained_barriers(facts, lines));
    findings.extend(one_top_model(facts));
    findings.extend(silent_drops(facts, lines));
    findings.extend(unguarded_loops(facts));
    if let Some((meta, span)) = meta {
        findings.extend(phase_mismatches(facts, meta, *span));
        findings.extend(no_verify_stage(facts, meta, *span));
    }
    findings
}

fn banned_apis(facts: &Facts) -> Vec<Finding> {
    let unrepeatable = facts.nondeterministic.iter().map(|(api, span)| {
        let message = format!("`{api}` would break resuming; pass the value in through `args`");
        Finding::new(Rule::Nondeterministic, *span, message)
    });
    let modules = facts.module_syntax.iter().map(|span| {
        Finding::new(Rule::Syntax, *span, "a workflow imports nothing, and exports only `meta`")
    });
    let globals = (facts.references.iter())
        .filter(|(name, _)| BANNED_GLOBALS.contains(&&**name) && !facts.declared.contains(name))
        .map(|(name, span)| {
            Finding::new(Rule::BannedApi, *span, format!("`{name}` is not available in a workflow"))
        });
    unrepeatable.chain(modules).chain(globals).collect()
}

fn phase_mismatches(facts: &Facts, meta: &Meta, meta_span: Span) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut used = HashSet::new();
    for (title, span) in &facts.phases {
        let Some(title) = title else { continue };
        if used.insert(title) && !meta.phases.iter().any(|phase| phase.title == *title) {
            let message = format!("phase \"{title}\" is not in `meta.phases`");
            findings.push(Finding::new(Rule::PhaseMismatch, *span, message));
        }
    }
    // A computed title could be any of them.
    if facts.phases.iter().all(|(title, _)| title.is_some()) {
        for phase in meta.phases.iter().filter(|phase| !used.contains(&phase.title)) {
            let message =
                format!("`meta.phases` lists \"{}\", which is never entered", phase.title);
            findings.push(Finding::new(Rule::PhaseMismatch, meta_span, message));
        }
    }
    findings
}

/// `origin`, and each use of a name that its value reaches. `passes` says through which uses
/// the value travels on.
fn reach(facts: &Facts, origin: Span, passes: impl Fn(Span) -> bool) -> Vec<Span> {
    let mut reached = vec![origin];
    let mut names = HashSet::new();
    let mut frontier = vec![origin];
    for _ in 0..MAX_HOPS {
        let fresh: HashSet<&str> = (facts.bindings.iter())
            .filter(|(_, value)| frontier.iter().any(|span| value.contains_inclusive(*span)))
            .map(|(name, _)| name.as_str())
            .filter(|name| names.insert(*name))
            .collect();
        let uses = facts.references.iter().filter(|(name, _)| fresh.contains(name.as_str()));
        frontier = uses.map(|(_, span)| *span).collect();
        reached.extend(&frontier);
        frontier.retain(|span| passes(*span));
    }
    reached
}

fn untyped_handoffs(facts: &Facts) -> impl Iterator<Item = Finding> {
    let feeds_agent = |span: Span| {
        facts.agents.iter().any(|agent| agent.span != span && agent.span.contains_inclusive(span))
    };
    let feeds_stage = |span| facts.inner_stages.iter().any(|stage| stage.contains_inclusive(span));
    (facts.agents.iter())
        .filter(move |agent| {
            agent.lacks_schema
                && (feeds_stage(agent.span)
                    || reach(facts, agent.span, |_| true).into_iter().any(feeds_agent))
        })
        .map(|agent| {
            let message = "this result is handed on as free text; give the call a `schema`";
            Finding::new(Rule::UntypedHandoff, agent.span, message)
        })
}

fn unexplained_barriers(facts: &Facts, lines: &LineIndex<'_>) -> Vec<Finding> {
    let is_explained = |site: &Site| {
        let line = lines.line(site.span.start);
        let above_statement = lines.line(site.statement.start) - 1;
        facts
            .comments
            .iter()
            .map(|comment| lines.line(comment.end))
            .any(|comment| comment == line || comment == line - 1 || comment == above_statement)
    };
    let message = "`parallel` waits for its slowest item; say why in a comment, or use `pipeline`";
    let unexplained = facts.barriers.iter().filter(|site| !is_explained(site));
    unexplained.map(|site| Finding::new(Rule::UnexplainedBarrier, site.span, message)).collect()
}

fn no_verify_stage(facts: &Facts, meta: &Meta, meta_span: Span) -> Option<Finding> {
    let declared = meta.phases.iter().map(|phase| &phase.title);
    let entered = facts.phases.iter().filter_map(|(title, _)| title.as_ref());
    let named = facts.agents.iter().map(|agent| &agent.naming);
    let verifies = declared.chain(entered).chain(named).any(|name| {
        let name = name.to_lowercase();
        let mut words = name.split(|c: char| !c.is_alphabetic());
        words.any(|word| VERIFYING_WORDS.iter().any(|stem| word.starts_with(stem)))
    });
    let message = "nothing verifies the agents' work; add a `check()` or a Verify phase";
    (!facts.agents.is_empty() && facts.commands.is_empty() && !verifies)
        .then(|| Finding::new(Rule::NoVerifyStage, meta_span, message))
}

fn one_top_model(facts: &Facts) -> Option<Finding> {
    let [first, _, ..] = &facts.agents[..] else { return None };
    let model = first.model.as_ref().filter(|name| TOP_MODELS.iter().any(|m| name.contains(m)))?;
    let message = format!("every role uses {model}; give the simpler ones a cheaper tier");
    (facts.agents.iter().all(|agent| agent.model == first.model))
        .then(|| Finding::new(Rule::OneTopModel, first.span, message))
}

fn silent_drops(facts: &Facts, lines: &LineIndex<'_>) -> Vec<Finding> {
    let is_reported = |site: &Site| {
        let first = lines.line(site.statement.start).saturating_sub(REPORT_LINES_BEFORE);
        let nearby = first..=lines.line(site.statement.end) + REPORT_LINES_AFTER;
        facts.reports.iter().any(|report| nearby.contains(&lines.line(report.start)))
    };
    (facts.drops.iter())
        .filter(|(_, site)| !is_reported(site))
        .map(|(what, site)| {
            let message = format!("{what} drops work silently; `log` how much was lost");
            Finding::new(Rule::SilentDrop, site.span, message)
        })
        .collect()
}

fn unguarded_loops(facts: &Facts) -> Vec<Finding> {
    if facts.open_loops.is_empty() {
        return Vec::new();
    }
    // A use of a global, or of a function that wraps one.
    let uses_of = |globals: &[&str]| -> Vec<Span> {
        let direct = facts.references.iter().filter(|(name, _)| globals.contains(&name.as_str()));
        let is_call = |span: Span| facts.calls.contains(&span);
        let reached = direct.flat_map(|(_, origin)| {
            let wrappers = reach(facts, *origin, is_call).into_iter().filter(|span| is_call(*span));
            wrappers.chain([*origin])
        });
        reached.collect()
    };
    let (spending, guards) = (uses_of(&["agent", "workflow"]), uses_of(&["budget"]));
    let holds = |body: Span, uses: &[Span]| uses.iter().any(|span| body.contains_inclusive(*span));
    let message = "this loop calls agents with no budget guard; test `budget.remaining()` in it";
    (facts.open_loops.iter())
        .filter(|(body, _)| holds(*body, &spending) && !holds(*body, &guards))
        .map(|(_, header)| Finding::new(Rule::UnguardedLoop, *header, message))
        .collect()
}
