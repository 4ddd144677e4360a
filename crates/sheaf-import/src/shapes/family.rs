//! Shapes that are one surface, which a format has cut up to give it several materials.
//!
//! Invariant: each member's cage is the whole surface, with the others' faces as holes. So the
//! members meet on one limit surface, and can be diced to meet without cracks.

use std::collections::HashMap;
use std::sync::Arc;

use sheaf_scene::{
    Asset, Cage, Content, Diagnostics, Kin, Kindred, Mesh, Object, Pose, Primvar, Scene, Shape,
    ShapeId,
};

use super::weld::weld;
use super::{Faces, Origins};
use crate::{assets, polygon};

/// A shape's place in a family.
#[derive(Clone)]
pub struct Membership {
    /// How many members there are. Its address stands for the family.
    count: Arc<usize>,
    member: usize,
}

impl Membership {
    /// Those of a new family of so many shapes. One shape alone has none.
    pub fn all(count: usize) -> Vec<Option<Self>> {
        let shared = Arc::new(count);
        (0..count)
            .map(|member| (count > 1).then(|| Self { count: shared.clone(), member }))
            .collect()
    }
}

/// The kindred of each of `objects` that has any, by its place among them: the members of its family
/// that have its transform.
pub(super) fn kindred(objects: &[Object], origins: &Origins) -> HashMap<usize, Kindred> {
    let mut families = HashMap::new();
    for (at, object) in objects.iter().enumerate() {
        let Content::Surface { shape, material, .. } = object.content else { continue };
        let Some(Membership { count, member }) = origins.membership(shape) else { continue };
        let key = (Arc::as_ptr(count), object.transform.to_cols_array().map(f64::to_bits));
        let (members, places) =
            families.entry(key).or_insert_with(|| (vec![None; **count], Vec::new()));
        members[*member] = Some((shape, material));
        places.push(at);
    }
    let share = |(members, places): (Vec<_>, Vec<usize>)| {
        places.into_iter().zip(std::iter::repeat(Kindred::from(members)))
    };
    families.into_values().flat_map(share).collect()
}

/// A family whose members were read as meshes of their own.
pub struct Family {
    members: Vec<Asset<Mesh>>,
    /// A digest of the members' keys.
    key: String,
}

impl Family {
    /// Notes that `shapes`, which are meshes with keys, are one surface.
    pub fn found(shapes: &[ShapeId], scene: &Scene, origins: &mut Origins) {
        if shapes.len() < 2 {
            return;
        }
        let mesh = |&shape: &ShapeId| match &scene[shape] {
            Shape::Mesh(mesh) => mesh.clone(),
            _ => unreachable!("a family is made of meshes"),
        };
        let members: Vec<_> = shapes.iter().map(mesh).collect();
        let keys: Vec<_> = members.iter().filter_map(Asset::key).collect();
        let key = assets::digest(keys.join("\n"));
        let family = Arc::new(Self { members, key });
        for (member, (&shape, membership)) in
            shapes.iter().zip(Membership::all(shapes.len())).enumerate()
        {
            let origin = origins.of_mut(shape);
            (origin.faces, origin.membership) = (Faces::Member(family.clone(), member), membership);
        }
    }

    /// The cage of the member `own`.
    pub(super) fn cage(self: Arc<Self>, own: usize) -> Asset<Cage> {
        let (mesh, step) = (self.members[own].clone(), format!("{own} of {}", self.key));
        let weight = 4 * self.members.iter().map(Asset::weight).sum::<u64>();
        let cage = assets::derived(&mesh, step, 1, move |mesh, _| {
            let (mut whole, mut members) = (Mesh::default(), Vec::new());
            for (member, asset) in self.members.iter().enumerate() {
                // Each member's diagnostics come with its own cage.
                let mesh = if member == own {
                    mesh.clone()
                } else {
                    asset.load(&Diagnostics::default())?
                };
                append(&mut whole, &mesh);
                members.resize(whole.polygons.sizes.len(), member as u32);
            }
            let holes = (0..)
                .zip(&members)
                .filter(|(_, member)| **member != own as u32)
                .map(|it| it.0)
                .collect();
            Ok(Cage { holes, kin: Some(Kin { own: own as u32, members }), ..weld(&whole) })
        });
        cage.weighing(weight)
    }
}

/// Adds `mesh` to `whole`. Where only one has them, normals and texture coordinates are zero in the
/// other, primvars are absent, and poses are still.
fn append(whole: &mut Mesh, mesh: &Mesh) {
    fn join<T: Copy>(all: &mut Vec<T>, own: &[T], [before, after]: [usize; 2], lacking: T) {
        if !(all.is_empty() && own.is_empty()) {
            all.resize(before, lacking);
            all.extend(own);
            all.resize(after, lacking);
        }
    }
    let counts = [0, mesh.positions.len()].map(|more| whole.positions.len() + more);
    if whole.poses.is_empty() {
        whole.poses.resize_with(mesh.poses.len(), || Pose {
            positions: whole.positions.clone(),
            normals: Vec::new(),
        });
    }
    let steps = whole.poses.len().saturating_sub(1).max(1);
    for (step, pose) in whole.poses.iter_mut().enumerate() {
        let own = mesh.poses.get(step * mesh.poses.len().saturating_sub(1) / steps);
        pose.positions.extend(own.map_or(&mesh.positions, |own| &own.positions));
    }
    whole.positions.extend(&mesh.positions);
    join(&mut whole.normals, &mesh.normals, counts, [0.0; 3]);
    join(&mut whole.uvs, &mesh.uvs, counts, [0.0; 2]);
    whole.uv_name = whole.uv_name.take().or(mesh.uv_name.clone());
    for Primvar { name, .. } in &mesh.primvars {
        if whole.primvars.iter().all(|known| known.name != *name) {
            whole.primvars.push(Primvar { name: name.clone(), values: Vec::new() });
        }
    }
    for Primvar { name, values } in &mut whole.primvars {
        let own = mesh.primvars.iter().find(|own| own.name == *name);
        join(values, own.map_or(&[], |own| &own.values), counts, [f32::NAN; 3]);
    }
    let (polygons, moved) = (polygon::of_mesh(mesh), |vertex: u32| counts[0] as u32 + vertex);
    whole.polygons.sizes.extend(&polygons.sizes);
    whole.polygons.corners.extend(polygons.corners.iter().copied().map(moved));
    whole.triangles.extend(mesh.triangles.iter().map(|triangle| triangle.map(moved)));
}
