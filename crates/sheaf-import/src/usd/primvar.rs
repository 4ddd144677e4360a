//! Primvars.
//!
//! Invariant: indices are applied first, so a primvar has one value for each element that its
//! interpolation counts, whatever that is. Colours are linear Rec. 709.

use std::sync::Arc;

use glam::Vec3;
use serde::{Deserialize, Serialize};
use sheaf_scene::Result;

use super::Reader;
use super::stage::{Attribute, Prim};
use crate::colour::Tag;

pub use crate::defaults::COLOUR;
pub const OPACITY: &str = "displayOpacity";

/// What a primvar has a value for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rate {
    Constant,
    Face,
    Point,
    Corner,
}

impl Rate {
    /// That of the attribute `name`, which is `fallback` if it does not say.
    pub fn of(prim: &Prim, name: &str, fallback: Self) -> Result<Self> {
        match prim.metadata(name, "interpolation").as_deref() {
            None => Ok(fallback),
            Some("constant") => Ok(Self::Constant),
            Some("uniform") => Ok(Self::Face),
            Some("vertex" | "varying") => Ok(Self::Point),
            Some("faceVarying") => Ok(Self::Corner),
            Some(other) => Err(prim.error(format!("{name} has the unknown interpolation {other}"))),
        }
    }
}

/// A numeric primvar with at least one value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Primvar {
    /// Without `primvars:`.
    pub name: Arc<str>,
    pub rate: Rate,
    /// Its values have two parts.
    pub is_pair: bool,
    #[serde(with = "triples")]
    pub values: Vec<Vec3>,
}

/// Vectors, as they are spooled.
pub mod triples {
    use glam::Vec3;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(values: &[Vec3], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(values.iter().map(Vec3::to_array))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Vec3>, D::Error> {
        Ok(Vec::<[f32; 3]>::deserialize(deserializer)?.into_iter().map(Vec3::from).collect())
    }
}

impl Primvar {
    /// The attribute `name` of `prim`, if it has numbers that fit in three channels.
    pub fn read(prim: &Prim, name: &str, rate: Rate, time: f64) -> Result<Option<Self>> {
        let Some(attribute) = prim.attribute(name) else { return Ok(None) };
        let numbers = attribute.any_numbers(time).filter(|numbers| numbers.width <= 4);
        let Some(numbers) = numbers else { return Ok(None) };
        let mut values: Vec<_> = numbers.vectors().iter().map(|value| value.as_vec3()).collect();
        // Of several values for each element, shaders see the first.
        let size = attribute.number_about("elementSize").map_or(1, |size| (size as usize).max(1));
        values = values.into_iter().step_by(size).collect();
        let indices = prim.integers(&format!("{name}:indices"), time);
        if !indices.is_empty() && !values.is_empty() {
            let value = |&index: &i64| {
                let value = usize::try_from(index).ok().and_then(|index| values.get(index));
                let count = values.len();
                let cause =
                    || format!("{name}:indices holds {index}, but there are {count} values");
                value.copied().ok_or_else(|| prim.error(cause()))
            };
            values = indices.iter().map(value).collect::<Result<_>>()?;
        }
        let name = name.strip_prefix("primvars:").unwrap_or(name).into();
        Ok((!values.is_empty()).then_some(Self { name, rate, is_pair: numbers.width == 2, values }))
    }
}

impl Reader<'_, '_> {
    /// The primvars that `prim` itself has for shaders, at the rates that are `wanted`.
    pub(super) fn primvars(
        &self,
        prim: &Prim,
        time: f64,
        wanted: impl Fn(Rate) -> bool,
    ) -> Result<Vec<Primvar>> {
        let mut primvars = Vec::new();
        for name in prim.names("primvars:") {
            let is_other = name.starts_with("primvars:skel:") || name == "primvars:normals";
            if is_other || name.ends_with(":indices") {
                continue;
            }
            let rate = Rate::of(prim, name, Rate::Constant)?;
            if !wanted(rate) {
                continue;
            }
            let Some(mut primvar) = Primvar::read(prim, name, rate, time)? else { continue };
            if let Some(space) = prim.metadata(name, "colorSpace") {
                let tag = self.colour_space(prim, &space);
                primvar.values.iter_mut().for_each(|value| *value = tag.to_rec709(*value));
            }
            primvars.push(primvar);
        }
        Ok(primvars)
    }

    /// The colour space that `prim` calls `name`.
    pub(super) fn colour_space(&self, prim: &Prim, name: &str) -> Tag {
        Tag::named(name).unwrap_or_else(|| {
            self.warn(prim, format!("the colour space \"{name}\" is not known, and is ignored"));
            Tag::Colour
        })
    }

    /// The name of the colour space of an attribute of `prim`: its own, or else that which
    /// `ColorSpaceAPI` gives the prim or, for a colour that is not in a file, an ancestor.
    pub(super) fn space_name(&self, prim: &Prim, attribute: &Attribute) -> Option<String> {
        let named = |prim: &Prim| prim.text("colorSpace:name", self.clock.frame);
        let name = attribute.text_about("colorSpace").or_else(|| match attribute.kind() {
            kind if kind == "asset" => named(prim),
            kind if kind.starts_with("color") => {
                self.stage.lineage(prim).iter().rev().find_map(named)
            }
            _ => None,
        });
        name.filter(|name| !name.is_empty())
    }
}
