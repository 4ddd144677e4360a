//! Media, against answers that are known.

mod absorbing;
mod scattering;

use glam::{DAffine3, DVec3, IVec3, Vec3};
use sheaf_scene::{
    Asset, Content, Grid, Input, Material, Math, Medium, NamedGrid, Object, Scene, Volume,
};

pub use self::scattering::add_weather;
use crate::build::*;

/// The ways to fill the cube from -1 to 1 with one medium.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Mesh,
    Box,
    Grid,
    GridInMesh,
    Program,
    ProgramInMesh,
}

const FORMS: [Form; 6] =
    [Form::Mesh, Form::Box, Form::Grid, Form::GridInMesh, Form::Program, Form::ProgramInMesh];

const CUBE: [DVec3; 2] = [DVec3::NEG_ONE, DVec3::ONE];

/// A grid of `value` that goes a little past the cube, with `leaves` to a side.
fn grid(
    name: &str,
    channels: usize,
    leaves: i32,
    value: impl Fn(Vec3) -> Vec3 + Send + Sync + 'static,
) -> NamedGrid {
    let side = 2.5 / f64::from(8 * leaves);
    let transform =
        DAffine3::from_translation(DVec3::splat(0.5 * side - 1.25)) * stretch(side, side, side);
    let origin = move |leaf: i32| {
        8 * IVec3::new(leaf / leaves / leaves, leaf / leaves % leaves, leaf % leaves)
    };
    let read = Box::new(move |leaf: usize, values: &mut [f32]| {
        for (index, out) in (0..512 * channels as i32).zip(values) {
            let voxel = origin(leaf as i32) + IVec3::new(index >> 6 & 7, index >> 3 & 7, index & 7);
            *out =
                value(transform.transform_point3(voxel.as_dvec3()).as_vec3())[index as usize / 512];
        }
        Ok(())
    });
    let leaves = (0..leaves.pow(3)).map(|leaf| origin(leaf).into()).collect();
    let grid = Grid {
        transform,
        channels,
        background: [0.0; 3],
        is_level_set: false,
        leaves,
        tiles: Vec::new(),
        read,
    };
    NamedGrid { name: name.into(), channels, grid: Asset::ready(name, grid) }
}

fn density(value: impl Fn(Vec3) -> f32 + Send + Sync + 'static) -> NamedGrid {
    grid("density", 1, 4, move |at| Vec3::splat(value(at)))
}

/// Billows from 0 to 1, with holes and with a core.
pub fn billows(leaves: i32) -> NamedGrid {
    grid("density", 1, leaves, |at| {
        let waves = (7.0 * at.x).sin() * (5.0 * at.y).cos() + (9.0 * at.z + at.x).sin();
        Vec3::splat((2.0 - 2.0 * at.length() + 0.3 * waves).clamp(0.0, 1.0))
    })
}

fn volume(grids: Vec<NamedGrid>) -> Volume {
    let grids = grids.into_iter().map(|grid| (grid, DAffine3::IDENTITY)).collect();
    Volume { name: "volume".into(), grids, clip: Some(CUBE), shutter: [-0.5, 0.5] }
}

/// Adds the part of `grids` that is in the cube.
pub fn place(
    scene: &mut Scene,
    grids: Vec<NamedGrid>,
    medium: Medium,
    transform: DAffine3,
) -> &mut Object {
    let (volume, medium) = (scene.add_volume(volume(grids)), scene.add_medium(medium));
    scene.objects.push_mut(Object::new(
        "volume".into(),
        transform,
        Content::Volume { volume, medium },
    ))
}

/// Adds a cube of `medium`.
pub fn fill(scene: &mut Scene, form: Form, mut medium: Medium, transform: DAffine3) {
    if matches!(form, Form::Program | Form::ProgramInMesh) {
        // Nothing can tell that this is one.
        let position = scene.input(Input::ObjectPosition);
        let one = scene.math(Math::Less, [position, 1e9.into()]);
        for value in [&mut medium.extinction, &mut medium.albedo, &mut medium.emission] {
            *value = scene.multiply(*value, one);
        }
    }
    match form {
        Form::Box | Form::Program => drop(place(scene, Vec::new(), medium, transform)),
        Form::Grid => drop(place(scene, vec![density(|_| 1.0)], medium, transform)),
        Form::Mesh | Form::GridInMesh | Form::ProgramInMesh => {
            if form == Form::GridInMesh {
                let wider = Volume { clip: None, ..volume(vec![density(|_| 1.0)]) };
                medium.volume = Some((scene.add_volume(wider), transform));
            }
            let medium = scene.add_medium(medium);
            add(scene, mesh(cube()), Material::boundary("edge", Some(medium)), transform);
        }
    }
}

/// A thin beam that looks down through the cube, at a white sky.
fn against_the_sky() -> Scene {
    let mut scene = stage(overhead(3.0, 1e-3));
    light(&mut scene, DOME);
    scene
}
