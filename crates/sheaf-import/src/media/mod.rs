//! What the readers of media share.
//!
//! Invariant: a volume that no file gives a look is the same whichever file placed it.

#[cfg(test)]
mod tests;

use std::path::Path;

use glam::{DAffine3, DVec3};
use sheaf_scene::{
    Content, Diagnostics, Error, Material, Medium, NamedGrid, Object, Result, Scene, Texture,
    Value, Visibility, Volume,
};

use crate::term::{Graph, Term, formula};
use crate::{Context, vdb};

/// The albedo of a medium that is given none.
pub const ALBEDO: f32 = 0.9;

/// The extensions of files of grids.
pub const FORMATS: [&str; 2] = ["vdb", "nvdb"];

/// The medium of a volume that is given none: its density is its extinction.
pub fn neutral() -> Medium {
    Medium::new("neutral", 1.0, ALBEDO)
}

/// The extinction and the albedo of a medium that absorbs and scatters at these rates.
pub fn from_rates(scene: &mut Scene, absorption: Value, scattering: Value) -> [Value; 2] {
    let extinction = formula(scene, [absorption, scattering], |[a, s]| a + s);
    [extinction, formula(scene, [scattering, extinction], |[s, t]| s / t.max(f32::MIN_POSITIVE))]
}

/// The value of the grid `name`.
pub fn grid<'g>(graph: Graph<'g>, name: &str) -> Term<'g> {
    graph.node(Texture::Primvar { name: name.into(), is_direction: false, fallback: 0.0.into() })
}

/// The grid `name` of those in `file`; with `index`, a later one of that name.
pub fn choose(grids: &[NamedGrid], (name, index): (&str, usize), file: &str) -> Result<NamedGrid> {
    let found = grids.iter().filter(|grid| *grid.name == *name).nth(index);
    found.cloned().ok_or_else(|| {
        let names: Vec<_> = grids.iter().map(|grid| format!("{:?}", grid.name)).collect();
        let present = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        let which = if index == 0 { String::new() } else { format!(" with the index {index}") };
        Error::at(file, format!("there is no grid {name:?}{which}; the file has {present}"))
    })
}

/// A volume that stands still.
pub fn volume(name: &str, grids: Vec<NamedGrid>, clip: Option<[DVec3; 2]>) -> Volume {
    let grids = grids.into_iter().map(|grid| (grid, DAffine3::IDENTITY)).collect();
    Volume { name: name.into(), grids, clip, shutter: [0.0; 2] }
}

/// Appends the grids of the file `path`, as one volume.
pub fn read(path: &Path, scene: &mut Scene, context: &mut Context) -> Result<()> {
    let grids = vdb::grids(&path.into(), context.diagnostics)?;
    if grids.is_empty() {
        return Err(Error::at(path.display(), "it holds no grid of numbers or vectors"));
    }
    let may_move = grids.iter().any(|grid| grid.channels == 3);
    let frames = if may_move { context.shutter(None) } else { None };
    let shutter = frames.unwrap_or_default().map(|end| end / context.request.fps);
    let volume =
        scene.add_volume(Volume { shutter, ..volume(&path.display().to_string(), grids, None) });
    let medium = scene.add_medium(neutral());
    scene.objects.push(Object::new(
        "".into(),
        DAffine3::IDENTITY,
        Content::Volume { volume, medium },
    ));
    Ok(())
}

/// Shows the unseen edges of media to every ray: one that missed an edge would not know what it is in.
pub fn show_edges(scene: &mut Scene, diagnostics: &Diagnostics) {
    let is_edge = |material: &Material| material.opacity == 0.0.into() && material.bounds_medium();
    if !scene.materials.iter().any(is_edge) {
        return;
    }
    let mut holds_edge = Vec::new();
    for objects in
        scene.groups.iter_mut().map(|group| &mut group.objects).chain([&mut scene.objects])
    {
        let edges = objects.iter_mut().filter(|object| match object.content {
            Content::Surface { material, .. } => is_edge(&scene.materials[material.0 as usize]),
            Content::Group(group) => holds_edge[group.0 as usize],
            Content::Volume { .. } => false,
        });
        let mut any = false;
        for object in edges {
            any = true;
            if std::mem::replace(&mut object.visibility, Visibility::ALL) != Visibility::ALL {
                diagnostics.warn(
                    &object.name,
                    "`visibility` is ignored: every ray sees a medium within a surface",
                );
            }
        }
        holds_edge.push(any);
    }
}
