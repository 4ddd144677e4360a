//! `UsdSkelBlendShape`.
//!
//! Invariant: offsets are piecewise linear in the weight, through nothing at 0, each in-between at
//! its own weight and the whole shape at 1, and go straight on past the ends.

use glam::Vec3;
use sheaf_scene::Result;

use crate::usd::mesh;
use crate::usd::stage::Prim;

pub struct BlendShape {
    /// The points that it moves.
    points: Vec<u32>,
    /// At least two, in the order of their weights.
    stops: Vec<Stop>,
}

/// The shape at one weight. Either list of offsets may be empty.
struct Stop {
    weight: f64,
    offsets: Vec<Vec3>,
    normal_offsets: Vec<Vec3>,
}

impl BlendShape {
    /// The shape `prim`, for a mesh of so many points.
    pub fn read(prim: &Prim, count: usize, time: f64) -> Result<Self> {
        let mut points = mesh::indices(prim, "pointIndices", time, count, "points")?;
        if points.is_empty() {
            points.extend(0..count as u32);
        }
        let offsets = |name: &str| match prim.numbers(name, time).vectors() {
            all if all.is_empty() || all.len() == points.len() => {
                Ok(all.iter().map(|it| it.as_vec3()).collect())
            }
            all => Err(prim.error(format!(
                "{name} has {} values for {} points",
                all.len(),
                points.len()
            ))),
        };
        let stop = |weight, name: &str, normals: &str| -> Result<_> {
            Ok(Stop { weight, offsets: offsets(name)?, normal_offsets: offsets(normals)? })
        };
        let rest = Stop { weight: 0.0, offsets: Vec::new(), normal_offsets: Vec::new() };
        let mut stops = vec![rest, stop(1.0, "offsets", "normalOffsets")?];
        for name in prim.names("inbetweens:").filter(|name| !name.ends_with(":normalOffsets")) {
            if let Some(weight) = prim.attribute(name).and_then(|it| it.number_about("weight")) {
                stops.push(stop(weight, name, &format!("{name}:normalOffsets"))?);
            }
        }
        stops.sort_by(|a, b| a.weight.total_cmp(&b.weight));
        stops.dedup_by_key(|stop| stop.weight);
        Ok(Self { points, stops })
    }

    /// Adds its offsets at `weight` to all the mesh's `points`, and those of normals to `tilts`.
    pub fn apply(&self, weight: f64, points: &mut [Vec3], tilts: &mut [Vec3]) {
        let next =
            self.stops.partition_point(|stop| stop.weight <= weight).clamp(1, self.stops.len() - 1);
        let (below, above) = (&self.stops[next - 1], &self.stops[next]);
        let share = ((weight - below.weight) / (above.weight - below.weight)) as f32;
        for (stop, share) in [(below, 1.0 - share), (above, share)] {
            for (values, offsets) in
                [(&mut *points, &stop.offsets), (&mut *tilts, &stop.normal_offsets)]
            {
                for (&point, &offset) in self.points.iter().zip(offsets) {
                    values[point as usize] += offset * share;
                }
            }
        }
    }
}
