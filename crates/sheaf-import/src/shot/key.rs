//! The forms that a value takes in a shot file.
//!
//! Invariant: every value keeps its span, which gives the file and line that wrote it.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use toml::Spanned;

/// A key that may be absent. Every key may be, because another file may give it.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Key<T>(pub Option<Spanned<T>>);

impl<T> Key<T> {
    /// Its value, without counting it as used.
    pub fn peek(&self) -> Option<&T> {
        self.0.as_ref().map(Spanned::get_ref)
    }

    /// Where it is in the stack. Later keys compare greater, and absent ones least.
    pub fn order(&self) -> Option<usize> {
        self.0.as_ref().map(|value| value.span().start)
    }
}

impl<T> Default for Key<T> {
    fn default() -> Self {
        Self(None)
    }
}

/// Exactly `N` values. A plain array would let TOML's deserializer drop any more in silence.
#[derive(Clone, Copy)]
pub struct Array<T, const N: usize>(pub [T; N]);

impl<'de, T: Deserialize<'de>, const N: usize> Deserialize<'de> for Array<T, N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = Vec::<T>::deserialize(deserializer)?;
        let cause = format!("expected {N} numbers, found {}", values.len());
        values.try_into().map(Self).map_err(|_| de::Error::custom(cause))
    }
}

/// A point or a direction.
pub type Vector = Array<f64, 3>;

/// `N` numbers, or one that stands for them all.
#[derive(Clone, Copy)]
pub struct Spread<const N: usize>(pub [f64; N]);

impl<'de, const N: usize> Deserialize<'de> for Spread<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SpreadVisitor)
    }
}

struct SpreadVisitor<const N: usize>;

impl<'de, const N: usize> Visitor<'de> for SpreadVisitor<N> {
    type Value = Spread<N>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a number or {N} numbers")
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self::Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Self::Value, E> {
        Ok(Spread([value; N]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Self::Value, A::Error> {
        Array::deserialize(SeqAccessDeserializer::new(seq)).map(|Array(values)| Spread(values))
    }
}

/// A number, a colour, an expression, or the table `T` of a texture. An untagged enum would lose the spans.
pub enum Varying<T> {
    Constant(Spread<3>),
    Expression(String),
    Table(Box<T>),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Varying<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(VaryingVisitor(PhantomData))
    }
}

struct VaryingVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for VaryingVisitor<T> {
    type Value = Varying<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "a number, a colour, an expression, or a texture such as { file = \"wood.png\" }",
        )
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self::Value, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Self::Value, E> {
        SpreadVisitor.visit_f64(value).map(Varying::Constant)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<Self::Value, A::Error> {
        SpreadVisitor.visit_seq(seq).map(Varying::Constant)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Varying::Expression(text.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        Box::deserialize(MapAccessDeserializer::new(map)).map(Varying::Table)
    }
}

/// A string, or a list of them.
pub struct Strings(pub Vec<String>);

impl<'de> Deserialize<'de> for Strings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a path or a list of paths")]
        enum Form {
            One(String),
            Many(Vec<String>),
        }
        Ok(Self(match Form::deserialize(deserializer)? {
            Form::One(one) => vec![one],
            Form::Many(many) => many,
        }))
    }
}

/// A pattern or a name, or a list of them.
pub struct Patterns(pub Vec<String>);

impl<'de> Deserialize<'de> for Patterns {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Strings::deserialize(deserializer)
            .map(|strings| Self(strings.0))
            .map_err(|_| de::Error::custom("expected a name or a list of names"))
    }
}

/// A number of bytes, which a string gives with a binary unit.
#[derive(Clone, Copy)]
pub struct Bytes(pub u64);

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const EXPECTED: &str = "expected a size such as \"512M\" or \"1.5G\", or a number of bytes";
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Form {
            Number(u64),
            Text(String),
        }
        let bytes = Form::deserialize(deserializer).ok().and_then(|form| match form {
            Form::Number(bytes) => Some(bytes),
            Form::Text(text) => text.parse().ok().map(|sheaf_store::Size(bytes)| bytes),
        });
        bytes.map(Self).ok_or_else(|| de::Error::custom(EXPECTED))
    }
}

/// For the schema: the table `T`, or the [short form](super::short) `S` of it.
pub struct Short<S, T>(PhantomData<(S, T)>);

/// Gives each form its JSON Schema.
macro_rules! schemas {
    ($([$($generics:tt)*] $type:ty = |$generator:ident| $schema:expr;)*) => {$(
        impl<$($generics)*> JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    )*};
}

schemas! {
    [T: JsonSchema] Key<T> = |g| g.subschema_for::<T>();
    [T: JsonSchema, const N: usize] Array<T, N> = |g| json_schema!({
        "type": "array", "items": g.subschema_for::<T>(), "minItems": N, "maxItems": N
    });
    [const N: usize] Spread<N> = |_g| json_schema!({
        "type": ["number", "array"], "items": { "type": "number" }, "minItems": N, "maxItems": N
    });
    [] Bytes = |_g| json_schema!({ "type": ["string", "integer"], "minimum": 0 });
    [S: JsonSchema, T: JsonSchema] Short<S, T> = |g| json_schema!({
        "anyOf": [g.subschema_for::<S>(), g.subschema_for::<T>()]
    });
    [] Patterns = |g| g.subschema_for::<Strings>();
    [] Strings = |_g| json_schema!({ "type": ["string", "array"], "items": { "type": "string" } });
}

/// Not inline: there are a hundred such keys.
impl<T: JsonSchema> JsonSchema for Varying<T> {
    fn schema_name() -> Cow<'static, str> {
        "Parameter".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let expression = json_schema!({ "type": "string", "description": "An expression." });
        let (constant, table) =
            (generator.subschema_for::<Spread<3>>(), generator.subschema_for::<T>());
        json_schema!({ "anyOf": [constant, expression, table] })
    }
}

/// Declares a table of the shot file, whose fields are all [`Key`]s. Its documentation becomes
/// the schema's.
macro_rules! table {
    ($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $key:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, deny_unknown_fields, expecting = "a table")]
        pub struct $name {
            $($(#[$meta])* pub $key: $crate::shot::key::Key<$type>,)*
        }
    };
}

/// Declares a choice among words.
macro_rules! words {
    ($name:ident { $($word:ident),* $(,)? }) => {
        $crate::shot::key::words!($name in "snake_case" { $($word),* });
    };
    // Each word stands for the variant of that name in the scene's own type.
    ($name:ident => $own:ty { $($word:ident),* $(,)? }) => {
        $crate::shot::key::words!($name { $($word),* });

        impl From<$name> for $own {
            fn from(word: $name) -> Self {
                match word {
                    $($name::$word => Self::$word,)*
                }
            }
        }
    };
    ($name:ident in $case:tt { $($word:ident),* $(,)? }) => {
        #[derive(Clone, Copy, PartialEq, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = $case)]
        #[schemars(inline)]
        pub enum $name {
            $($word,)*
        }
    };
}

pub(super) use {table, words};
