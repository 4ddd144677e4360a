//! `UsdGeomBasisCurves` and `UsdGeomPoints`.
//!
//! Invariant: what a curve has at the ends of its segments becomes control values, so its basis interpolates everything.

use glam::{DAffine3, Vec3};
use sheaf_scene::{Basis, Form, Result, suggestion};

use super::Reader;
use super::inherited::Inherited;
use super::mesh::uv_set;
use super::primvar::{COLOUR, OPACITY, Primvar, Rate};
use super::skel::Skin;
use super::stage::Prim;
use super::surface::{Geometry, Part};
use crate::groom::{Ends, Groomer, between_knots, knot};

pub const KINDS: [&str; 2] = ["BasisCurves", "Points"];

const BASES: [(&str, Basis); 3] =
    [("bezier", Basis::Bezier), ("bspline", Basis::BSpline), ("catmullRom", Basis::CatmullRom)];
const WRAPS: [(&str, Ends); 3] =
    [("nonperiodic", Ends::Free), ("periodic", Ends::Joined), ("pinned", Ends::Pinned)];

/// What a list has a value for.
#[derive(Clone, Copy, PartialEq)]
enum Spread {
    Whole,
    Curve,
    Point,
    /// Each end of a segment, were the curve to end in this way.
    Knot(Ends),
}

/// The curves of a prim.
struct Curves {
    basis: Basis,
    ends: Ends,
    counts: Vec<u32>,
}

impl Curves {
    /// The values that a curve of so many points has.
    fn size(&self, spread: Spread, points: u32) -> usize {
        let (basis, points) = (self.basis, points as usize);
        match spread {
            Spread::Whole => 0,
            Spread::Curve => 1,
            Spread::Knot(Ends::Joined) => points / basis.stride(),
            Spread::Knot(Ends::Pinned) if basis.stride() == 1 => points,
            Spread::Knot(_) if basis.segments(points) > 0 => basis.segments(points) + 1,
            Spread::Knot(_) => 0,
            Spread::Point => points,
        }
    }

    /// That of a list which has so many values: the one that it declares, if that fits.
    fn spread(&self, values: usize, declared: &str) -> Option<Spread> {
        // Some writers count the knots of a pinned curve as if it were not.
        let knots = [
            Spread::Knot(self.ends),
            Spread::Knot(if self.ends == Ends::Pinned { Ends::Free } else { self.ends }),
        ];
        let first = match declared {
            "constant" => [Spread::Whole; 2],
            "uniform" => [Spread::Curve; 2],
            "varying" | "faceVarying" => knots,
            _ => [Spread::Point; 2],
        };
        let fits = |&spread: &Spread| {
            values
                == self
                    .counts
                    .iter()
                    .map(|&count| self.size(spread, count))
                    .sum::<usize>()
                    .max(usize::from(spread == Spread::Whole))
        };
        let found = first
            .into_iter()
            .chain([Spread::Point, Spread::Curve, Spread::Whole])
            .chain(knots)
            .find(fits)?;
        Some(if self.basis == Basis::Point && found != Spread::Whole {
            Spread::Curve
        } else {
            found
        })
    }
}

/// A primvar that is being dealt out to curves.
struct Stream {
    primvar: Primvar,
    spread: Spread,
    /// The first value of the current curve.
    next: usize,
}

impl Stream {
    /// The numbers that a value needs.
    fn size(&self) -> usize {
        let is_grey =
            self.primvar.values.iter().all(|value| value.x == value.y && value.y == value.z);
        if is_grey { 1 } else { 3 - usize::from(self.primvar.is_pair) }
    }

    /// Its value for one of the control points of the current curve, which has so many.
    fn at(&self, curves: &Curves, index: usize, count: u32) -> Vec3 {
        let (values, size) = (&self.primvar.values[self.next..], curves.size(self.spread, count));
        match self.spread {
            Spread::Whole | Spread::Curve => values[0],
            _ if size == count as usize && self.spread != Spread::Knot(Ends::Joined) => {
                values[index]
            }
            _ if size == 0 => Vec3::ONE,
            Spread::Knot(Ends::Joined) => {
                between_knots(knot(curves.basis, index) + size as f32, 2 * size, |at| {
                    values[at % size]
                })
            }
            _ => between_knots(knot(curves.basis, index), size - 1, |at| values[at]),
        }
    }
}

