//! The entry point of the `protocol` fuzz target.

#![allow(clippy::unwrap_used)]

use serde_json::Value;

use super::envelope::Request;
use super::methods::PARAMETER_CHECKS;

/// Treats the input as a request line, and offers its parameters to every method without running
/// any. Panics if an invariant breaks.
pub fn protocol(input: &[u8]) {
    let requests = match serde_json::from_slice(input) {
        Ok(Value::Array(batch)) => batch,
        Ok(request) => vec![request],
        Err(_) => return,
    };
    for request in requests {
        match Request::from_value(request) {
            Ok(request) => {
                for check in PARAMETER_CHECKS {
                    check(&request.params);
                }
            }
            Err(refusal) => {
                let reply: Value = serde_json::from_reader(refusal.into_text()).unwrap();
                assert_eq!(reply["error"]["code"], -32600);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn saved_requests_break_no_invariant() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/inputs/protocol");
        let files: Vec<_> = fs::read_dir(folder).unwrap().collect();
        assert!(!files.is_empty());
        for file in files {
            protocol(&fs::read(file.unwrap().path()).unwrap());
        }
    }
}
