//! The `[headless]` table of an agent manifest: how to ask that agent one question, and how to
//! read the answer out of what it prints.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{AgentCall, Tokens, schema};

/// Linux limits one argument to 128 KiB.
const MAX_SCHEMA_ARGUMENT_BYTES: usize = 100_000;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Headless {
    /// The prompt goes to stdin, unless an argument holds `{prompt}`.
    command: Vec<String>,
    #[serde(default)]
    model_args: Vec<String>,
    #[serde(default)]
    effort_args: Vec<String>,
    #[serde(default)]
    schema_args: Vec<String>,
    #[serde(default)]
    tools_args: Vec<String>,
    /// What lets it edit files without asking.
    edit_args: Option<Vec<String>>,
    /// The agent's own names for a role's tools. Without it, a role's names are passed as they are.
    tools: Option<BTreeMap<String, String>>,
    /// `schema_args` suit only schemas that [`schema::is_strict`] accepts.
    #[serde(default)]
    strict_schema: bool,
    #[serde(default)]
    models: BTreeMap<String, String>,
    #[serde(default)]
    efforts: BTreeMap<String, String>,
    /// Words of the error by which the agent says that a tier's model is not on offer.
    #[serde(default)]
    unknown_model: Vec<String>,
    #[serde(default)]
    output: Selectors,
    trust: Option<Trust>,
}

/// For an agent that refuses a folder which its user has not trusted.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Trust {
    /// Under the home folder: a JSON object with a value for each folder.
    file: String,
    /// The values that trust that folder, and those that trust its parent.
    values: Vec<String>,
    parent_values: Vec<String>,
    /// What makes it trust the folder of one run.
    args: Vec<String>,
}

/// Where things stand in the JSON that the agent prints. With no `answer`, stdout is the answer.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Selectors {
    /// The last match of the first selector that has one.
    answer: Vec<Selector>,
    /// Counts only if no answer follows it, as agents also report errors that they retry.
    error: Vec<Selector>,
    input_tokens: Vec<Selector>,
    output_tokens: Vec<Selector>,
    /// Tools that the agent was not allowed to use.
    denied: Vec<Selector>,
    /// What a watcher is shown.
    activity: Vec<Selector>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Selector {
    #[serde(default)]
    when: Map<String, Value>,
    /// Keys joined by dots; `*` is every element or value.
    at: String,
}

impl Selector {
    fn select<'a>(&self, event: &'a Value) -> Vec<&'a Value> {
        let holds = |(path, wanted): (&String, &Value)| follow(event, path).contains(&wanted);
        if self.when.iter().all(holds) { follow(event, &self.at) } else { Vec::new() }
    }
}

fn follow<'a>(root: &'a Value, path: &str) -> Vec<&'a Value> {
    path.split('.').fold(vec![root], |values, key| {
        let step = |value: &'a Value| match (key, value) {
            ("*", Value::Array(items)) => items.iter().collect(),
            ("*", Value::Object(fields)) => fields.values().collect(),
            _ => Vec::from_iter(value.get(key)),
        };
        values.into_iter().flat_map(step).filter(|value| !value.is_null()).collect()
    })
}

fn select<'a>(selectors: &[Selector], event: &'a Value) -> Vec<&'a Value> {
    selectors.iter().flat_map(|selector| selector.select(event)).collect()
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Paths that the caller provides for `{schema_file}` and `{usage_file}`.
pub struct Files<'a> {
    pub schema: &'a str,
    pub usage: &'a str,
}

#[derive(Debug)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub stdin: String,
    /// Options of the call that this agent has no flag for.
    pub ignored: Vec<&'static str>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Reading {
    pub answer: Option<String>,
    pub error: Option<String>,
    pub tokens: Tokens,
    pub denied: Vec<String>,
}

impl Headless {
    pub fn program(&self) -> Option<&str> {
        self.command.first().map(String::as_str)
    }

    /// Gives `false` if the manifest does not say how.
    pub fn allow_edits(&mut self) -> bool {
        self.edit_args.take().map(|flags| self.command.extend(flags)).is_some()
    }

    /// Has a worktree trusted just if its project is. `read` gives a file under the home folder.
    pub fn inherit_trust(&mut self, project: &Path, read: impl FnOnce(&str) -> String) {
        let Some(Trust { file, values, parent_values, args }) = self.trust.take() else { return };
        let folders: BTreeMap<PathBuf, String> =
            serde_json::from_str(&read(&file)).unwrap_or_default();
        let reach = |folder: &PathBuf, value| {
            if parent_values.contains(value) { folder.parent().unwrap_or(folder) } else { folder }
                .to_owned()
        };
        let nearest =
            folders.iter().rfind(|(folder, value)| project.starts_with(reach(folder, value)));
        if nearest.is_some_and(|(_, value)| values.contains(value) || parent_values.contains(value))
        {
            self.command.extend(args);
        }
    }

    pub fn override_models(&mut self, models: &BTreeMap<String, String>) {
        self.models.extend(models.clone());
    }

    /// Whether `error` says that the model which `tier` maps to is not on offer.
    pub fn lacks_model(&self, tier: &str, error: &str) -> bool {
        self.models.contains_key(tier) && self.unknown_model.iter().any(|text| error.contains(text))
    }

