//! The lines that cross the API socket: one request, then one response.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Method, Reply};

/// The longest request line that the server reads.
pub const MAX_REQUEST_BYTES: usize = 1 << 20;

/// A call of one method. The response repeats its `id`.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Request {
    pub id: String,
    #[serde(flatten)]
    pub method: Method,
}

impl Request {
    /// Decodes a request line. Every fault is an `invalid_request`, to be answered with id `""`.
    pub fn parse(line: &[u8]) -> Result<Self, ApiError> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object with id, method and params")]
        struct Parts {
            id: String,
            method: String,
            params: serde_json::Map<String, Value>,
        }
        let Parts { id, method, params } =
            serde_json::from_slice(line).map_err(ApiError::invalid_request)?;
        Ok(Self { id, method: Method::from_parts(&method, Value::Object(params))? })
    }

    pub fn to_line(&self) -> Vec<u8> {
        line(self)
    }
}

/// The answer to a request: either a `result` or an `error`.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Response {
    pub id: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Result(Box<Reply>),
    Error(ApiError),
}

impl Response {
    pub fn new(id: String, result: Result<Reply, ApiError>) -> Self {
        let outcome = result.map_or_else(Outcome::Error, |reply| Outcome::Result(Box::new(reply)));
        Self { id, outcome }
    }

    /// Decodes a response line. One that cannot be read is a `protocol_mismatch`.
    pub fn parse(line: &[u8]) -> Result<Reply, ApiError> {
        #[derive(Deserialize)]
        struct Parts {
            result: Option<Reply>,
            error: Option<ApiError>,
        }
        match serde_json::from_slice(line).map_err(ApiError::protocol_mismatch)? {
            Parts { error: Some(error), .. } => Err(error),
            Parts { result, .. } => result.ok_or_else(|| ApiError::protocol_mismatch("no result")),
        }
    }

    pub fn to_line(&self) -> Vec<u8> {
        line(self)
    }
}

/// A refusal or failure. Scripts match on `code`; `message` is for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub code: String,
    pub message: String,
}

impl ApiError {
    pub fn new(code: impl Into<String>, message: impl fmt::Display) -> Self {
        Self { code: code.into(), message: message.to_string() }
    }

    pub fn invalid_request(message: impl fmt::Display) -> Self {
        Self::new("invalid_request", message)
    }

    pub fn protocol_mismatch(cause: impl fmt::Display) -> Self {
        Self::new("protocol_mismatch", format!("cannot read the server's reply: {cause}"))
    }
}

pub(super) fn line(message: &impl Serialize) -> Vec<u8> {
    json_line(message).expect("API types hold only strings as map keys").into_bytes()
}

/// One line of JSON that is safe to show in a terminal. JSON itself lets DEL and the C1 controls
/// stand as they are, and U+009B begins an escape sequence.
pub fn json_line(value: &impl Serialize) -> serde_json::Result<String> {
    let mut line = serde_json::to_string(value)?;
    // In UTF-8, each C1 control begins with 0xC2.
    if line.as_bytes().contains(&0xc2) || line.as_bytes().contains(&0x7f) {
        let mut escaped = String::with_capacity(line.len());
        for c in line.chars() {
            match c {
                '\u{7f}'..='\u{9f}' => escaped += &format!("\\u{:04x}", u32::from(c)),
                _ => escaped.push(c),
            }
        }
        line = escaped;
    }
    Ok(line + "\n")
}
