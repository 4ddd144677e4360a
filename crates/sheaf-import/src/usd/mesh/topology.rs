//! The faces of a mesh.
//!
//! Invariant: every corner is a point that exists, and a primvar that has been checked has a value
//! for every corner.

use std::ops::Range;

use glam::Vec3;
use serde::{Deserialize, Serialize};
use sheaf_scene::{Result, limits};

use crate::polygon;
use crate::usd::primvar::{Primvar, Rate};
use crate::usd::stage::Prim;

/// Polygons over some points.
#[derive(Serialize, Deserialize)]
pub struct Topology {
    /// Where each face's corners start, and last where they all end.
    starts: Vec<usize>,
    /// The point at each corner.
    pub points: Vec<u32>,
    point_count: usize,
    /// Faces run clockwise, seen from the front.
    pub is_left_handed: bool,
}

/// The attribute `name`, as indices of `count` things called `what`.
pub fn indices(prim: &Prim, name: &str, time: f64, count: usize, what: &str) -> Result<Vec<u32>> {
    let checked = |index: i64| {
        let checked = u32::try_from(index).ok().filter(|&index| (index as usize) < count);
        let cause = || format!("{name} holds {index}, but there are {count} {what}");
        checked.ok_or_else(|| prim.error(cause()))
    };
    prim.integers(name, time).into_iter().map(checked).collect()
}

impl Topology {
    /// That of the mesh `prim`, which has so many points.
    pub fn read(prim: &Prim, time: f64, point_count: usize) -> Result<Self> {
        let points = indices(prim, "faceVertexIndices", time, point_count, "points")?;
        let (mut starts, mut total) = (vec![0], 0);
        for count in prim.integers("faceVertexCounts", time) {
            let negative = |_| prim.error(format!("faceVertexCounts holds {count}"));
            let count = usize::try_from(count).map_err(negative)?;
            polygon::check_corners(count).map_err(|cause| prim.error(cause))?;
            total += count;
            starts.push(total);
        }
        if total != points.len() {
            let found = points.len();
            let cause = format!("faceVertexCounts sum to {total}, but there are {found} indices");
            return Err(prim.error(cause));
        }
        if total.saturating_sub(2 * (starts.len() - 1)).max(point_count) > limits::MESH_ELEMENTS {
            let limit = limits::MESH_ELEMENTS;
            return Err(prim.error(format!("it is over the limit of {limit} points or triangles")));
        }
        let is_left_handed = prim.text("orientation", time).as_deref() == Some("leftHanded");
        Ok(Self { starts, points, point_count, is_left_handed })
    }

    pub fn faces(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn corners(&self, face: usize) -> Range<usize> {
        self.starts[face]..self.starts[face + 1]
    }

    /// Refuses a primvar with more or fewer values than its interpolation needs.
    pub fn check(&self, prim: &Prim, Primvar { name, rate, values, .. }: &Primvar) -> Result<()> {
        let (needed, what) = match rate {
            Rate::Constant => return Ok(()),
            Rate::Face => (self.faces(), "faces"),
            Rate::Point => (self.point_count, "points"),
            Rate::Corner => (self.points.len(), "corners"),
        };
        match values.len() {
            found if found == needed => Ok(()),
            found => Err(prim.error(format!("{name} has {found} values for {needed} {what}"))),
        }
    }

    /// The value of `primvar` at a `corner` of a `face`.
    pub fn value(&self, primvar: &Primvar, face: usize, corner: usize) -> Vec3 {
        primvar.values[match primvar.rate {
            Rate::Constant => 0,
            Rate::Face => face,
            Rate::Point => self.points[corner] as usize,
            Rate::Corner => corner,
        }]
    }

    /// `primvar` with a value of its own at each corner.
    pub fn at_corners(&self, primvar: &Primvar) -> Primvar {
        let face = |face| self.corners(face).map(move |corner| self.value(primvar, face, corner));
        let values = (0..self.faces()).flat_map(face).collect();
        Primvar { name: primvar.name.clone(), rate: Rate::Corner, is_pair: primvar.is_pair, values }
    }

    /// The normal at each of `positions`: the mean of its faces', by the angle of their corners
    /// (Thürmer and Wüthrich 1998, "Computing Vertex Normals from Polygonal Facets").
    pub fn smooth_normals(&self, positions: &[Vec3]) -> Vec<Vec3> {
        let mut normals = vec![Vec3::ZERO; positions.len()];
        for face in 0..self.faces() {
            let points = &self.points[self.corners(face)];
            let at = |corner: usize| positions[points[corner % points.len()] as usize].as_dvec3();
            let fan = (2..points.len()).map(|last| (at(last - 1) - at(0)).cross(at(last) - at(0)));
            let normal = fan.sum::<glam::DVec3>().normalize_or_zero();
            let normal = if self.is_left_handed { -normal } else { normal };
            for (corner, &point) in points.iter().enumerate() {
                let [a, b] = [1, points.len() - 1].map(|step| at(corner + step) - at(corner));
                let angle = a.cross(b).length().atan2(a.dot(b));
                if angle.is_finite() {
                    normals[point as usize] += (normal * angle).as_vec3();
                }
            }
        }
        normals.iter().map(|normal| normal.normalize_or_zero()).collect()
    }
}
