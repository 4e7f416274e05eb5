//! A manifest file as it is written, and the checks that it must pass.

use std::ops::Range;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use crate::State;
use crate::dialog::{DialogShape, Menu};
use crate::input_box::InputShape;
use crate::launch::LaunchShape;
use crate::pattern::Pattern;
use crate::region::Region;
use crate::tracker::Reason;
use crate::transcript::TranscriptShape;

const MAX_RULES: usize = 128;
const MAX_DEPTH: usize = 8;
const MAX_GATES: usize = 512;
const MAX_STRINGS_PER_GATE: usize = 32;
const MAX_STRINGS: usize = 1024;
const MAX_STRING_CHARS: usize = 512;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Source {
    pub id: Spanned<String>,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// A bundled manifest whose rules follow this one's, and whose screen shapes fill its gaps.
    pub like: Option<Spanned<String>>,
    pub version: Option<Spanned<String>>,
    min_engine_version: Option<u32>,
    #[serde(rename = "updated_at")]
    _updated_at: Option<String>,
    pub processes: Option<Vec<String>>,
    pub scripts: Option<Vec<String>>,
    pub command: Option<Vec<String>>,
    pub resume: Option<Vec<String>>,
    pub fallback: Option<State>,
    pub reports_ready: Option<bool>,
    pub ignore_reports: Option<Pattern>,
    pub input: Option<InputShape>,
    pub dialog: Option<DialogShape>,
    pub transcript: Option<TranscriptShape>,
    pub launch: Option<LaunchShape>,
    pub headless: Option<toml::Table>,
    pub usage: Option<toml::Table>,
    pub interrupt: Option<String>,
    pub rules: Option<Spanned<Vec<Spanned<Rule>>>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    id: String,
    state: Option<State>,
    #[serde(default)]
    priority: i32,
    #[serde(default)]
    visible_idle: bool,
    #[serde(default)]
    visible_blocker: bool,
    #[serde(default)]
    visible_working: bool,
    #[serde(default)]
    skip_state_update: bool,
    #[serde(default)]
    covers_dialog: bool,
    #[serde(default)]
    outranks_report: bool,
    #[serde(default)]
    coloured: bool,
    while_changing_ms: Option<u16>,
    reason: Option<Reason>,
    #[serde(default)]
    menu: Menu,
    // `flatten` would lose the positions and the check for unknown keys.
    region: Option<Spanned<String>>,
    #[serde(default)]
    contains: Vec<Spanned<String>>,
    #[serde(default)]
    regex: Vec<Pattern>,
    #[serde(default)]
    line_regex: Vec<Pattern>,
    #[serde(default)]
    all: Vec<Gate>,
    #[serde(default)]
    any: Vec<Gate>,
    #[serde(default)]
    not: Vec<Gate>,
}

#[derive(Debug, Deserialize)]
#[serde(from = "WrittenRule")]
pub(crate) struct Rule {
    pub id: String,
    pub state: State,
    pub priority: i32,
    /// Strong evidence: the `visible_*` key that goes with `state` is set.
    pub visible: bool,
    pub skip_state_update: bool,
    may_skip: bool,
    /// If the agent is blocked, what shows is not its dialog.
    pub covers_dialog: bool,
    /// It holds even while the agent reports that it works.
    pub outranks_report: bool,
    /// The region's first character must not have the default colour.
    pub coloured: bool,
    /// It only keeps an agent at work, and only until its region has stood still this long.
    pub while_changing: Option<Duration>,
    pub reason: Option<Reason>,
    pub menu: Menu,
    pub gate: Gate,
}

