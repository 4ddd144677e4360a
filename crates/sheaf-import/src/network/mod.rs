//! Shader networks, as USD and MaterialX spell them, turned into materials.
//!
//! Invariant: only the nodes that the surface depends on are read, each once.

mod call;
mod colours;
mod datum;
mod kind;
mod library;
mod order;
#[cfg(test)]
pub(crate) mod tests;
mod volume;

use std::collections::BTreeMap;

use sheaf_scene::{Displacement, Material, Result, Scene};

use self::call::{Call, Shared};
use self::colours::WorkingSpace;
use self::datum::Datum;
use self::kind::{Kind, Role};
pub(crate) use self::volume::medium;
use crate::Context;
use crate::file::File;
use crate::formulas::build;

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
    uv_set: &str,
    scene: &mut Scene,
    context: &mut Context,
) -> Result<Material> {
    let place = &network.nodes[root].place;
    Ok(match run(network, root, name, uv_set, scene, context)? {
        Datum::Shader(shader) => shader.material,
        _ => {
            let id = &network.nodes[root].id;
            let message = format!("{id} is not a surface shader: a plain surface stands in");
            context.diagnostics.warn(place, message);
            library::plain(name)
        }
    })
}

/// The displacement that `nodes[root]` gives, unless it leaves the surface where it is.
pub(crate) fn displacement(
    network: &Network,
    root: usize,
    uv_set: &str,
    scene: &mut Scene,
    context: &mut Context,
) -> Result<Option<Displacement>> {
    let Node { place, id, .. } = &network.nodes[root];
    Ok(match run(network, root, place, uv_set, scene, context)? {
        Datum::Displacement(displacement) => Some(displacement),
        Datum::Nothing => None,
        _ => {
            context
                .diagnostics
                .warn(place, format!("{id} is not a displacement shader, and is ignored"));
            None
        }
    })
}

/// The result of `nodes[root]`, in the material `name`.
fn run(
    network: &Network,
    root: usize,
    name: &str,
    uv_set: &str,
    scene: &mut Scene,
    context: &mut Context,
) -> Result<Datum> {
    let order = order::of(network, root)?;
    let place = &network.nodes[root].place;
    let space = WorkingSpace::named(network.working_space.as_deref(), place, context.diagnostics);
    let mut shared = Shared::new(name, uv_set, space);
    build(scene, |graph| {
        order.into_iter().try_for_each(|(index, kind)| {
            let result = Call::new(&network.nodes[index], &kind, graph, &shared, context).run()?;
            shared.results.insert(index, result);
            Ok(())
        })
    })?;
    Ok(shared.results.remove(&root).unwrap_or(Datum::Nothing))
}

/// Whether nodes with this `id` are understood.
pub(crate) fn knows(id: &str) -> bool {
    !matches!(Kind::of(id).role, Role::Unknown)
}
