//! USD stages, as the descriptions that they give.

mod blender;
mod cameras;
mod composition;
mod instances;
mod lights;
mod looks;
mod meshes;
mod motion;
mod skins;

use std::sync::Arc;

use glam::{DAffine3, DVec3, Vec3};
use sheaf_scene::{Content, Diagnostics, Material, Mesh, Object, Result, Scene, Shape};

pub use self::skins::sample;
use crate::Folder;

/// The faces of a mesh of one triangle.
const FACE: &str = r#"
    int[] faceVertexCounts = [3]
    int[] faceVertexIndices = [0, 1, 2]
    uniform token subdivisionScheme = "none"
"#;

/// A layer with this `metadata`. In `body`, `FACE` is [`FACE`], `TRIANGLE` that and its points, and
/// `AT (x, y, z)` a translation.
fn layer(metadata: &str, body: &str) -> String {
    let body = body
        .replace("TRIANGLE", "FACE point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]\n")
        .replace("FACE", FACE)
        .replace(
            "AT (",
            "token[] xformOpOrder = [\"xformOp:translate\"]\ndouble3 xformOp:translate = (",
        );
    format!("#usda 1.0\n({metadata})\n{body}\n")
}

/// The scene of one layer, and its diagnostics.
fn try_read(metadata: &str, body: &str, overrides: &[&str]) -> Result<(Scene, String)> {
    let folder = Folder::with(&[("a.usda", &layer(metadata, body))]);
    Ok((folder.load(&["a.usda"], overrides)?, folder.notes()))
}

#[track_caller]
fn read(body: &str, overrides: &[&str]) -> Scene {
    try_read("", body, overrides).unwrap().0
}

#[track_caller]
fn refusal(body: &str) -> String {
    try_read("", body, &[]).map(|_| ()).unwrap_err().to_string()
}

fn names(scene: &Scene) -> Vec<&str> {
    scene.objects.iter().map(|object| &*object.name).collect()
}

fn mesh_of(scene: &Scene, object: &Object) -> Arc<Mesh> {
    let Content::Surface { shape, .. } = object.content else { panic!() };
    let Shape::Mesh(mesh) = &scene[shape] else { panic!() };
    mesh.load(&Diagnostics::default()).unwrap()
}

pub fn meshes(scene: &Scene) -> Vec<Arc<Mesh>> {
    scene.objects.iter().map(|object| mesh_of(scene, object)).collect()
}

fn material_of<'a>(scene: &'a Scene, object: &Object) -> &'a Material {
    let Content::Surface { material, .. } = object.content else { panic!() };
    &scene[material]
}

/// Every surface, with instances expanded, and its transform to the world.
fn surfaces(scene: &Scene) -> Vec<(&Object, DAffine3)> {
    let mut pending: Vec<_> = scene.objects.iter().rev().map(|it| (it, it.transform)).collect();
    let mut found = Vec::new();
    while let Some((object, transform)) = pending.pop() {
        match object.content {
            Content::Volume { .. } => unreachable!("these scenes have no volumes"),
            Content::Surface { .. } => found.push((object, transform)),
            Content::Group(group) => {
                let members = scene[group].objects.iter().rev();
                pending.extend(members.map(|it| (it, transform * it.transform)));
            }
        }
    }
    found
}

/// The vertices of the surface at `index`, in the world.
fn points(scene: &Scene, index: usize) -> Vec<DVec3> {
    let (object, transform) = surfaces(scene)[index];
    let place = |&point| transform.transform_point3(Vec3::from(point).as_dvec3());
    mesh_of(scene, object).positions.iter().map(place).collect()
}

#[track_caller]
fn assert_near(found: impl Into<DVec3>, expected: [f64; 3]) {
    let (found, expected) = (found.into(), DVec3::from(expected));
    let tolerance = 1e-5 * expected.length().max(1e-1);
    assert!(found.distance(expected) <= tolerance, "{found} is not {expected}");
}