impl From<WrittenRule> for Rule {
    fn from(rule: WrittenRule) -> Self {
        let WrittenRule { region, contains, regex, line_regex, all, any, not, .. } = rule;
        let any_visible = rule.visible_idle || rule.visible_blocker || rule.visible_working;
        Self {
            id: rule.id,
            state: rule.state.unwrap_or_default(),
            priority: rule.priority,
            visible: match rule.state {
                Some(State::Idle) => rule.visible_idle,
                Some(State::Working) => rule.visible_working,
                Some(State::Blocked) => rule.visible_blocker,
                Some(State::Unknown) | None => false,
            },
            skip_state_update: rule.skip_state_update,
            may_skip: rule.state == Some(State::Unknown) && !any_visible,
            covers_dialog: rule.covers_dialog,
            outranks_report: rule.outranks_report,
            coloured: rule.coloured,
            while_changing: rule.while_changing_ms.map(|it| Duration::from_millis(it.into())),
            reason: rule.reason,
            menu: rule.menu,
            gate: Gate { region, contains, regex, line_regex, all, any, not },
        }
    }
}

impl Rule {
    pub fn region_name(&self) -> &str {
        self.gate.region.as_ref().map_or("whole_recent", |name| name.get_ref().trim())
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Gate {
    /// Left out, it is the enclosing gate's.
    pub region: Option<Spanned<String>>,
    pub contains: Vec<Spanned<String>>,
    pub regex: Vec<Pattern>,
    pub line_regex: Vec<Pattern>,
    pub all: Vec<Gate>,
    pub any: Vec<Gate>,
    pub not: Vec<Gate>,
}

/// What is wrong with a file, and on which line.
#[derive(Debug)]
pub(crate) struct Fault {
    pub line: usize,
    pub reason: String,
}

impl Fault {
    pub fn at(text: &str, span: Range<usize>, reason: impl Into<String>) -> Self {
        let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        Self { line, reason: reason.into() }
    }
}

impl Source {
    /// Reads a file without compiling its patterns.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        toml::from_str(text)
            .map_err(|error| Fault::at(text, error.span().unwrap_or(0..0), error.message()))
    }

    /// Takes in what `like` lends it.
    pub fn completed(mut self) -> Self {
        let lent = self
            .like
            .as_ref()
            .and_then(|it| Self::parse(crate::catalog::bundled_text(it.get_ref())?).ok());
        let Some(Self { rules, input, dialog, transcript, .. }) = lent.map(Self::completed) else {
            return self;
        };
        match &mut self.rules {
            Some(own) => own.get_mut().extend(rules.into_iter().flat_map(Spanned::into_inner)),
            None => self.rules = rules,
        }
        Self {
            input: self.input.or(input),
            dialog: self.dialog.or(dialog),
            transcript: self.transcript.or(transcript),
            ..self
        }
    }

    /// Checks everything that parsing doesn't, and compiles every pattern.
    pub fn check(&self, text: &str) -> Result<(), Fault> {
        let mut check = Check { text, engine: self.min_engine_version, gates: 0, strings: 0 };
        let id = self.id.get_ref().trim();
        check.that(
            !id.is_empty() && !id.contains(char::is_control),
            self.id.span(),
            "`id` must be a name",
        )?;
        if let Some(version) = &self.version {
            let numeric = version.get_ref().split('.').all(|part| part.parse::<u64>().is_ok());
            check.that(numeric, version.span(), "`version` must be digits and dots")?;
        }
        for (key, argv) in [("command", &self.command), ("resume", &self.resume)] {
            let filled = argv.as_ref().is_none_or(|argv| !argv.is_empty());
            check.that(filled, self.id.span(), &format!("`{key}` must name a program"))?;
        }
        if let Some(like) = &self.like {
            check.that(
                crate::catalog::bundled_text(like.get_ref()).is_some(),
                like.span(),
                "`like` must be a bundled agent's id, or `shared`",
            )?;
        }
        let shapes = self
            .input
            .iter()
            .flat_map(InputShape::patterns)
            .chain(self.dialog.iter().flat_map(DialogShape::patterns))
            .chain(self.transcript.iter().flat_map(TranscriptShape::patterns));
        for pattern in shapes.chain(&self.ignore_reports) {
            check.pattern(pattern)?;
        }
        let Some(rules) = &self.rules else { return Ok(()) };
        let count = rules.get_ref().len();
        check.that(
            (1..=MAX_RULES).contains(&count),
            rules.span(),
            &format!("a manifest takes 1 to {MAX_RULES} rules, not {count}"),
        )?;
        for rule in rules.get_ref() {
            let (span, rule) = (rule.span(), rule.get_ref());
            check.that(
                !rule.id.trim().is_empty(),
                span.clone(),
                "a rule's `id` must not be blank",
            )?;
            check.that(
                rule.may_skip || !rule.skip_state_update,
                span.clone(),
                "`skip_state_update` needs `state = \"unknown\"` and no `visible_*`",
            )?;
            check.positive_gate(&rule.gate, &span, 0)?;
        }
        Ok(())
    }
}

struct Check<'a> {
    text: &'a str,
    engine: Option<u32>,
    gates: usize,
    strings: usize,
}

