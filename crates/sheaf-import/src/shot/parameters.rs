//! The keys that materials, layers and overrides take from the surface models.
//!
//! Invariant: they are declared once, by the models, and the reader and the schema both follow
//! that. A flattened field would lose the spans, so they are sifted out as the table is read.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::LazyLock;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde::de::value::{self, MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, Visitor};
use sheaf_scene::OpenPbr;

use super::key::Key;
use super::textures::Parameter;
use crate::surfaces::Model;

/// What any surface takes.
pub const COMMON: [(&str, &str); 6] = [
    ("emission", "The radiance that it emits."),
    ("emission_intensity", "Multiplies `emission`."),
    ("opacity", "The fraction of rays that meet the surface at all."),
    ("bump", "A texture of heights along the normal, in units of `bump_height`."),
    ("bump_height", "The height of a `bump` of 1, in the world."),
    ("normal_map", "A tangent-space normal map, with green along v."),
];

/// Keys, each with its description.
type Declared = BTreeMap<String, String>;

static EDITABLE: LazyLock<Declared> = LazyLock::new(|| {
    let open_pbr =
        OpenPbr::PARAMETERS.iter().map(|p| (p.name, format!("OpenPBR: {}", p.description)));
    let common = COMMON.map(|(name, description)| (name, description.to_owned()));
    open_pbr.chain(common).map(|(name, description)| (name.to_owned(), description)).collect()
});

static OF_ALL_MODELS: LazyLock<Declared> = LazyLock::new(|| {
    let mut declared = EDITABLE.clone();
    for (model, title) in [(Model::Disney, "Disney"), (Model::StandardSurface, "Standard Surface")]
    {
        for (name, key) in keys_of(model) {
            let description = declared.entry(key).or_default();
            *description = format!("{description} {title}: its `{name}`.").trim().to_owned();
        }
    }
    declared.retain(|key, _| !matches!(key.as_str(), "roughness" | "ior" | "transmission"));
    declared
});

/// The parameters of `model` that a shot gives, by their own names and by their keys.
pub fn keys_of(model: Model) -> impl Iterator<Item = (&'static str, String)> {
    model.names().filter_map(move |(name, _)| {
        let key = match name {
            // The shot has keys of its own for these.
            "emission" | "emission_color" | "opacity" | "thin_walled" => return None,
            "base" | "coat" => format!("{name}_weight"),
            _ if name.contains('_') => name.to_lowercase(),
            _ => name.split_inclusive(|_| true).map(in_snake_case).collect(),
        };
        model.default(name).map(|_| (name, key))
    })
}

fn in_snake_case(letter: &str) -> String {
    let lower = letter.to_lowercase();
    if lower == letter { lower } else { format!("_{lower}") }
}

/// Parameters by their keys.
pub type Changes<'a> = BTreeMap<&'static str, &'a Key<Parameter>>;

/// The table `T` with the [`COMMON`] keys and OpenPBR's; with `MODELS`, the other models' too.
#[derive(Default)]
pub struct WithParameters<T, const MODELS: bool = false> {
    pub own: T,
    parameters: BTreeMap<&'static str, Key<Parameter>>,
}

impl<T, const MODELS: bool> WithParameters<T, MODELS> {
    /// The parameters that it gives.
    pub fn changes(&self) -> Changes<'_> {
        self.parameters.iter().map(|(&name, key)| (name, key)).collect()
    }

    fn declared() -> &'static Declared {
        if MODELS { &OF_ALL_MODELS } else { &EDITABLE }
    }
}

impl<T: JsonSchema, const MODELS: bool> JsonSchema for WithParameters<T, MODELS> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = T::json_schema(generator);
        for (key, description) in Self::declared() {
            let mut property = generator.subschema_for::<Parameter>();
            property.insert("description".into(), description.as_str().into());
            schema.ensure_object()["properties"][key] = property.to_value();
        }
        schema
    }
}

impl<'de, T: Deserialize<'de>, const MODELS: bool> Deserialize<'de> for WithParameters<T, MODELS> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(TableVisitor(PhantomData))
    }
}

struct TableVisitor<T, const MODELS: bool>(PhantomData<T>);

impl<'de, T: Deserialize<'de>, const MODELS: bool> Visitor<'de> for TableVisitor<T, MODELS> {
    type Value = WithParameters<T, MODELS>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        let mut sieve = Sieve { map, declared: Self::Value::declared(), kept: BTreeMap::new() };
        let own = T::deserialize(MapAccessDeserializer::new(&mut sieve))?;
        Ok(WithParameters { own, parameters: sieve.kept })
    }
}

/// A table, without the `declared` keys, which it keeps.
struct Sieve<A> {
    map: A,
    declared: &'static Declared,
    kept: BTreeMap<&'static str, Key<Parameter>>,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Sieve<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        mut seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        loop {
            match self.map.next_key_seed(Sorter { seed, declared: self.declared })? {
                None => return Ok(None),
                Some(Sorted::Passed(field)) => return Ok(Some(field)),
                Some(Sorted::Kept(name, unused)) => {
                    self.kept.insert(name, self.map.next_value()?);
                    seed = unused;
                }
            }
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}

/// Reads one key. An unknown one has to fail in here, where TOML knows its span.
struct Sorter<K> {
    seed: K,
    declared: &'static Declared,
}

enum Sorted<K, F> {
    Kept(&'static str, K),
    Passed(F),
}

impl<'de, K: DeserializeSeed<'de>> DeserializeSeed<'de> for Sorter<K> {
    type Value = Sorted<K, K::Value>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        let key = String::deserialize(deserializer)?;
        if let Some((name, _)) = self.declared.get_key_value(&key) {
            return Ok(Sorted::Kept(name, self.seed));
        }
        let field = self.seed.deserialize(StrDeserializer::<value::Error>::new(&key));
        field.map(Sorted::Passed).map_err(|error| {
            let others: String = self.declared.keys().map(|name| format!(", `{name}`")).collect();
            de::Error::custom(format_args!("{error}{others}"))
        })
    }
}
