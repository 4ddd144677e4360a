//! Shader networks, as USD and MaterialX spell them, turned into materials.
//!
//! Invariant: only the nodes that the surface depends on are read, each once.

use std::collections::BTreeMap;

use sheaf_scene::{Material, OpenPbr, Result, Scene};

use crate::Context;
use crate::file::File;

/// Shader nodes and their connections.
#[derive(Clone, Debug, Default)]
pub struct Network {
    /// In any order.
    pub nodes: Vec<Node>,
    /// The colour space that it computes in, if that is not linear Rec. 709.
    pub working_space: Option<String>,
}

/// A shader, or a step in working out one of its inputs.
#[derive(Clone, Debug)]
pub struct Node {
    /// What messages call it.
    pub place: String,
    /// What it is: `ND_image_color3` or `UsdUVTexture`, for instance.
    pub id: String,
    /// The inputs that have a value or a connection. The others take their defaults.
    pub inputs: BTreeMap<String, Port>,
}

/// What an input is given.
#[derive(Clone, Debug)]
pub enum Port {
    /// A number, a switch, a colour, a vector, or a matrix row by row.
    Numbers {
        /// Its components.
        values: Vec<f64>,
        /// That of a colour which is not in the working space.
        colour_space: Option<String>,
    },
    /// A string or a token.
    Text(String),
    /// A file.
    Asset {
        /// The file that names it.
        beside: File,
        /// Its path there.
        written: String,
        /// That of its texels, if it is tagged.
        colour_space: Option<String>,
    },
    /// The result of another node.
    Link {
        /// Its index.
        node: usize,
        /// Which of its results, without `outputs:`.
        output: String,
    },
}

/// The material whose surface shader is `nodes[root]`. The primvar `uv_set` is the meshes' own
/// `uvs`.
pub fn material(
    network: &Network,
    root: usize,
    name: &str,
    _uv_set: &str,
    _scene: &mut Scene,
    context: &mut Context,
) -> Result<Material> {
    context.diagnostics.warn(&network.nodes[root].place, "shader networks are not read");
    Ok(Material::new(name, OpenPbr::default().into()))
}
