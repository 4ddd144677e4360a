//! The primitives of meshes, checked and ready to be read.
//!
//! Invariant: every attribute of a [`Primitive`] has a value for each vertex, and every index names
//! a vertex, so making a mesh of it cannot fail.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use gltf::json::mesh::{TRIANGLE_FAN, TRIANGLE_STRIP, TRIANGLES};
use sheaf_scene::{Diagnostics, Error, Result, limits};

use super::accessor::Array;
use super::document::Document;
use super::json;

/// Arrays, by the name of the attribute that each holds.
pub type Arrays = BTreeMap<String, Array>;

/// Triangles with one material.
pub struct Primitive {
    /// How many vertices.
    pub count: usize,
    /// `POSITION`, and any others.
    pub attributes: Arrays,
    /// What each morph target adds to the attributes.
    pub targets: Vec<Arrays>,
    /// Sets of four joints, with their weights.
    pub influences: Vec<[Array; 2]>,
    /// How many joints its skin must have.
    pub joints: usize,
    indices: Option<Array>,
    mode: u32,
}

impl Primitive {
    /// `None` if it has no triangles.
    pub fn new(
        document: &Document,
        json: &json::Primitive,
        place: &str,
        diagnostics: &Diagnostics,
    ) -> Result<Option<Self>> {
        let mode = json.mode.unwrap_or(TRIANGLES);
        if mode > TRIANGLE_FAN {
            return Err(Error::at(place, format!("the mode {mode} is unknown")));
        }
        if mode < TRIANGLES || !json.attributes.contains_key("POSITION") {
            let what =
                if mode < TRIANGLES { "points and lines" } else { "primitives with no positions" };
            diagnostics.warn(place, format!("{what} are left out"));
            return Ok(None);
        }
        let mut attributes = arrays(document, &json.attributes, false, place, diagnostics)?;
        let targets = json.targets.iter().map(|it| arrays(document, it, true, place, diagnostics));
        let targets: Vec<_> = targets.collect::<Result<_>>()?;
        let count = attributes["POSITION"].count;
        let mut all = attributes.iter().chain(targets.iter().flatten());
        if let Some((name, array)) = all.find(|(_, array)| array.count != count) {
            let cause = format!("{name:.100} has {} values for {count} vertices", array.count);
            return Err(Error::at(place, cause));
        }
        if !attributes.contains_key("NORMAL") {
            // Section 3.7.2.1: flat shading comes with tangents of its own.
            attributes.remove("TANGENT");
        }
        let influences = influences(&mut attributes, place)?;
        let joints = influences.iter().map(joints_needed).max().unwrap_or(0);
        let indices =
            json.indices.map(|index| document.array(index, "indices", 1..=1)).transpose()?;
        let primitive = Self { count, attributes, targets, influences, joints, indices, mode };
        primitive.check(place, diagnostics)?;
        Ok((primitive.corners() >= 3).then_some(primitive))
    }

    fn check(&self, place: &str, diagnostics: &Diagnostics) -> Result<()> {
        if self.count.max(self.triangle_count()) > limits::MESH_ELEMENTS {
            let cause =
                format!("it is past the limit of {} vertices or triangles", limits::MESH_ELEMENTS);
            return Err(Error::at(place, cause));
        }
        if self.indices.as_ref().is_some_and(|indices| !indices.indexes(self.count)) {
            let cause = format!("an index is out of range: there are {} vertices", self.count);
            return Err(Error::at(place, cause));
        }
        if self.corners() < 3 || (self.mode == TRIANGLES && !self.corners().is_multiple_of(3)) {
            diagnostics.warn(place, "corners that make no whole triangle are left out");
        }
        Ok(())
    }

    /// The numbers that making a mesh of it may read.
    pub fn size(&self) -> usize {
        let morphed = self.targets.iter().chain([&self.attributes]).flat_map(Arrays::values);
        let arrays = morphed.chain(self.influences.iter().flatten()).chain(&self.indices);
        self.targets.len() + arrays.map(|array| array.count * array.width).sum::<usize>()
    }

    fn corners(&self) -> usize {
        self.indices.as_ref().map_or(self.count, |indices| indices.count)
    }

    fn triangle_count(&self) -> usize {
        if self.mode == TRIANGLES { self.corners() / 3 } else { self.corners().saturating_sub(2) }
    }

    /// Its triangles (section 3.7.2.1), without those that only join one strip to the next.
    pub fn triangles(&self) -> Vec<[u32; 3]> {
        let corners = |i: usize| match self.mode {
            TRIANGLE_STRIP => [i, i + 1 + i % 2, i + 2 - i % 2],
            TRIANGLE_FAN => [i + 1, i + 2, 0],
            _ => [3 * i, 3 * i + 1, 3 * i + 2],
        };
        let vertex = |corner: usize| match &self.indices {
            Some(indices) => indices.get::<1>(corner)[0] as u32,
            None => corner as u32,
        };
        let all = (0..self.triangle_count()).map(|index| corners(index).map(vertex));
        all.filter(|[a, b, c]| a != b && b != c && c != a).collect()
    }
}

/// The numbers that each value of an attribute may have, if it is one that is read.
fn widths(name: &str, is_target: bool) -> Option<RangeInclusive<usize>> {
    Some(match name.split_once('_').map_or(name, |(kind, _)| kind) {
        "POSITION" | "NORMAL" => 3..=3,
        "TANGENT" if is_target => 3..=3,
        "TANGENT" | "JOINTS" | "WEIGHTS" => 4..=4,
        "TEXCOORD" => 2..=2,
        "COLOR" => 3..=4,
        "" => 1..=4,
        _ => return None,
    })
}

fn arrays(
    document: &Document,
    attributes: &json::Attributes,
    is_target: bool,
    place: &str,
    diagnostics: &Diagnostics,
) -> Result<Arrays> {
    let mut arrays = Arrays::new();
    for (name, &index) in attributes {
        match widths(name, is_target)
            .filter(|_| !document.holds_matrices(index) || !name.starts_with('_'))
        {
            Some(widths) => _ = arrays.insert(name.clone(), document.array(index, name, widths)?),
            None => diagnostics.warn(place, format!("the attribute {name:.100} is ignored")),
        }
    }
    Ok(arrays)
}

/// Takes the joints and weights out of `attributes`.
fn influences(attributes: &mut Arrays, place: &str) -> Result<Vec<[Array; 2]>> {
    let mut sets = Vec::new();
    loop {
        let set = sets.len();
        match ["JOINTS", "WEIGHTS"].map(|kind| attributes.remove(&format!("{kind}_{set}"))) {
            [Some(joints), Some(weights)] => sets.push([joints, weights]),
            [None, None] => return Ok(sets),
            _ => {
                return Err(Error::at(
                    place,
                    format!("it has only one of JOINTS_{set} and WEIGHTS_{set}"),
                ));
            }
        }
    }
}

/// One more than the last joint that has any weight.
fn joints_needed([joints, weights]: &[Array; 2]) -> usize {
    let pairs = joints.iter::<4>().flatten().zip(weights.iter::<4>().flatten());
    let used = pairs.filter(|&(_, weight)| weight != 0.0);
    used.map(|(joint, _)| (joint as usize).saturating_add(1)).max().unwrap_or(0)
}
