//! The JSON Schema of the API, generated from its types.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::{EventEnvelope, PROTOCOL, PaneEventEnvelope, Request, Response};

/// A schema that accepts any line of the API. `$defs` names each kind of line and each record.
pub fn schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let lines = [
        generator.subschema_for::<Request>(),
        generator.subschema_for::<Response>(),
        generator.subschema_for::<EventEnvelope>(),
        generator.subschema_for::<PaneEventEnvelope>(),
    ];
    json!({
        "$schema": generator.settings().meta_schema,
        "title": "muster API",
        "protocol": PROTOCOL,
        "anyOf": lines,
        "$defs": generator.take_definitions(true),
    })
}
