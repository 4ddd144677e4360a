//! Cages, cameras and displacements for the tests.

mod closed;
mod opensubdiv;
mod planning;
mod values;

use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3, Vec3};
use sheaf_scene::{
    Cage, Camera, Diagnostics, Displace, Field, Limits, Polygons, Projection, Rate, Rest, Result,
    Scheme, Spread,
};

use crate::{Diced, Plan, Request, SIDE, Surface, View};

/// A number between -1 and 1 that looks random.
fn noise(seed: u32) -> f32 {
    let mixed = (0..3).fold(seed, |x, _| (x ^ x >> 15).wrapping_mul(0x2c1b_3c6d).wrapping_add(1));
    (mixed >> 8) as f32 / (1 << 23) as f32 - 1.0
}

fn cage(scheme: Scheme, positions: Vec<[f32; 3]>, faces: &[&[u32]]) -> Cage {
    let sizes = faces.iter().map(|face| face.len() as u32).collect();
    let faces = Polygons { sizes, corners: faces.concat() };
    let mut cage = Cage { positions, faces, ..Cage::default() };
    cage.rules.scheme = scheme;
    if scheme == Scheme::Loop { crate::check::triangulated(&cage) } else { cage }
}

/// `cage` with its points moved by up to `amount`.
fn shaken(mut cage: Cage, amount: f32) -> Cage {
    (0..).zip(cage.positions.as_flattened_mut()).for_each(|(k, x)| *x += amount * noise(k));
    cage
}

/// `n` by `n` unit squares, facing +Z.
fn grid(scheme: Scheme, n: u32) -> Cage {
    let points = (0..=n).flat_map(|y| (0..=n).map(move |x| [x as f32, y as f32, 0.0]));
    let firsts = (0..n).flat_map(|y| (0..n).map(move |x| y * (n + 1) + x));
    let faces: Vec<_> = firsts.map(|k| [k, k + 1, k + n + 2, k + n + 1]).collect();
    cage(scheme, points.collect(), &faces.iter().map(|face| &face[..]).collect::<Vec<_>>())
}

/// A closed tower about the Z axis: a pentagon, three storeys of quads, and a roof of triangles.
fn tower(scheme: Scheme) -> Cage {
    let plan = [[1.0, 0.0], [0.3, 1.0], [-0.8, 0.6], [-0.8, -0.6], [0.3, -1.0]];
    let floors = [-1.0, -0.3, -0.1, 0.7].into_iter().flat_map(|z| plan.map(|[x, y]| [x, y, z]));
    let mut faces = vec![vec![4, 3, 2, 1, 0]];
    for k in 0..20 {
        let next = k / 5 * 5 + (k + 1) % 5;
        faces.push(if k < 15 { vec![k, next, next + 5, k + 5] } else { vec![k, next, 20] });
    }
    let faces: Vec<_> = faces.iter().map(Vec::as_slice).collect();
    shaken(cage(scheme, floors.chain([[0.0, 0.0, 1.5]]).collect(), &faces), 0.08)
}

/// Gives `cage` texture coordinates, which are shared by the corners at a point for which `chart`
/// of the face and the point agrees.
fn charted(mut cage: Cage, chart: impl Fn(u32, u32) -> u32) -> Cage {
    let points = cage.positions.len() as u32;
    let faces = (0..).zip(&cage.faces.sizes).flat_map(|(face, &n)| (0..n).map(move |_| face));
    let corners = faces.zip(&cage.faces.corners);
    let indices: Vec<_> = corners.map(|(face, &at)| at + points * chart(face, at)).collect();
    let values = (0..=*indices.iter().max().unwrap()).map(|k| [noise(k + 99), noise(!k), 0.0]);
    cage.uvs = Some(Field { values: values.collect(), spread: Spread::FaceVarying(indices) });
    cage
}

/// A height along the normal, from a point and its primvars.
struct Height<F>(F, Option<[f32; 2]>, Vec<Arc<str>>);

