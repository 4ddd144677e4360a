//! Prints where a scene's meshes are, for comparison with other readers: `surfaces SCENE KEY=VALUE...`.
//!
//! Each line has the instances above a mesh, its name, its minimum, maximum and area-weighted
//! centroid in the world, and its area, between tabs. Subdivision surfaces count as their cages.

use glam::{DAffine3, DVec3, Vec3};
use sheaf_scene::{Content, Diagnostics, Mesh, Object, Result, Scene, Shape};

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (path, settings) = arguments.split_first().expect("usage: surfaces SCENE KEY=VALUE...");
    let settings = [&["usd.subdivide=false".to_owned()], settings].concat();
    let scene = sheaf_import::load(&[path.into()], &settings, &Diagnostics::default())?;
    list(&scene, &scene.objects, DAffine3::IDENTITY, "")
}

fn list(scene: &Scene, objects: &[Object], outer: DAffine3, above: &str) -> Result<()> {
    for object in objects {
        let transform = outer * object.transform;
        match object.content {
            Content::Volume { .. } => {}
            Content::Group(group) => {
                list(scene, &scene[group].objects, transform, &format!("{above}{}", object.name))?;
            }
            Content::Surface { shape, .. } => {
                let meshes = match &scene[shape] {
                    Shape::Mesh(mesh) => std::slice::from_ref(mesh),
                    Shape::Pieces(pieces) => pieces,
                    _ => &[],
                };
                for asset in meshes {
                    let figures = measure(&*asset.load(&Diagnostics::default())?, transform);
                    println!("{above}\t{}\t{figures}", asset.name());
                }
            }
        }
    }
    Ok(())
}

fn measure(mesh: &Mesh, transform: DAffine3) -> String {
    let (mut low, mut high) = (DVec3::INFINITY, DVec3::NEG_INFINITY);
    let (mut moment, mut area) = (DVec3::ZERO, 0.0);
    let place = |vertex: u32| {
        transform.transform_point3(Vec3::from(mesh.positions[vertex as usize]).as_dvec3())
    };
    for [a, b, c] in mesh.triangles.iter().map(|corners| corners.map(place)) {
        let own = 0.5 * (b - a).cross(c - a).length();
        (low, high) = (low.min(a).min(b).min(c), high.max(a).max(b).max(c));
        (moment, area) = (moment + (a + b + c) * (own / 3.0), area + own);
    }
    let vectors = [low, high, moment / area].into_iter().flat_map(|vector| vector.to_array());
    vectors.chain([area]).map(|figure| figure.to_string()).collect::<Vec<_>>().join("\t")
}
