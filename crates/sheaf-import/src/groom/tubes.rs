//! Curves as triangles, for materials that need what only a mesh has: an inside, faces that are lights, or displacement.
//!
//! Invariant: a round curve is closed, and faces outwards.

use std::f32::consts::{FRAC_PI_2, TAU};
use std::sync::Arc;

use glam::{Quat, Vec2, Vec3};
use sheaf_scene::{
    ALONG, Asset, Basis, Form, Groom, Mesh, Pose, Primvar, Shape, Strands, channels,
};

use crate::assets;

/// Up to so many segments, a groom has so many steps along each, and around it.
const RATES: [(u64, [usize; 2]); 3] = [(1 << 11, [16, 16]), (1 << 15, [4, 8]), (u64::MAX, [1, 4])];

/// The meshes of a `groom` of curves.
pub fn meshes(groom: &Groom) -> Shape {
    let [steps, sides] =
        RATES.into_iter().find(|rate| groom.segments <= rate.0).unwrap_or(RATES[2]).1;
    let steps = if groom.form.basis == Basis::Linear { 1 } else { steps };
    let mesh = |piece: &Asset<Strands>| {
        let (form, growth) = (groom.form.clone(), (2 * (steps + 1) * (sides + 1)) as u64);
        assets::derived(
            piece,
            format_args!("{:?} in {steps} by {sides}", groom.form),
            growth,
            move |strands: Arc<Strands>, _| {
                let names = form.primvars().map(|(name, ..)| name.clone()).chain([ALONG.into()]);
                let primvars = names.map(|name| Primvar { name, values: Vec::new() }).collect();
                let mut mesh = Mesh {
                    poses: vec![Pose::default(); form.poses],
                    primvars,
                    uv_name: form.uv_name.clone(),
                    ..Mesh::default()
                };
                strands
                    .each(&form)
                    .for_each(|strand| add(&mut mesh, &form, strand, [steps, sides]));
                Pose { positions: mesh.positions, normals: mesh.normals } =
                    if form.poses == 1 { mesh.poses.remove(0) } else { mesh.poses[0].clone() };
                Ok(mesh)
            },
        )
    };
    Shape::Pieces(groom.pieces.iter().map(mesh).collect())
}

fn add(mesh: &mut Mesh, form: &Form, [points, values]: [&[f32]; 2], [steps, sides]: [usize; 2]) {
    let (size, segments) =
        (form.point_size(), form.basis.segments(points.len() / form.point_size()));
    let last = segments * steps;
    let number = |step: usize, number: usize| {
        let segment = (step / steps).min(segments - 1);
        form.cubic(&points[segment * form.basis.stride() * size..], number)
            .at((step - segment * steps) as f32 / steps as f32)
    };
    let vector =
        |step: usize, first: usize| Vec3::from([0, 1, 2].map(|axis| number(step, first + axis)));
    // Each ring's step, and its latitude on a cap.
    let (rounding, sides) = if form.is_ribbon { (0, 1) } else { (sides / 4, sides) };
    let cap = |ring: usize| FRAC_PI_2 * ring as f32 / rounding as f32;
    let rings: Vec<_> = ((1..=rounding).rev().map(|ring| (0, -cap(ring))))
        .chain((0..=last).map(|step| (step, 0.0)))
        .chain((1..=rounding).map(|ring| (last, cap(ring))))
        .collect();

    let first = mesh.uvs.len();
    for (pose, Pose { positions, normals }) in mesh.poses.iter_mut().enumerate() {
        let (mut axis, mut side) = (Vec3::Z, Vec3::X);
        for &(step, latitude) in &rings {
            let (centre, radius) = (vector(step, 3 * pose), number(step, form.radius()).max(0.0));
            let tangent = (vector((step + 1).min(last), 3 * pose)
                - vector(step.saturating_sub(1), 3 * pose))
            .normalize_or(axis);
            (axis, side) = (tangent, Quat::from_rotation_arc(axis, tangent) * side);
            for corner in 0..=sides {
                let (outward, normal) = if form.is_ribbon {
                    let side = vector(step, form.radius() + 1).cross(axis).normalize_or(side);
                    (side * (2.0 * corner as f32 - 1.0), axis.cross(side))
                } else {
                    let around = Vec2::from_angle(TAU * (corner % sides) as f32 / sides as f32);
                    let outward = (side * around.x + side.cross(axis) * around.y)
                        * latitude.cos().max(0.0)
                        + axis * latitude.sin();
                    (outward, outward)
                };
                positions.push((centre + outward * radius).into());
                normals.push(normal.into());
            }
        }
    }
    for (ring, &(step, _)) in rings.iter().enumerate() {
        let (along, mut given) = (step as f32 / last as f32, None);
        let own = form.primvars().map(|(name, at_points, numbers)| {
            let value = if at_points {
                channels(&numbers.map(|at| number(step, at)).collect::<Vec<_>>())
            } else {
                channels(&values[numbers])
            };
            given = given.or((Some(name) == form.uv_name.as_ref()).then_some([value[0], value[1]]));
            value
        });
        for (primvar, value) in mesh.primvars.iter_mut().zip(own.chain([[along; 3]])) {
            primvar.values.extend(std::iter::repeat_n(value, sides + 1));
        }
        mesh.uvs.extend(
            (0..=sides).map(|corner| given.unwrap_or([along, corner as f32 / sides as f32])),
        );
        for corner in (0..sides).filter(|_| ring > 0) {
            let [a, b] = [ring - 1, ring].map(|ring| (first + ring * (sides + 1) + corner) as u32);
            mesh.triangles.extend([[a, b, b + 1], [a, b + 1, a + 1]]);
        }
    }
}