    /// A role's tools by the agent's names. One that the agent lacks is left out, which allows less.
    fn own_tools(&self, tools: &str) -> Result<String, String> {
        if self.tools_args.is_empty() {
            return Err("it has no flag that limits its tools".to_owned());
        }
        let Some(names) = &self.tools else { return Ok(tools.to_owned()) };
        let own = |tool| names.get(tool).or_else(|| names.values().find(|own| *own == tool));
        let own: BTreeSet<_> = tools.split(',').filter_map(own).map(String::as_str).collect();
        // An empty list would read as no limit.
        if own.is_empty() {
            return Err("it has none of those tools".to_owned());
        }
        Ok(Vec::from_iter(own).join(","))
    }

    /// Fails, with the reason, if the agent can't be held to the tools of the call's role.
    pub fn invocation(&self, call: &AgentCall, files: &Files<'_>) -> Result<Invocation, String> {
        fn mapped<'a>(table: &'a BTreeMap<String, String>, name: &'a Option<String>) -> &'a str {
            name.as_ref().map_or("", |name| table.get(name).unwrap_or(name))
        }
        let schema = call.schema.as_ref().map(Value::to_string).unwrap_or_default();
        let is_native = !self.schema_args.is_empty()
            && schema.len() <= MAX_SCHEMA_ARGUMENT_BYTES
            && (!self.strict_schema || call.schema.as_ref().is_some_and(schema::is_strict));
        let mut prompt = call.prompt.clone();
        if !is_native && !schema.is_empty() {
            prompt += "\n\nYour final message must be only a JSON object matching this schema.\n";
            prompt += &schema;
        }
        let (model, effort) =
            (mapped(&self.models, &call.model), mapped(&self.efforts, &call.effort));
        let tools = call.role.as_ref().and_then(|role| role.tools.as_deref());
        let tools = tools.map(|tools| self.own_tools(tools)).transpose()?;

        let (mut words, mut ignored) = (self.command.clone(), Vec::new());
        for (name, value, flags) in [
            ("model", model, &self.model_args),
            ("effort", effort, &self.effort_args),
            ("schema", if is_native { schema.as_str() } else { "" }, &self.schema_args),
        ] {
            match (value, &flags[..]) {
                ("", _) => {}
                (_, []) => ignored.push(name),
                _ => words.extend_from_slice(flags),
            }
        }
        words.extend(tools.iter().flat_map(|_| self.tools_args.clone()));
        let values = [
            ("{prompt}", prompt.as_str()),
            ("{model}", model),
            ("{effort}", effort),
            ("{schema}", &schema),
            ("{tools}", tools.as_deref().unwrap_or_default()),
            ("{schema_file}", files.schema),
            ("{usage_file}", files.usage),
        ];
        // One placeholder a word, so that a prompt that mentions `{model}` stays as it is.
        let fill = |word: &String| match values.iter().find(|(name, _)| word.contains(name)) {
            Some((name, value)) => word.replace(name, value),
            None => word.clone(),
        };
        let argv = words.iter().map(fill).collect();
        let is_argument = words.iter().any(|word| word.contains("{prompt}"));
        Ok(Invocation { argv, stdin: if is_argument { String::new() } else { prompt }, ignored })
    }

    /// Reads all that the agent printed, and its usage file.
    pub fn read(&self, stdout: &str, usage_file: &str) -> Reading {
        let selectors = &self.output;
        if selectors.answer.is_empty() {
            let answer = Some(stdout.strip_suffix('\n').unwrap_or(stdout).to_owned());
            return Reading { answer, ..Reading::default() };
        }
        let events: Vec<Value> = events(stdout).into_iter().chain(events(usage_file)).collect();
        let last = |selector: &Selector| {
            let mut events = events.iter().enumerate().rev();
            events.find_map(|(index, event)| Some((index, as_text(selector.select(event).pop()?))))
        };
        let all = |selectors| events.iter().flat_map(move |event| select(selectors, event));
        let sum = |selectors| all(selectors).filter_map(Value::as_u64).fold(0, u64::saturating_add);
        let answer = selectors.answer.iter().find_map(last);
        let error = (selectors.error.iter().filter_map(last).max())
            .filter(|(failed, _)| answer.as_ref().is_none_or(|(answered, _)| failed >= answered));
        Reading {
            answer: answer.map(|(_, text)| text),
            error: error.map(|(_, text)| text),
            tokens: Tokens {
                input: sum(&selectors.input_tokens),
                output: sum(&selectors.output_tokens),
            },
            denied: all(&selectors.denied).map(as_text).collect(),
        }
    }

    /// What a watcher should see of one line of stdout.
    pub fn activity(&self, line: &str) -> Vec<String> {
        if self.output.answer.is_empty() {
            return vec![line.to_owned()];
        }
        let event = serde_json::from_str(line).unwrap_or_default();
        select(&self.output.activity, &event).into_iter().map(as_text).collect()
    }
}

/// The JSON values that begin a line, on one line or many. An array stands for its elements.
fn events(output: &str) -> Vec<Value> {
    let (mut events, mut rest) = (Vec::new(), output);
    while !rest.is_empty() {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter();
        let parsed = rest.starts_with(['{', '[']).then(|| values.next()?.ok()).flatten();
        let end = if parsed.is_some() { values.byte_offset() } else { 0 };
        match parsed {
            Some(Value::Array(items)) => events.extend(items),
            other => events.extend(other),
        }
        rest = rest[end..].split_once('\n').map_or("", |(_, after)| after);
    }
    events
}
