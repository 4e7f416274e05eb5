//! The JSON Schema of the API, generated from its types.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::Transform;
use serde_json::{Map, Value, json};

use super::{ApiError, EventEnvelope, PROTOCOL, PaneEventEnvelope, operations};

/// A schema that accepts any line of the API. `$defs` names each kind of line and each record, and
/// `methods` gives each method's purpose, effect, parameters and reply.
pub fn schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let (mut methods, mut requests, mut replies) = (Map::new(), Vec::new(), Vec::new());
    for it in operations() {
        let params = (it.params_schema)(&mut generator);
        let reply = (it.reply_schema)(&mut generator).to_value();
        requests.push(object(json!({ "method": word(it.name), "params": params })));
        let forms = reply["anyOf"].as_array().map_or(std::slice::from_ref(&reply), Vec::as_slice);
        replies.extend(Vec::from_iter(forms.iter().filter(|it| !replies.contains(*it)).cloned()));
        let method = json!({
            "description": it.purpose, "effect": it.effect, "params": params, "reply": reply,
        });
        methods.insert(it.name.to_owned(), method);
    }
    let defined = |name| json!({ "$ref": format!("#/$defs/{name}") });
    let outcomes = vec![
        object(json!({ "result": defined("Reply") })),
        object(json!({ "error": generator.subschema_for::<ApiError>() })),
    ];
    let lines = json!([
        defined("Request"),
        defined("Response"),
        generator.subschema_for::<EventEnvelope>(),
        generator.subschema_for::<PaneEventEnvelope>(),
    ]);
    let mut definitions = generator.take_definitions(true);
    for (name, forms) in [("Request", requests), ("Response", outcomes)] {
        let mut line = object(json!({ "id": { "type": "string" } }));
        line["oneOf"] = forms.into();
        definitions.insert(name.to_owned(), line);
    }
    definitions.insert("Reply".to_owned(), json!({ "anyOf": replies }));
    json!({
        "$schema": generator.settings().meta_schema,
        "title": "muster API",
        "protocol": PROTOCOL,
        "anyOf": lines,
        "methods": methods,
        "$defs": definitions,
    })
}

fn word(word: &str) -> Value {
    json!({ "type": "string", "const": word })
}

/// An object that has all of these properties.
fn object(properties: Value) -> Value {
    let names = Vec::from_iter(properties.as_object().into_iter().flat_map(Map::keys));
    json!({ "type": "object", "required": names, "properties": properties })
}

/// Adds the `type` that serde writes into a reply, which schemars knows only for enums.
pub(super) struct Typed(pub &'static str);

impl Transform for Typed {
    fn transform(&mut self, schema: &mut Schema) {
        let schema = schema.ensure_object();
        schema.entry("properties").or_insert(json!({}))["type"] = word(self.0);
        if let Value::Array(required) = schema.entry("required").or_insert(json!([])) {
            required.push("type".into());
        }
    }
}
