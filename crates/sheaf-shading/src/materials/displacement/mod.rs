//! Displacement (Burley et al. 2018, section 6.5): programs that move vertices as they are diced,
//! and shading normals for what is finer than that.
//!
//! Invariant: both come from one graph, in the shape's own space, so instances share their geometry
//! and its shading agrees with it.

pub mod detail;
mod intervals;
mod key;
mod offset;
mod program;
mod tables;
#[cfg(test)]
mod tests;
mod vectors;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use glam::DVec3;
use sheaf_math::Isa;
use sheaf_scene::{
    Diagnostics, Displace, Dressing, Input, Material, Result, Scene, Texture, Value, Varying,
};

use super::clouds::CloudPool;
use super::images::ImagePool;
use super::{Context, Excess, survey};
pub use offset::Offset;
use program::Program;

// What a texture reads, itself or through its inputs.
const PTEX: u8 = 1;
const CLOUD: u8 = 2;
const VIEW: u8 = 4;
const RANDOM: u8 = 8;
const BUMP: u8 = 16;

/// What a displacement cannot have, and what it gets instead.
const STAND_INS: [(u8, &str); 3] = [
    (VIEW, "displacement cannot depend on the view: it is seen from the front"),
    (RANDOM, "instances share their displacement, so its random numbers are all 0.5"),
    (BUMP, "a bump within a displacement leaves the normal as it is"),
];

/// What each material of `scene` asks of the shapes that wear it. Their programs run on `isa`.
///
/// # Errors
/// If a point cloud cannot be read, or a displacement is past a limit.
pub fn dressings(
    scene: &Scene,
    images: &Arc<ImagePool>,
    isa: Isa,
    diagnostics: &Diagnostics,
) -> Result<Vec<Dressing>> {
    let (needs, reads) = (survey::needs(scene)?, reads(scene));
    let of = |value: Value| value.texture().map_or(0, |id| reads[id.0 as usize]);
    let displacing =
        |material: &Material| material.displacement.as_ref().map_or(0, |it| of(it.offset));
    let clouds = match scene.materials.iter().any(|material| displacing(material) & CLOUD != 0) {
        // Its diagnostics are given when the materials are compiled.
        true => Arc::new(CloudPool::load(scene, &Diagnostics::default())?),
        false => Arc::default(),
    };
    let (grids, operations) = (key::grids(clouds.view()), AtomicUsize::new(0));
    let (anchor, means) = (DVec3::ZERO, Vec::new());
    let context = Context { scene, anchor, images, clouds: &clouds, needs, means, operations };

    let compile = |material: &Material| -> Result<Option<Arc<dyn Displace>>, Excess> {
        let Some(displacement) = &material.displacement else { return Ok(None) };
        let Some(offset) = Offset::new(&context, displacement)? else { return Ok(None) };
        let bound = context.bind(&offset.graph, &offset.vector, Vec::new())?;
        context.check_total()?;
        Ok(Some(Arc::new(Program {
            bound,
            primvars: offset.graph.varyings.iter().map(name).collect(),
            limits: offset.limits,
            key: key::key(&offset, images, &grids),
            images: images.clone(),
            clouds: clouds.clone(),
            isa,
        })))
    };
    let has_ptex = reads.iter().any(|read| read & PTEX != 0);
    let dress = |material: &Material| {
        let displace = compile(material).map_err(|excess| excess.error(&material.name))?;
        for (_, remark) in STAND_INS.iter().filter(|(read, _)| displacing(material) & read != 0) {
            diagnostics.warn(&material.name, remark);
        }
        Ok(Dressing {
            rest: displace.is_some() && material.displacement.as_ref().is_some_and(|it| it.detail),
            ptex: has_ptex && survey::values(material).into_iter().any(|it| of(it) & PTEX != 0),
            displace,
        })
    };
    scene.materials.iter().map(dress).collect()
}

/// What each texture reads.
fn reads(scene: &Scene) -> Vec<u8> {
    let mut reads = Vec::with_capacity(scene.textures.len());
    for texture in &scene.textures {
        let own = match texture {
            Texture::Ptex { .. } => PTEX,
            Texture::PointCloud { .. } => CLOUD,
            Texture::Input(Input::View) => VIEW,
            Texture::Input(Input::Random) => RANDOM,
            Texture::Bump { .. } => BUMP,
            _ => 0,
        };
        reads.push(survey::inputs(texture).iter().fold(own, |all, id| all | reads[id.0 as usize]));
    }
    reads
}

fn name(varying: &Varying) -> Arc<str> {
    let Varying::Primvar(name) = varying else { unreachable!("at rest, there are only primvars") };
    name.clone()
}
