//! What is written beside the picture, and how.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::{MaterialId, PathClass};

/// The outputs of a render.
#[derive(Clone, Debug, PartialEq)]
pub struct Outputs {
    /// Those that are asked for by name.
    pub layers: BTreeSet<Output>,
    /// The names of the emission categories. The last has the lights that no other does.
    pub categories: Vec<Arc<str>>,
    /// The names of the flat mattes.
    pub mattes: Vec<Arc<str>>,
    /// The name of each expression, and a material that has it as the pattern of its emission.
    pub values: Vec<(Arc<str>, MaterialId)>,
    /// The most samples a pixel of all that needs only camera rays.
    pub spp: u32,
    /// Colours and mattes have 16 bits.
    pub is_half: bool,
    /// Each layer is a part of its own.
    pub is_multipart: bool,
    /// How EXR files are packed.
    pub compression: Compression,
    /// The pixels that are rendered beyond each side of the frame.
    pub overscan: u32,
}

impl Default for Outputs {
    fn default() -> Self {
        let (layers, mattes, values) = Default::default();
        Self {
            layers,
            categories: vec!["default".into()],
            mattes,
            values,
            spp: 64,
            is_half: false,
            is_multipart: true,
            compression: Compression::Zip,
            overscan: 0,
        }
    }
}

/// An output that has a name of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Output {
    /// The light of each class of path.
    Classes,
    /// That of each emission category.
    Categories,
    /// That of each class in each category.
    CategoryClasses,
    /// All that a denoiser needs.
    Features,
    /// The samples that each pixel has taken.
    Samples,
    /// The variance of the noisy picture.
    Error,
    /// The seconds that each pixel has taken.
    Time,
    /// The segments of its paths.
    PathLength,
    /// The nodes and leaves that their rays were tested against.
    Traversal,
    /// A mark where shading has met a fault.
    Faults,
    /// The distance along the camera's axis.
    Depth,
    /// The place in the world.
    Position,
    /// The shading normal.
    Normal,
    /// Texture coordinates.
    Uv,
    /// Mattes of every object, material and asset.
    Cryptomatte,
    /// A file of colour and alpha at each depth.
    Deep,
    /// A file of the names that each pixel shows.
    DeepMattes,
}

impl Output {
    /// Those that say what a pixel has cost, with their names, in the order in which the film keeps them.
    pub const COSTS: [(Self, &str); 3] =
        [(Self::Time, "time"), (Self::PathLength, "path_length"), (Self::Traversal, "traversal")];
}

/// A compression of OpenEXR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are OpenEXR's own names")]
pub enum Compression {
    None,
    Rle,
    Zips,
    Zip,
    Piz,
    Pxr24,
    B44,
    Dwaa,
    Dwab,
}

impl Compression {
    /// Whether it may change a number.
    pub fn is_lossy(self) -> bool {
        matches!(self, Self::Pxr24 | Self::B44 | Self::Dwaa | Self::Dwab)
    }
}

/// A layer of light: that of one category or of all, and of one class or of all.
#[derive(Clone, Debug)]
pub struct LightLayer {
    /// What the file calls it.
    pub name: String,
    /// Its place in [`Outputs::categories`].
    pub category: Option<usize>,
    /// Its place in [`PathClass::NAMES`].
    pub class: Option<usize>,
}

impl Outputs {
    /// Whether an `output` is asked for.
    pub fn has(&self, output: Output) -> bool {
        self.layers.contains(&output)
    }

    /// The layers of light.
    pub fn light_layers(&self) -> Vec<LightLayer> {
        let (classes, categories) =
            (PathClass::NAMES.iter().enumerate(), self.categories.iter().enumerate());
        let mut layers = Vec::new();
        if self.has(Output::Classes) {
            layers.extend(classes.clone().map(|(class, &name)| LightLayer {
                name: name.into(),
                category: None,
                class: Some(class),
            }));
        }
        for (category, own) in categories {
            let category = Some(category);
            layers.extend(self.has(Output::Categories).then(|| LightLayer {
                name: own.to_string(),
                category,
                class: None,
            }));
            let classes = classes.clone().filter(|_| self.has(Output::CategoryClasses));
            layers.extend(classes.map(|(class, name)| LightLayer {
                name: format!("{own}_{name}"),
                category,
                class: Some(class),
            }));
        }
        layers
    }

    /// Whether any says what a pixel has cost.
    pub fn need_costs(&self) -> bool {
        Output::COSTS.iter().any(|&(output, _)| self.has(output))
    }

    /// Whether any needs the names of objects.
    pub fn need_names(&self) -> bool {
        self.has(Output::Cryptomatte) || self.has(Output::DeepMattes)
    }

    /// Whether any needs a pass of camera rays.
    pub fn need_sightings(&self) -> bool {
        self.layers.last().is_some_and(|&last| last >= Output::Depth)
            || !self.mattes.is_empty()
            || !self.values.is_empty()
    }

    /// Whether there is nothing but the picture.
    pub fn is_plain(&self) -> bool {
        self.layers.is_empty() && !self.need_sightings()
    }
}
