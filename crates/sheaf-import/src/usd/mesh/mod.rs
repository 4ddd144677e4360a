//! `UsdGeomMesh`.
//!
//! Invariant: every count and index is checked here, where the prim can be named. Triangles and
//! cages are made later, on whichever of the renderer's threads asks for them, and that cannot fail.

mod cage;
mod poses;
mod topology;
mod triangles;

use std::sync::Arc;

use glam::DAffine3;
use sheaf_scene::{Result, Scheme, Shape};

pub use self::poses::Pose;
pub use self::topology::{Topology, indices};
use self::triangles::Polygons;
use super::Reader;
use super::inherited::Inherited;
use super::primvar::{COLOUR, OPACITY, Primvar, Rate};
use super::skel::Skin;
use super::stage::Prim;
use super::surface::{Geometry, Part};
use crate::assets;
use crate::shapes::{self, Membership, Origin};

/// The usual names of texture coordinates, most usual first.
const UV_SETS: [&str; 6] = ["st", "st0", "st_0", "UVMap", "uv", "map1"];

/// Which of these `primvars` is the texture coordinates.
pub fn uv_set<'a>(mut primvars: impl Iterator<Item = &'a Primvar> + Clone) -> Option<Arc<str>> {
    let usual = UV_SETS.iter().find_map(|&name| primvars.clone().find(|it| &*it.name == name));
    usual.or_else(|| primvars.find(|it| it.is_pair)).map(|it| it.name.clone())
}

/// Some faces of a mesh, and the subset that they are, if they are one.
type Faces = (Option<Prim>, Vec<u32>);

impl Reader<'_, '_> {
    /// The mesh `prim`, one shape for each subset that binds a material and one for the rest.
    pub(super) fn mesh(
        &self,
        prim: &Prim,
        state: &Inherited,
        skin: Option<&Skin>,
    ) -> Result<Geometry> {
        let Some(animation) = self.animate(prim, state, skin)? else {
            return Ok(Geometry::default());
        };
        let poses::Animation { time, topology, poses, scheme } = animation;
        let primvars = self.primvars(prim, time, |rate| rate != Rate::Constant)?;
        for primvar in &primvars {
            topology.check(prim, primvar)?;
        }
        let named = |name| primvars.iter().find(|primvar| &*primvar.name == name);
        let is_clear = |opacity: &Primvar| opacity.values.iter().any(|value| value.x < 1.0);
        let display = [named(COLOUR).is_some(), named(OPACITY).is_some_and(is_clear)];
        let uv_set = uv_set(primvars.iter());

        let (subsets, parts): (Vec<_>, _) = self.parts(prim, &topology, time)?.into_iter().unzip();
        let is_smooth = matches!(scheme, Some(Scheme::CatmullClark | Scheme::Loop));
        let may_subdivide = self.context.request.usd.subdivide != Some(false);
        let polygons = Polygons {
            tags: self.tags(prim, time, scheme, poses[0].points.len(), &primvars)?,
            topology,
            poses,
            is_smooth,
            primvars,
            uv_set: uv_set.clone(),
            smooth: Default::default(),
            parts,
        };
        let polygons = self.context.spool.hold(prim.place(), polygons);
        let memberships = Membership::all(subsets.len());
        let part = |(index, subset): (usize, Option<Prim>)| {
            let name = subset.as_ref().unwrap_or(prim).place();
            let mesh = assets::part_of(
                &polygons,
                &name,
                format_args!("mesh {index}"),
                2,
                move |all, _| Ok(all.triangles(index)),
            );
            let cage = assets::part_of(
                &polygons,
                &name,
                format_args!("cage {index}"),
                2,
                move |all, _| Ok(all.cage(index)),
            );
            let is_bilinear = may_subdivide && scheme == Some(Scheme::Bilinear);
            let faces = shapes::Faces::Cut { cage: Arc::new(cage.clone()), is_bilinear };
            let origin = Origin {
                lacks_uvs: uv_set.is_none(),
                faces,
                membership: memberships[index].clone(),
                ..Origin::default()
            };
            let cage = (is_smooth && may_subdivide).then_some(cage);
            Part { shape: Shape::Mesh(mesh), origin, cage, transform: DAffine3::IDENTITY, subset }
        };
        let parts = subsets.into_iter().enumerate().map(part).collect();
        Ok(Geometry { parts, uv_set, display })
    }

    /// The faces of `prim` that are not holes, by subset. No part is empty.
    fn parts(&self, prim: &Prim, topology: &Topology, time: f64) -> Result<Vec<Faces>> {
        let mut is_free: Vec<_> =
            (0..topology.faces()).map(|at| topology.corners(at).len() > 2).collect();
        let mut take = |owner: &Prim, name: &str| -> Result<Vec<u32>> {
            let mut faces = indices(owner, name, time, topology.faces(), "faces")?;
            faces.retain(|&face| std::mem::take(&mut is_free[face as usize]));
            Ok(faces)
        };
        take(prim, "holeIndices")?;
        let mut parts = Vec::new();
        for child in self.stage.children(prim) {
            let is_subset = child.kind() == "GeomSubset" && child.is_concrete();
            let is_of_faces = || child.text("elementType", time).is_none_or(|it| it == "face");
            if is_subset && is_of_faces() && self.is_bound_alone(child, time) {
                parts.push((Some(child.clone()), take(child, "indices")?));
            }
        }
        parts.push((
            None,
            (0..topology.faces() as u32).filter(|&at| is_free[at as usize]).collect(),
        ));
        parts.retain(|(_, faces)| !faces.is_empty());
        Ok(parts)
    }

    /// Whether `subset` may have a material other than its mesh's.
    fn is_bound_alone(&self, subset: &Prim, time: f64) -> bool {
        subset.text("familyName", time).as_deref() == Some("materialBind")
            || subset.names("material:binding").next().is_some()
    }
}
