//! The lines that cross the API socket: one request, then one response.

use std::fmt;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Method;

/// The longest request line that the server reads.
pub const MAX_REQUEST_BYTES: usize = 1 << 20;

records! {
    /// No parameters.
    #[derive(Default)]
    struct Empty {}
}

replies! {
    "ok" OkReply {}
}

/// A call of one method. The response repeats its `id`.
#[derive(Clone, Debug)]
pub struct Request {
    pub id: String,
    pub method: Method,
}

impl Request {
    /// Decodes a request line. Every fault is an `invalid_request`.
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
        Ok(Self { id, method: Method::named(&method, Value::Object(params))? })
    }

    pub fn to_line(&self) -> Vec<u8> {
        let method = &self.method;
        line(
            &json!({ "id": self.id, "method": method.description.name, "params": method.params() }),
        )
    }
}

/// The answer to a request: either a `result` or an `error`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Response<R> {
    #[serde(default)]
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<R>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<ApiError>,
}

impl<R: Serialize> Response<R> {
    pub fn new(id: String, outcome: Result<R, ApiError>) -> Self {
        match outcome {
            Ok(result) => Self { id, result: Some(result), error: None },
            Err(error) => Self { id, result: None, error: Some(error) },
        }
    }

    pub fn to_line(&self) -> Vec<u8> {
        line(self)
    }
}

impl Response<()> {
    /// The line that answers a request which could not be taken up. It repeats the id if there is one.
    pub fn refusal(request: &[u8], error: ApiError) -> Vec<u8> {
        #[derive(Deserialize)]
        struct Named {
            id: String,
        }
        let id = serde_json::from_slice(request).map(|it: Named| it.id).unwrap_or_default();
        Self::new(id, Err(error)).to_line()
    }
}

impl<R: DeserializeOwned> Response<R> {
    /// Decodes a response line. One that cannot be read is a `protocol_mismatch`.
    pub fn parse(line: &[u8]) -> Result<R, ApiError> {
        match serde_json::from_slice(line).map_err(ApiError::protocol_mismatch)? {
            Self { error: Some(error), .. } => Err(error),
            Self { result, .. } => result.ok_or_else(|| ApiError::protocol_mismatch("no result")),
        }
    }
}

/// A refusal or failure. Scripts match on `code`; `message` is for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub code: String,
    pub message: String,
}

/// An [`ApiError`] from a code and a format string.
#[macro_export]
macro_rules! api_error {
    ($code:expr, $($message:tt)+) => { $crate::api::ApiError::new($code, format!($($message)+)) };
}

/// Returns one.
#[macro_export]
macro_rules! refuse {
    ($($error:tt)+) => { return Err($crate::api_error!($($error)+)) };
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
