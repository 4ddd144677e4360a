//! Meshes as the cages of subdivision surfaces.
//!
//! Invariant: the cage of a subset is the whole mesh, with the other faces as holes, so subsets
//! meet on one limit surface and keep their faces' numbers.

use std::sync::Arc;

use glam::Vec3;
use serde::{Deserialize, Serialize};
use sheaf_scene::{
    Boundary, Cage, Field, Kin, Linearity, Result, Rules, Scheme, Spread, suggestion,
};

use super::poses::normals;
use super::triangles::Polygons;
use super::{Topology, indices};
use crate::shapes::face_varying;
use crate::usd::Reader;
use crate::usd::primvar::{Primvar, Rate};
use crate::usd::stage::Prim;

const SCHEMES: &[(&str, Option<Scheme>)] = &[
    ("catmullClark", Some(Scheme::CatmullClark)),
    ("loop", Some(Scheme::Loop)),
    ("bilinear", Some(Scheme::Bilinear)),
    ("none", None),
];
const BOUNDARIES: &[(&str, Boundary)] = &[
    ("edgeAndCorner", Boundary::EdgeAndCorner),
    ("edgeOnly", Boundary::EdgeOnly),
    ("none", Boundary::None),
];
const LINEARITIES: &[(&str, Linearity)] = &[
    ("cornersPlus1", Linearity::CornersPlus1),
    ("none", Linearity::None),
    ("cornersOnly", Linearity::CornersOnly),
    ("cornersPlus2", Linearity::CornersPlus2),
    ("boundaries", Linearity::Boundaries),
    ("all", Linearity::All),
];
const TRIANGLE_RULES: &[(&str, bool)] = &[("catmullClark", false), ("smooth", true)];

/// What only subdivision reads of a mesh.
#[derive(Serialize, Deserialize)]
pub struct Tags {
    rules: Rules,
    creases: Vec<([u32; 2], f32)>,
    corners: Vec<(u32, f32)>,
    /// The primvars with a value at each point that are blended linearly.
    varying: Vec<Arc<str>>,
}

impl Reader<'_, '_> {
    /// What the token `name` stands for among `options`, of which the first is the default.
    fn token<T: Copy>(&self, prim: &Prim, name: &str, time: f64, options: &[(&str, T)]) -> T {
        let Some(token) = prim.text(name, time) else { return options[0].1 };
        let found = options.iter().find(|option| option.0 == token).unwrap_or_else(|| {
            let hint = suggestion(&token, options.iter().map(|option| option.0));
            self.warn(prim, format!("the unknown {name} \"{token}\" is ignored{hint}"));
            &options[0]
        });
        found.1
    }

    /// The limit surface of the mesh `prim`, if it has one.
    pub(super) fn scheme(&self, prim: &Prim, topology: &Topology, time: f64) -> Option<Scheme> {
        // USD ignores the normals of a cage, so whoever wrote some that fit did not mean one.
        if self.context.request.usd.subdivide != Some(true)
            && prim.text("subdivisionScheme", time).is_none()
            && ["creaseIndices", "cornerIndices"]
                .iter()
                .all(|it| prim.integers(it, time).is_empty())
            && matches!(normals(prim, topology, time), Ok(Some(_)))
        {
            let message = "a mesh with normals and no subdivisionScheme is taken as polygons \
                           (`usd.subdivide = true` subdivides it)";
            if self.context.request.usd.subdivide.is_none() {
                self.warn(prim, message);
            }
            return None;
        }
        self.token(prim, "subdivisionScheme", time, SCHEMES)
    }

