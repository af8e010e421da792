//! The ids of processes and cells.

use crate::json::Json;

/// An id that is a number in one place and a string in another.
pub fn id_of(value: Json<'_>) -> Option<String> {
    value.string().or_else(|| value.number::<i64>().map(|number| number.to_string()))
}