impl Reader<'_, '_> {
    /// The curves or the points of `prim`.
    pub(super) fn groom(
        &self,
        prim: &Prim,
        state: &Inherited,
        skin: Option<&Skin>,
    ) -> Result<Geometry> {
        let Some(animation) = self.animate(prim, state, skin)? else {
            return Ok(Geometry::default());
        };
        let (time, poses) =
            (animation.time, &animation.poses[usize::from(animation.poses.len() > 1)..]);
        let curves = self.curves(prim, time, poses[0].points.len())?;
        let own = |name: &str| -> Result<_> {
            let (primvar, is_primvar) =
                (format!("primvars:{name}"), prim.has(&format!("primvars:{name}")));
            let (name, usual) = if is_primvar { (&*primvar, "constant") } else { (name, "vertex") };
            Ok(Primvar::read(prim, name, Rate::Point, time)?
                .and_then(|read| self.stream(prim, &curves, read, (name, usual))))
        };
        let (widths, normals) =
            (own("widths")?, if curves.basis == Basis::Point { None } else { own("normals")? });
        if widths.is_none() {
            self.warn(prim, "it has no widths, so they are 1");
        }
        let primvars = self
            .primvars(prim, time, |rate| rate != Rate::Constant)?
            .into_iter()
            .filter(|it| &*it.name != "widths");
        let primvars = primvars.filter_map(|it| {
            let name = format!("primvars:{}", it.name);
            self.stream(prim, &curves, it, (&name, "constant"))
        });
        let (at_strands, at_points): (Vec<_>, Vec<_>) = primvars
            .map(|it| (it.size(), it))
            .partition(|(_, it)| matches!(it.spread, Spread::Whole | Spread::Curve));
        let all = || at_strands.iter().chain(&at_points).map(|(_, it)| &it.primvar);
        let display = [
            all().any(|it| &*it.name == COLOUR),
            all().any(|it| &*it.name == OPACITY && it.values.iter().any(|value| value.x < 1.0)),
        ];
        let (uv_set, declare) = (uv_set(all()), |all: &[(usize, Stream)]| {
            all.iter().map(|(size, it)| (it.primvar.name.clone(), *size)).collect()
        });
        let form = Form {
            basis: curves.basis,
            poses: poses.len(),
            is_ribbon: normals.is_some(),
            at_points: declare(&at_points),
            at_strands: declare(&at_strands),
            uv_name: uv_set.clone(),
        };

        let (mut groomer, ids) =
            (Groomer::new(prim.place(), form, curves.ends), prim.integers("ids", time));
        let ids = if ids.is_empty() || ids.len() == curves.counts.len() {
            ids
        } else {
            self.context.diagnostics.warn(
                prim.place(),
                format!(
                    "ids are ignored: there are {}, for {} points",
                    ids.len(),
                    curves.counts.len()
                ),
            );
            Default::default()
        };
        let (mut widths, mut normals, mut at_points, mut at_strands) =
            (widths, normals, at_points, at_strands);
        let (mut first, mut points, mut values) = (0, Vec::new(), Vec::new());
        for (curve, &count) in curves.counts.iter().enumerate() {
            for index in 0..count as usize {
                let of = |stream: &Stream| stream.at(&curves, index, count);
                points.extend(poses.iter().flat_map(|pose| pose.points[first + index].to_array()));
                points.push(0.5 * widths.as_ref().map_or(1.0, |widths| of(widths).x));
                points.extend(normals.iter().flat_map(|normals| {
                    let normal = of(normals);
                    normal.try_normalize().unwrap_or(normal).to_array()
                }));
                points.extend(
                    at_points
                        .iter()
                        .flat_map(|(size, it)| of(it).to_array().into_iter().take(*size)),
                );
            }
            values.extend(at_strands.iter().flat_map(|(size, it)| {
                it.at(&curves, 0, count).to_array().into_iter().take(*size)
            }));
            groomer.push(
                [&mut points, &mut values],
                ids.get(curve).map(|&id| id as u32),
                &self.context.spool,
            );
            first += count as usize;
            for stream in at_points
                .iter_mut()
                .chain(&mut at_strands)
                .map(|(_, it)| it)
                .chain(&mut widths)
                .chain(&mut normals)
            {
                stream.next += curves.size(stream.spread, count);
            }
        }
        drop((animation, widths, normals, at_points, at_strands));
        let part = |shape| Part {
            shape,
            origin: Default::default(),
            cage: None,
            transform: DAffine3::IDENTITY,
            subset: None,
        };
        Ok(Geometry {
            parts: groomer.finish(self.context)?.map(part).into_iter().collect(),
            uv_set,
            display,
        })
    }

    /// Those of `prim`, which has so many `points`.
    fn curves(&self, prim: &Prim, time: f64, points: usize) -> Result<Curves> {
        if prim.kind() == "Points" {
            return Ok(Curves { basis: Basis::Point, ends: Ends::Free, counts: vec![1; points] });
        }
        let count = |count: i64| {
            u32::try_from(count).map_err(|_| prim.error(format!("curveVertexCounts holds {count}")))
        };
        let counts = prim
            .integers("curveVertexCounts", time)
            .into_iter()
            .map(count)
            .collect::<Result<Vec<_>>>()?;
        let total: usize = counts.iter().map(|&count| count as usize).sum();
        if total > points {
            return Err(prim.error(format!(
                "curveVertexCounts sum to {total}, but there are {points} points"
            )));
        }
        if total < points {
            self.warn(prim, format!("curveVertexCounts sum to {total}, so the rest of its {points} points are ignored"));
        }
        let basis = if choose(prim, "type", time, &[("cubic", true), ("linear", false)])? {
            choose(prim, "basis", time, &BASES)?
        } else {
            Basis::Linear
        };
        Ok(Curves { basis, ends: choose(prim, "wrap", time, &WRAPS)?, counts })
    }

    /// The `primvar` of the attribute `name`, unless its size fits no interpolation.
    fn stream(
        &self,
        prim: &Prim,
        curves: &Curves,
        primvar: Primvar,
        (name, usual): (&str, &str),
    ) -> Option<Stream> {
        let spread = curves.spread(
            primvar.values.len(),
            prim.metadata(name, "interpolation").as_deref().unwrap_or(usual),
        );
        if spread.is_none() {
            self.warn(
                prim,
                format!(
                    "{name} is ignored: no interpolation takes {} values",
                    primvar.values.len()
                ),
            );
        }
        Some(Stream { primvar, spread: spread?, next: 0 })
    }
}

/// What the token `name` stands for among `options`, of which the first is its default.
fn choose<T: Copy>(prim: &Prim, name: &str, time: f64, options: &[(&str, T)]) -> Result<T> {
    let Some(word) = prim.text(name, time).filter(|word| !word.is_empty()) else {
        return Ok(options[0].1);
    };
    let found =
        options.iter().find(|option| option.0.eq_ignore_ascii_case(&word)).map(|option| option.1);
    found.ok_or_else(|| {
        prim.error(format!(
            "the {name} \"{word}\" is not known{}",
            suggestion(&word, options.iter().map(|option| option.0))
        ))
    })
}