impl Check<'_> {
    fn that(&self, holds: bool, span: Range<usize>, reason: &str) -> Result<(), Fault> {
        if holds { Ok(()) } else { Err(Fault::at(self.text, span, reason)) }
    }

    fn string(&self, string: &Spanned<String>) -> Result<(), Fault> {
        let short = string.get_ref().chars().count() <= MAX_STRING_CHARS;
        self.that(
            short,
            string.span(),
            &format!("a string may have {MAX_STRING_CHARS} characters at most"),
        )
    }

    fn pattern(&self, pattern: &Pattern) -> Result<(), Fault> {
        self.string(pattern.source())?;
        let Err(error) = pattern.compiled() else { return Ok(()) };
        // The lines before the last only draw an arrow under the pattern.
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        let source = pattern.source();
        Err(Fault::at(
            self.text,
            source.span(),
            format!("invalid regex {:?}: {cause}", source.get_ref()),
        ))
    }

    fn positive_gate(
        &mut self,
        gate: &Gate,
        rule: &Range<usize>,
        depth: usize,
    ) -> Result<(), Fault> {
        self.that(
            gate.is_positive(),
            rule.clone(),
            "a rule or gate needs `contains`, `regex`, `line_regex`, `all` or `any`",
        )?;
        self.gate(gate, rule, depth)
    }

    fn gate(&mut self, gate: &Gate, rule: &Range<usize>, depth: usize) -> Result<(), Fault> {
        self.gates += 1;
        self.strings += gate.strings();
        for (count, limit, what) in [
            (depth, MAX_DEPTH, "levels of gates"),
            (self.gates, MAX_GATES, "gates in a file"),
            (gate.strings(), MAX_STRINGS_PER_GATE, "strings in a gate"),
            (self.strings, MAX_STRINGS, "strings in a file"),
        ] {
            self.that(count <= limit, rule.clone(), &format!("more than {limit} {what}"))?;
        }
        if let Some(name) = &gate.region {
            let region = Region::parse(name.get_ref());
            self.that(
                region.is_some(),
                name.span(),
                &format!("unknown region {:?}", name.get_ref()),
            )?;
            let too_new = matches!(region, Some(Region::TopNonEmptyLines(_)))
                && self.engine.is_some_and(|engine| engine < 3);
            self.that(!too_new, name.span(), "this region needs `min_engine_version = 3`")?;
        }
        gate.contains.iter().try_for_each(|string| self.string(string))?;
        gate.regex.iter().chain(&gate.line_regex).try_for_each(|pattern| self.pattern(pattern))?;
        for inner in gate.all.iter().chain(&gate.any) {
            self.positive_gate(inner, rule, depth + 1)?;
        }
        for inner in &gate.not {
            self.that(
                inner.is_positive() || !inner.not.is_empty(),
                rule.clone(),
                "a gate under `not` is empty",
            )?;
            self.gate(inner, rule, depth + 1)?;
        }
        Ok(())
    }
}

impl Gate {
    fn strings(&self) -> usize {
        self.contains.len() + self.regex.len() + self.line_regex.len()
    }

    fn is_positive(&self) -> bool {
        self.strings() + self.all.len() + self.any.len() > 0
    }
}
