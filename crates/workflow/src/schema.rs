//! JSON Schemas for agents' answers: checking the schema, then the answer.

use jsonschema::{PatternOptions, Validator};
use muster_text::shorten;
use serde_json::{Map, Value, json};

const MAX_REPORTED_ERRORS: usize = 10;
const MAX_ERROR_CHARS: usize = 300;
/// How many opening braces of an answer are tried as the start of its JSON.
const MAX_JSON_STARTS: usize = 64;
const MAX_PLACEHOLDER_ITEMS: u64 = 5;

pub(crate) struct Schema(Validator);

impl Schema {
    pub fn compile(schema: &Value) -> Result<Self, String> {
        if schema["type"] != "object" {
            return Err("the schema's root must have type \"object\"".into());
        }
        let required = schema["required"].as_array().into_iter().flatten();
        let mut required = required.filter_map(Value::as_str);
        if let Some(name) = required.find(|name| schema["properties"].get(name).is_none()) {
            return Err(format!("the schema requires \"{name}\", which is not in its properties"));
        }
        let options = jsonschema::options().offline();
        let validator = options.with_pattern_options(PatternOptions::regex()).build(schema);
        validator.map(Self).map_err(|error| format!("the schema is invalid: {error}"))
    }

    /// The valid object in an answer, or what to tell the agent.
    pub fn accept(&self, answer: &str) -> Result<Value, String> {
        let mut candidates = json_in(answer);
        if let Some(valid) = candidates.iter().rposition(|value| self.0.is_valid(value)) {
            return Ok(candidates.swap_remove(valid));
        }
        let value = candidates.last().ok_or("the answer holds no JSON object")?;
        let errors = self.0.iter_errors(value).take(MAX_REPORTED_ERRORS).map(|error| {
            let message = shorten(&error.to_string(), MAX_ERROR_CHARS);
            match error.instance_path().to_string() {
                path if path.is_empty() => message,
                path => format!("{path}: {message}"),
            }
        });
        Err(errors.collect::<Vec<_>>().join("; "))
    }
}

/// The answer if it is JSON; otherwise the objects in it, as models add prose and code fences.
fn json_in(answer: &str) -> Vec<Value> {
    if let Ok(value) = serde_json::from_str(answer) {
        return vec![value];
    }
    let (mut found, mut rest) = (Vec::new(), answer);
    for _ in 0..MAX_JSON_STARTS {
        let Some(start) = rest.find('{') else { break };
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter();
        let length = match values.next() {
            Some(Ok(value)) => {
                found.push(value);
                values.byte_offset()
            }
            // An object inside a cut-off answer is no answer.
            Some(Err(error)) if error.is_eof() => break,
            _ => 1,
        };
        rest = &rest[start + length..];
    }
    found
}

/// Whether every object is closed and all its properties are required, as OpenAI's API demands.
pub fn is_strict(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().all(is_strict),
        Value::Object(fields) => {
            let is_closed = || {
                schema["additionalProperties"] == false
                    && schema["properties"].as_object().map(Map::len)
                        == schema["required"].as_array().map(Vec::len)
            };
            (schema["type"] != "object" || is_closed()) && fields.values().all(is_strict)
        }
        _ => true,
    }
}

/// A value of the schema's shape, which a dry run gives in place of an answer.
pub fn placeholder(schema: &Value) -> Value {
    let listed = [&schema["const"], &schema["examples"][0], &schema["enum"][0]];
    if let Some(value) = listed.into_iter().find(|value| !value.is_null()) {
        return value.clone();
    }
    if let Some(first) = ["anyOf", "oneOf"].iter().find_map(|key| schema[key].get(0)) {
        return placeholder(first);
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("object") => {
            let properties = schema["properties"].as_object().into_iter().flatten();
            properties.map(|(name, field)| (name.clone(), placeholder(field))).collect()
        }
        Some("array") => {
            let most = schema["maxItems"].as_u64().unwrap_or(u64::MAX).min(MAX_PLACEHOLDER_ITEMS);
            let count = schema["minItems"].as_u64().unwrap_or(0).max(1).min(most);
            (0..count).map(|_| placeholder(&schema["items"])).collect()
        }
        Some("integer" | "number") => schema.get("minimum").cloned().unwrap_or(json!(0)),
        Some("boolean") => json!(false),
        Some("null") => Value::Null,
        _ => json!("placeholder"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counted() -> Schema {
        let schema =
            json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
        Schema::compile(&schema).unwrap()
    }

    #[test]
    fn finds_the_object_among_prose_and_fences() {
        let answer = "For {x} I get:\n```json\n{\"n\": 3}\n```\nDone {}.";
        assert_eq!(counted().accept(answer), Ok(json!({"n": 3})));
    }

    #[test]
    fn an_inner_object_does_not_stand_in_for_the_answer() {
        assert!(counted().accept(r#"{"wrapped": {"n": 3}}"#).is_err());
        assert!(counted().accept(r#"{"wrapped": {"n": 3}, "cut": "#).is_err());
    }

    #[test]
    fn errors_name_the_field() {
        assert!(counted().accept(r#"{"n": "3"}"#).unwrap_err().starts_with("/n: "));
    }
}
