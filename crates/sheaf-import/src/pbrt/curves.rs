//! `Shape "curve"` (pbrt-v4's `Curve::Create`, in shapes.cpp).
//!
//! Invariant: the curves that share a state and a form are one groom, wherever their statements are.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{DVec3, Vec3};
use sheaf_scene::{Basis, Form, Result, Shape};

use super::assemble::Sides;
use super::files::Files;
use super::material::MaterialRef;
use super::parameters::{Kind, Parameters};
use crate::groom::{Ends, Groomer, between_knots, knot};

/// What the curves of a groom have in common, beside their form.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Kinship {
    /// The bits of their transform's ends and times.
    pub transform: Vec<u64>,
    pub material: MaterialRef,
    pub media: Sides,
    pub is_reversed: bool,
    /// Their `alpha`, as text.
    pub alpha: String,
    /// The object that is being defined.
    pub definition: Option<Arc<str>>,
}

/// The grooms of a file.
#[derive(Default)]
pub(super) struct Grooms {
    /// Each, with its place in the file's shapes.
    all: Vec<(usize, Groomer)>,
    known: HashMap<(Kinship, Basis, bool), usize>,
}

impl Grooms {
    /// Adds the curve of a statement. If that starts a groom, returns the place that `reserve` has given it among the shapes.
    pub fn add(
        &mut self,
        list: &Parameters,
        kinship: Kinship,
        files: &Files,
        reserve: impl FnOnce() -> usize,
    ) -> Result<Option<usize>> {
        let (form, mut points) = read(list, files)?;
        let (key, mut reserved) = ((kinship, form.basis, form.is_ribbon), None);
        let at = *self.known.entry(key).or_insert_with(|| {
            self.all.push((
                *reserved.insert(reserve()),
                Groomer::new(list.place.to_string(), form, Ends::Free),
            ));
            self.all.len() - 1
        });
        self.all[at].1.push([&mut points, &mut Vec::new()], None, &files.context.spool);
        Ok(reserved)
    }

    /// Each groom's place, and its shape unless nothing is left of it.
    pub fn finish(self, files: &Files) -> impl Iterator<Item = Result<(usize, Option<Shape>)>> {
        self.all.into_iter().map(|(place, groomer)| Ok((place, groomer.finish(files.context)?)))
    }
}

fn read(list: &Parameters, files: &Files) -> Result<(Form, Vec<f32>)> {
    list.accept(&["splitdepth"]);
    let width = list.float("width", 1.0)?;
    let [root, tip] =
        [list.float("width0", width)?, list.float("width1", width)?].map(|width| 0.5 * width);
    let given: Vec<_> = list
        .groups::<3>("P", Kind::Point3)?
        .iter()
        .map(|&point| DVec3::from(point).as_vec3())
        .collect();
    let (basis, places) =
        match (list.string("basis")?.unwrap_or("bezier"), list.count("degree", 3)?) {
            ("bezier", 3) => (Basis::Bezier, given),
            ("bspline", 3) => (Basis::BSpline, given),
            ("bezier", 2) => (
                Basis::Bezier,
                elevated(given.windows(3).step_by(2).map(|it| [it[0], it[1], it[2]])),
            ),
            ("bspline", 2) => (
                Basis::Bezier,
                elevated(
                    given
                        .windows(3)
                        .map(|it| [it[0].midpoint(it[1]), it[1], it[1].midpoint(it[2])]),
                ),
            ),
            ("bezier" | "bspline", _) => {
                return Err(list.error("the \"degree\" of a curve must be 2 or 3"));
            }
            _ => return Err(list.error("the \"basis\" of a curve must be bezier or bspline")),
        };
    let segments = basis.segments(places.len());
    let normals = match list.string("type")?.unwrap_or("flat") {
        "ribbon" => list.groups::<3>("N", Kind::Normal)?,
        "flat" | "cylinder" => &[],
        _ => return Err(list.error("the \"type\" of a curve must be flat, cylinder or ribbon")),
    };
    let is_ribbon = normals.len() == segments + 1 && segments > 0;
    if !is_ribbon && segments > 0 && list.string("type")? == Some("ribbon") {
        files.warn(
            &list.place,
            "a ribbon needs a normal \"N\" at each end of each segment, so this one is round",
        );
    }

    let mut points = Vec::with_capacity(7 * places.len());
    for (index, place) in places.into_iter().enumerate() {
        let knot = knot(basis, index);
        points.extend(place.to_array());
        points.push(root + (tip - root) * knot / segments.max(1) as f32);
        if is_ribbon {
            let normal = |at: usize| DVec3::from(normals[at]).as_vec3().normalize_or_zero();
            points.extend(between_knots(knot, segments, normal).to_array());
        }
    }
    Ok((Form { is_ribbon, ..Form::new(basis) }, points))
}

/// The cubic Bezier points of some quadratic segments that follow each other.
fn elevated(segments: impl Iterator<Item = [Vec3; 3]>) -> Vec<Vec3> {
    let cubic = |(index, [a, b, c]): (usize, [Vec3; 3])| {
        [a, a.lerp(b, 2.0 / 3.0), c.lerp(b, 2.0 / 3.0), c].into_iter().skip(index.min(1))
    };
    segments.enumerate().flat_map(cubic).collect()
}
