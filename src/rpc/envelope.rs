//! Requests and replies, as JSON-RPC wraps them.

use std::io::{Cursor, Read};

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::body::Body;
use super::error::Error;

pub struct Request {
    /// `None` for a notification, which gets no reply.
    pub id: Option<Value>,
    pub method: String,
    pub params: Value,
}

impl Request {
    /// The error is the reply to send.
    pub fn from_value(value: Value) -> Result<Self, Box<Reply>> {
        let refuse = |id: Option<Value>, message| {
            Err(Box::new(Reply::new(id.unwrap_or_default(), Err(Error::request(message)))))
        };
        let Value::Object(mut fields) = value else {
            return refuse(None, "a request must be a JSON object");
        };
        let id = fields.remove("id");
        if id.as_ref().is_some_and(|id| !(id.is_string() || id.is_number() || id.is_null())) {
            return refuse(None, "`id` must be a string or a number");
        }
        if fields.get("jsonrpc").and_then(Value::as_str) != Some("2.0") {
            return refuse(id, "`jsonrpc` must be \"2.0\"");
        }
        let Some(Value::String(method)) = fields.remove("method") else {
            return refuse(id, "`method` must be a string");
        };
        Ok(Self { id, method, params: fields.remove("params").unwrap_or_default() })
    }
}

pub struct Reply {
    id: Value,
    outcome: Result<Body, Error>,
}

impl Reply {
    pub fn new(id: Value, outcome: Result<Body, Error>) -> Self {
        Self { id, outcome }
    }

    pub fn into_text(self) -> impl Read + Send {
        let (field, body): (_, Body) = match self.outcome {
            Ok(result) => ("result", result),
            Err(error) => ("error", Box::new(Cursor::new(json!(error).to_string()))),
        };
        let opening = format!(r#"{{"jsonrpc":"2.0","id":{},"{field}":"#, self.id);
        Cursor::new(opening).chain(body).chain(&b"}"[..])
    }
}

/// Reads named parameters. An error names the one at fault; a null counts as left out.
pub fn parse_params<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    let mut fields = match params {
        Value::Object(fields) => fields,
        Value::Null => Map::new(),
        Value::Array(items) if items.is_empty() => Map::new(),
        _ => return Err(Error::new(-32602, "`params` must be an object of named parameters")),
    };
    fields.retain(|_, value| !value.is_null());
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| {
        match error.path().iter().next() {
            Some(_) => Error::parameter(&error.path().to_string(), without_rust(error.inner())),
            None => Error::new(-32602, error.inner().to_string().replace("field", "parameter")),
        }
    })
}

fn without_rust(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let Some((found, expected)) = message.rsplit_once(", expected ") else { return message };
    let expected = match expected {
        "f64" => "a number",
        "u32" | "u64" => "a whole number of 0 or more",
        "a nonzero usize" => "a whole number of 1 or more",
        plain => plain,
    };
    format!("{found}, expected {expected}")
}