    /// Those of the mesh `prim`, which has so many `points` and these `primvars`.
    pub(super) fn tags(
        &self,
        prim: &Prim,
        time: f64,
        scheme: Option<Scheme>,
        points: usize,
        primvars: &[Primvar],
    ) -> Result<Tags> {
        let rules = Rules {
            scheme: scheme.unwrap_or(Scheme::Bilinear),
            boundary: self.token(prim, "interpolateBoundary", time, BOUNDARIES),
            face_varying: self.token(prim, "faceVaryingLinearInterpolation", time, LINEARITIES),
            smooth_triangles: self.token(prim, "triangleSubdivisionRule", time, TRIANGLE_RULES),
        };
        let sharpnesses = |name| -> Vec<f32> {
            let values = prim.numbers(name, time).values.into_iter();
            values.map(|value| if value > 0.0 { value.min(10.0) as f32 } else { 0.0 }).collect()
        };
        let chains = indices(prim, "creaseIndices", time, points, "points")?;
        let lengths = prim.integers("creaseLengths", time);
        let creases =
            creases(&chains, &lengths, &sharpnesses("creaseSharpnesses")).unwrap_or_else(|| {
                self.warn(
                    prim,
                    "creases whose indices, lengths and sharpnesses disagree are ignored",
                );
                Vec::new()
            });
        let mut sharp = indices(prim, "cornerIndices", time, points, "points")?;
        let values = sharpnesses("cornerSharpnesses");
        if sharp.len() != values.len() {
            self.warn(prim, "corners whose indices and sharpnesses disagree are ignored");
            sharp.clear();
        }
        let is_varying = |name: &Arc<str>| {
            prim.metadata(&format!("primvars:{name}"), "interpolation").as_deref()
                == Some("varying")
        };
        let varying =
            primvars.iter().map(|primvar| primvar.name.clone()).filter(is_varying).collect();
        Ok(Tags { rules, creases, corners: sharp.into_iter().zip(values).collect(), varying })
    }
}

/// The edges of chains of these `lengths`. There is a sharpness for each chain, or for each edge.
fn creases(points: &[u32], lengths: &[i64], sharpnesses: &[f32]) -> Option<Vec<([u32; 2], f32)>> {
    let (mut rest, mut edges) = (points, Vec::new());
    let is_by_chain = sharpnesses.len() == lengths.len();
    for (index, &length) in lengths.iter().enumerate() {
        let chain;
        (chain, rest) = rest.split_at_checked(usize::try_from(length).ok()?)?;
        for ends in chain.windows(2) {
            let sharpness = *sharpnesses.get(if is_by_chain { index } else { edges.len() })?;
            edges.push(([ends[0], ends[1]], sharpness));
        }
    }
    (rest.is_empty() && (is_by_chain || edges.len() == sharpnesses.len())).then_some(edges)
}

impl Polygons {
    /// The cage of one `part`.
    pub fn cage(&self, part: usize) -> Cage {
        let (topology, tags) = (&self.topology, &self.tags);
        let mut members = vec![Kin::NOBODY; topology.faces()];
        for (member, faces) in (0..).zip(&self.parts) {
            faces.iter().for_each(|&face| members[face as usize] = member);
        }
        let sizes = (0..topology.faces()).map(|face| topology.corners(face).len() as u32).collect();
        let mut poses = self.poses.iter().map(|pose| arrays(&pose.points));
        let is_uv = |primvar: &&Primvar| self.uv_set.as_ref() == Some(&primvar.name);
        let others = self.primvars.iter().filter(|primvar| !is_uv(primvar));
        Cage {
            rules: tags.rules,
            positions: poses.next().unwrap_or_default(),
            poses: poses.collect(),
            faces: sheaf_scene::Polygons { sizes, corners: topology.points.clone() },
            is_left_handed: topology.is_left_handed,
            holes: (0..topology.faces() as u32)
                .filter(|&face| members[face as usize] != part as u32)
                .collect(),
            kin: (self.parts.len() > 1).then_some(Kin { own: part as u32, members }),
            creases: tags.creases.clone(),
            corners: tags.corners.clone(),
            normals: self.poses[0].normals.as_ref().map(|normals| self.field(normals)),
            uvs: self.primvars.iter().find(is_uv).map(|primvar| self.field(primvar)),
            uv_name: self.uv_set.clone(),
            primvars: others.map(|primvar| (primvar.name.clone(), self.field(primvar))).collect(),
        }
    }

    fn field(&self, Primvar { name, rate, values, .. }: &Primvar) -> Field {
        let (spread, values) = match rate {
            Rate::Constant => (Spread::Uniform, vec![values[0].into(); self.topology.faces()]),
            Rate::Face => (Spread::Uniform, arrays(values)),
            Rate::Point if self.tags.varying.contains(name) => (Spread::Varying, arrays(values)),
            Rate::Point => (Spread::Vertex, arrays(values)),
            Rate::Corner => {
                return face_varying(&self.topology.points, values.iter().map(Vec3::to_array));
            }
        };
        Field { spread, values }
    }
}

fn arrays(values: &[Vec3]) -> Vec<[f32; 3]> {
    values.iter().map(Vec3::to_array).collect()
}
