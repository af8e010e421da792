//! Gives opencode lessons as one more file of instructions. It joins the lists of all its
//! configurations.

use serde_json::{Map, Value, json};

use crate::sessions::harness::instructions::{Delivery, Instructions};

const VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

pub fn deliver(run: &Instructions<'_>) -> Option<Delivery> {
    let mut config: Map<String, Value> = match (run.environment.variable)(VARIABLE) {
        Some(own) if !own.is_empty() => serde_json::from_str(own.to_str()?).ok()?,
        _ => Map::new(),
    };
    let file = run.scratch.join("lessons.md");
    config.entry("instructions").or_insert(json!([])).as_array_mut()?.push(file.to_str()?.into());
    Some(Delivery {
        variable: Some((VARIABLE, Value::Object(config).to_string())),
        file: Some((file, run.text())),
        ..Delivery::default()
    })
}
