//! What is declared about each operation, and the way from a method's name to its types.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{ApiError, operations};

/// One method of the API, holding its parameters. `operations!` declares each.
pub trait Operation: 'static {
    const DESCRIPTION: &'static Description;
    type Params: Serialize + DeserializeOwned + JsonSchema;
    type Reply: Serialize + DeserializeOwned + JsonSchema;

    fn params(&self) -> &Self::Params;

    fn touches(params: &Self::Params) -> Touches<'_>;
}

/// What is known of an operation without its types.
#[derive(Debug)]
pub struct Description {
    pub name: &'static str,
    pub purpose: &'static str,
    pub effect: Effect,
    pub params_schema: fn(&mut SchemaGenerator) -> Schema,
    pub reply_schema: fn(&mut SchemaGenerator) -> Schema,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Reads,
    /// Changes nothing, and answers when something happens or `timeout_ms` has passed.
    Waits,
    Changes,
    /// Makes its change, then waits for what comes of it.
    ChangesThenWaits,
}

impl Effect {
    /// Whether a caller may ask again when it cannot know that the first call arrived.
    pub fn may_repeat(self) -> bool {
        matches!(self, Self::Reads | Self::Waits)
    }

    /// Whether a caller that hangs up cancels it. All else runs to its end.
    pub fn may_cancel(self) -> bool {
        matches!(self, Self::Waits | Self::ChangesThenWaits)
    }
}

/// Where an operation types, closes or opens, which decides whether its caller may use it.
///
/// A pane is named by its id or by its agent's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touches<'a> {
    /// It reads, reports or arranges.
    Nothing,
    /// What starts there is put down to the caller.
    NewPane,
    /// Prompts, closes, moves or takes over this pane.
    Pane(&'a str),
    /// Sends keys to this pane, which a dialog would take as its answer.
    Keyboard(&'a str),
    /// Answers this pane's dialog.
    Dialog(&'a str),
    Tab(&'a str),
    Workspace(&'a str),
    /// The popup, which lies over the focused workspace.
    Popup,
    /// Every workspace.
    Session,
}

/// Whatever takes operations by name. [`Method::route`] compiles only if it serves them all.
pub trait Service {
    type Output;
}

pub trait Serves<O: Operation>: Service {
    fn serve(self, params: O::Params) -> Self::Output;
}

/// Any operation, with its parameters as JSON.
#[derive(Clone, Debug)]
pub struct Method {
    pub description: &'static Description,
    params: Value,
}

impl Method {
    /// A null is as good as a parameter that is left out.
    pub fn named(name: &str, mut params: Value) -> Result<Self, ApiError> {
        if let Value::Object(fields) = &mut params {
            fields.retain(|_, value| !value.is_null());
        }
        let description = operations().find(|it| it.name == name);
        Ok(Self { description: description.ok_or_else(|| unknown(name))?, params })
    }

    pub fn is<O: Operation>(&self) -> bool {
        self.description.name == O::DESCRIPTION.name
    }

    pub fn params(&self) -> &Value {
        &self.params
    }

    pub fn decode<O: Operation>(self) -> Result<O::Params, ApiError> {
        serde_json::from_value(self.params)
            .map_err(|error| ApiError::invalid_request(format!("{}: {error}", O::DESCRIPTION.name)))
    }

    /// Every operation that has a time limit takes it as `timeout_ms`, by itself or under `wait`.
    pub fn timeout_ms(&mut self) -> Option<&mut Value> {
        let is_nested = self.params["wait"].is_object();
        let params = if is_nested { &mut self.params["wait"] } else { &mut self.params };
        params.get_mut("timeout_ms")
    }
}

impl<O: Operation> From<O> for Method {
    fn from(operation: O) -> Self {
        Self { description: O::DESCRIPTION, params: json!(operation.params()) }
    }
}

pub(super) fn unknown(name: &str) -> ApiError {
    ApiError::invalid_request(format!("unknown method {name:?}"))
}
