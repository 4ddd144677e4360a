//! `[gltf]`: the choices that a glTF file leaves to its viewer.

use schemars::JsonSchema;
use serde::Deserialize;
use sheaf_scene::Result;

use super::key::table;
use super::stack::{POSITIVE, Stack};
use crate::gltf::{Choices, Wish};

table! {
    /// How glTF files are read. Each key applies to all the files that have what it names.
    Gltf {
        /// The variant of the materials.
        variant: Name,
        /// The scene to show. Default: the file's own choice.
        scene: Name,
        /// The animation to play, or a list to play together. An empty list plays none.
        animation: Names,
        /// What divides the intensities of lights. Default: 683, or 1 in a file with only dim lights.
        lumens_per_watt: f64,
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a name, or an index from 0")]
#[schemars(inline)]
pub enum Name {
    Text(String),
    Index(u32),
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a name, an index from 0, or a list of them")]
#[schemars(inline)]
pub enum Names {
    One(Name),
    Several(Vec<Name>),
}

impl Name {
    fn wish(&self, place: String) -> Wish {
        match self {
            Self::Text(name) => Wish::new(name.clone(), place),
            Self::Index(index) => Wish::new(index.to_string(), place),
        }
    }
}

impl Gltf {
    /// What it asks of the files.
    pub fn choices(&self, stack: &Stack) -> Result<Choices> {
        let mut choices = Choices::default();
        [choices.variant, choices.scene] = [&self.variant, &self.scene]
            .map(|key| stack.get(key).map(|name| name.wish(stack.place(key))));
        choices.animations = stack.get(&self.animation).map(|names| {
            let names = match names {
                Names::One(name) => std::slice::from_ref(name),
                Names::Several(names) => names,
            };
            names.iter().map(|name| name.wish(stack.place(&self.animation))).collect()
        });
        if self.lumens_per_watt.peek().is_some() {
            let key = &self.lumens_per_watt;
            choices.lumens_per_watt = Some((stack.number(key, 1.0, &POSITIVE)?, stack.place(key)));
        }
        Ok(choices)
    }
}
