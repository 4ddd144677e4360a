//! What a shot's `[gltf]` table asks of glTF files.
//!
//! Invariant: a name applies to the files that have it, and is an error if none has.

use sheaf_scene::{Diagnostics, Error, Result, suggestion};

/// The keys of `[gltf]`.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// A variant of the materials.
    pub variant: Option<Wish>,
    /// The scene to show.
    pub scene: Option<Wish>,
    /// The animations to play together.
    pub animations: Option<Vec<Wish>>,
    /// What divides the intensities of lights, and where it is given.
    pub lumens_per_watt: Option<(f64, String)>,
    /// Whether any file has been read.
    pub(super) is_used: bool,
}

/// A name or an index that a shot gives.
#[derive(Clone, Debug)]
pub struct Wish {
    name: String,
    place: String,
    /// What the files have had, until one has it.
    offered: Option<Vec<String>>,
}

impl Wish {
    /// The wish for `name`, made at `place`.
    pub fn new(name: String, place: String) -> Self {
        Self { name, place, offered: Some(Vec::new()) }
    }

    /// Which of a file's `names` it means: the one that it equals, or else the one that it counts.
    pub(super) fn among<'a>(&mut self, names: impl Iterator<Item = &'a String>) -> Option<usize> {
        let label = |(index, name): (usize, &String)| {
            if name.is_empty() { index.to_string() } else { name.clone() }
        };
        let names: Vec<_> = names.enumerate().map(label).collect();
        let counted = self.name.parse().ok().filter(|&index| index < names.len());
        let found = names.iter().position(|name| *name == self.name).or(counted);
        match (found, &mut self.offered) {
            (None, Some(offered)) => offered.extend(names),
            _ => self.offered = None,
        }
        found
    }

    fn check(&self, kind: &str) -> Result<()> {
        let Some(offered) = &self.offered else { return Ok(()) };
        let hint = suggestion(&self.name, offered.iter().map(String::as_str));
        Err(Error::at(&self.place, format!("no glTF file has the {kind} \"{}\"{hint}", self.name)))
    }
}

impl Choices {
    /// Refuses a name that no file had. Call it when all are read.
    pub fn check(&self, diagnostics: &Diagnostics) -> Result<()> {
        if let (Some((_, place)), false) = (&self.lumens_per_watt, self.is_used) {
            diagnostics.warn(place, "gltf.lumens_per_watt has no effect: there is no glTF file");
        }
        self.variant.iter().try_for_each(|wish| wish.check("variant"))?;
        self.scene.iter().try_for_each(|wish| wish.check("scene"))?;
        self.animations.iter().flatten().try_for_each(|wish| wish.check("animation"))
    }
}