impl<F: Fn(&Rest, &[[f32; 3]]) -> f32 + Send + Sync> Displace for Height<F> {
    fn key(&self) -> [u8; 32] {
        [self.1.map_or(0, |limits| limits[1] as u8); 32]
    }

    fn limits(&self) -> Option<Limits> {
        self.1.map(Limits::Height)
    }

    fn primvars(&self) -> &[Arc<str>] {
        &self.2
    }

    fn offsets(&self, points: &[Rest], primvars: &[[f32; 3]]) -> Result<Vec<[f32; 3]>> {
        let height = |k: usize| self.0(&points[k], &primvars[k * self.2.len()..][..self.2.len()]);
        Ok((0..points.len()).map(|k| (Vec3::from(points[k].normal) * height(k)).into()).collect())
    }
}

fn displaced(request: Request, limits: [f32; 2], height: fn(&Rest) -> f32) -> Request {
    let height = Height(move |point: &Rest, _: &[[f32; 3]]| height(point), Some(limits), vec![]);
    Request { displace: Some(Arc::new(height)), ..request }
}

/// From `eye` towards `target`, with +Z up, over 90 degrees and 512 pixels.
fn seen(rate: Rate, eye: [f64; 3], target: [f64; 3]) -> Request {
    let forward = (DVec3::from(target) - DVec3::from(eye)).normalize();
    let right = forward.cross(DVec3::Z).normalize_or(DVec3::X);
    let axes = DMat3::from_cols(right, right.cross(forward), forward);
    let transform = DAffine3::from_mat3_translation(axes, eye.into());
    let view = View {
        camera: Camera::new(transform, Projection::Perspective { fov: 90.0 }),
        resolution: [512; 2],
        off_screen: 8.0,
        to_world: DAffine3::IDENTITY,
        is_instanced: false,
    };
    Request { rate, view, displace: None, rest: false, ptex: false, tiles: true, kin: Vec::new() }
}

fn even(length: f32) -> Request {
    seen(Rate::Length(length), [0.0, 0.0, 9.0], [0.0; 3])
}

fn surface(cage: &Cage) -> Surface {
    Surface::new(Arc::new(cage.clone()), "cage", &Diagnostics::default()).unwrap()
}

fn plan(cage: &Cage, request: &Request) -> Plan {
    surface(cage).plan(request, &Diagnostics::default()).unwrap()
}

/// Every part, each checked against what its plan promised.
fn dice(cage: &Cage, request: &Request) -> Vec<Diced> {
    dice_by(cage, request, &plan(cage, request))
}

fn dice_by(cage: &Cage, request: &Request, plan: &Plan) -> Vec<Diced> {
    let surface = surface(cage);
    let parts = plan.parts.iter().enumerate().map(|(index, part)| {
        let diced = surface.dice(request, plan, index).unwrap();
        let Diced { mesh, tiles } = &diced;
        assert!(mesh.triangles.len() + 128 * tiles.positions.len() <= part.triangles as usize);
        let [low, high] = part.bounds.unwrap().map(Vec3::from);
        let poses = mesh.poses.iter().flat_map(|pose| &pose.positions);
        for &point in tiles.positions.as_flattened().iter().chain(&mesh.positions).chain(poses) {
            assert_eq!(Vec3::from(point).clamp(low, high), point.into(), "{low} to {high}");
        }
        diced
    });
    parts.collect()
}

/// The corners of every triangle, including those that have no area.
fn triangles(parts: &[Diced]) -> impl Iterator<Item = [[f32; 3]; 3]> {
    parts.iter().flat_map(|Diced { mesh, tiles }| {
        let quads = (0..SIDE * (SIDE - 1)).filter(|a| a % SIDE < SIDE - 1);
        let halves = quads.flat_map(|a| [[a, a + 1, a + SIDE + 1], [a, a + SIDE + 1, a + SIDE]]);
        let tiled = tiles.positions.iter();
        let tiled = tiled.flat_map(move |tile| halves.clone().map(|half| half.map(|k| tile[k])));
        tiled.chain(mesh.triangles.iter().map(|all| all.map(|k| mesh.positions[k as usize])))
    })
}
