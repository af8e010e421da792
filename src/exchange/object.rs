//! A JSON object that keeps its keys in order and its values as they were written.

use std::collections::HashSet;
use std::fmt;

use anyhow::{Context, bail};
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Clone, Debug)]
pub struct Object<T = Field>(pub Vec<(String, T)>);

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Field {
    Written(Box<RawValue>),
    New(Value),
    Nested(Object),
}

impl Field {
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(&self.to_string()).ok()
    }
}

impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl<T> Default for Object<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Object<T> {
    pub fn iter(&self) -> impl Iterator<Item = &(String, T)> {
        self.0.iter()
    }

    pub fn get(&self, key: &str) -> Option<&T> {
        self.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Sets a value. An existing key keeps its position.
    pub fn set(&mut self, key: &str, value: T) {
        match self.0.iter_mut().find(|(name, _)| name == key) {
            Some((_, old)) => *old = value,
            None => self.0.push((key.to_owned(), value)),
        }
    }

    pub fn nest(&self, field: impl Fn(&T) -> Field) -> Field {
        Field::Nested(Object(self.iter().map(|(key, value)| (key.clone(), field(value))).collect()))
    }
}

impl Object {
    /// Refuses a repeated key, of which other parsers silently drop all but one.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let object: Self = serde_json::from_str(text).ok().context("it is not a JSON object")?;
        let mut seen = HashSet::new();
        if let Some((key, _)) = object.iter().find(|(key, _)| !seen.insert(key)) {
            bail!("the key {key:?} appears twice");
        }
        Ok(object)
    }

    /// Parses an object whose values are all of one kind.
    pub fn parse_each<T>(
        text: &str,
        parse: impl Fn(&str) -> anyhow::Result<T>,
    ) -> anyhow::Result<Object<T>> {
        let entry = |(key, field): (String, Field)| {
            let value = parse(&field.to_string()).with_context(|| format!("{key:?}"))?;
            Ok((key, value))
        };
        Self::parse(text)?.0.into_iter().map(entry).collect::<anyhow::Result<_>>().map(Object)
    }

    pub fn other_than(&self, keys: &[&str]) -> serde_json::Map<String, Value> {
        self.iter()
            .filter(|(key, _)| !keys.contains(&&**key))
            .filter_map(|(key, field)| Some((key.clone(), field.read()?)))
            .collect()
    }

    pub fn put(&mut self, key: &str, value: impl Into<Value>) {
        self.set(key, Field::New(value.into()));
    }

    pub fn read<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.get(key)?.read()
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry()? {
            self.0.push((key, Field::Written(value)));
        }
        Ok(self)
    }
}
