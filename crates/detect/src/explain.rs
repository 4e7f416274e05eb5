//! Why a screen reads as the state that it does.

use schemars::JsonSchema;
use serde::Serialize;

use crate::region::View;
use crate::rules::{Memory, Scan};
use crate::screen::{Screen, Snapshot};
use crate::source::Rule;
use crate::{Catalog, Manifest, State};

const PREVIEW_CHARS: usize = 240;

/// The object that `agent explain --json` prints.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Explanation {
    pub agent: Option<String>,
    pub state: State,
    /// `dialog`, `hook`, `osc_7501`, `rule` or `fallback`.
    pub decided_by: Option<&'static str>,
    /// How long ago the deciding evidence set the state.
    pub evidence_age_ms: Option<u64>,
    pub manifest_source: Option<String>,
    pub manifest_version: Option<String>,
    pub cached_remote_version: Option<String>,
    pub remote_update_status: Option<String>,
    pub remote_update_error: Option<String>,
    pub warning: Option<String>,
    pub visible_idle: bool,
    pub visible_blocker: bool,
    pub visible_working: bool,
    pub skip_state_update: bool,
    pub screen_detection_skipped: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub screen_detection_skip_reason: Option<&'static str>,
    pub local_override_shadowing_remote: bool,
    pub matched_rule: Option<MatchedRule>,
    pub skipped_update_reason: Option<String>,
    pub fallback_reason: Option<&'static str>,
    pub evaluated_rules: Vec<EvaluatedRule>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct MatchedRule {
    pub id: String,
    pub priority: i32,
    pub region: String,
    pub state: State,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct EvaluatedRule {
    #[serde(flatten)]
    pub rule: MatchedRule,
    pub matched: bool,
    pub evidence: Evidence,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "RuleEvidence")]
pub struct Evidence {
    pub contains: Vec<String>,
    pub regex: Vec<String>,
    pub line_regex: Vec<String>,
    pub all_count: usize,
    pub any_count: usize,
    pub not_count: usize,
    pub region_bytes: usize,
    pub region_preview: String,
}

impl Catalog {
    /// What the rules of the agent with this name make of one screen.
    pub fn explain(&self, agent: &str, screen: &dyn Screen) -> Explanation {
        let explanation = match self.get(agent) {
            Some(manifest) => Explanation::of(&manifest, screen),
            None => Explanation {
                agent: Some(agent.to_owned()),
                fallback_reason: Some("unknown_agent"),
                ..Explanation::default()
            },
        };
        Explanation { warning: self.warning(self.resolve(agent).unwrap_or(agent)), ..explanation }
    }

    /// Why the user's file for this agent was refused, if it was.
    pub fn warning(&self, id: &str) -> Option<String> {
        self.problems().iter().find(|problem| problem.agent == id).map(ToString::to_string)
    }
}

impl Explanation {
    pub(crate) fn of(manifest: &Manifest, screen: &dyn Screen) -> Self {
        let snapshot = Snapshot::of(screen);
        let input_box = manifest.input().and_then(|shape| shape.find(&snapshot, screen.cursor()));
        let view = View { screen, snapshot: &snapshot, input_box: input_box.as_ref() };
        let mut memory = Memory::default();
        let mut scan = Scan::new(manifest, &view, &mut memory);
        let winner = scan.winner().map(|at| manifest.rules()[at].get_ref());
        let evaluate = |(at, rule): (usize, &toml::Spanned<Rule>)| EvaluatedRule {
            rule: rule.get_ref().into(),
            matched: scan.matches(at),
            evidence: Evidence::of(rule.get_ref(), &manifest.index().region_of(at).text(&view)),
        };
        let state = winner.map_or(manifest.fallback(), |rule| rule.state);
        let visible = |wanted| state == wanted && winner.is_some_and(|rule| rule.visible);
        let skipping = winner.filter(|rule| rule.skip_state_update);
        Self {
            agent: Some(manifest.id().to_owned()),
            state,
            decided_by: Some(crate::Decider::of_rule(winner).into()),
            manifest_source: Some(manifest.origin().to_string()),
            manifest_version: manifest.version().map(str::to_owned),
            visible_idle: visible(State::Idle),
            visible_blocker: visible(State::Blocked),
            visible_working: visible(State::Working),
            skip_state_update: skipping.is_some(),
            skipped_update_reason: skipping.map(|rule| format!("matched_rule:{}", rule.id)),
            matched_rule: winner.map(Into::into),
            fallback_reason: match (winner, state) {
                (Some(_), _) => None,
                (None, State::Idle) => Some("default_known_agent_idle_fallback"),
                (None, _) => Some("manifest_fallback"),
            },
            evaluated_rules: manifest.rules().iter().enumerate().map(evaluate).collect(),
            ..Self::default()
        }
    }
}

impl From<&Rule> for MatchedRule {
    fn from(rule: &Rule) -> Self {
        Self {
            id: rule.id.clone(),
            priority: rule.priority,
            region: rule.region_name().to_owned(),
            state: rule.state,
        }
    }
}

impl Evidence {
    fn of(rule: &Rule, region: &str) -> Self {
        let gate = &rule.gate;
        let sources = |patterns: &[crate::pattern::Pattern]| {
            patterns.iter().map(|pattern| pattern.source().get_ref().clone()).collect()
        };
        Self {
            contains: gate.contains.iter().map(|literal| literal.get_ref().clone()).collect(),
            regex: sources(&gate.regex),
            line_regex: sources(&gate.line_regex),
            all_count: gate.all.len(),
            any_count: gate.any.len(),
            not_count: gate.not.len(),
            region_bytes: region.len(),
            region_preview: match region.char_indices().nth(PREVIEW_CHARS) {
                Some((cut, _)) => format!("{}...", &region[..cut]),
                None => region.to_owned(),
            },
        }
    }
}
