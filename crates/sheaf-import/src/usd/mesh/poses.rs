//! The points and normals of a mesh, at the frame and through the shutter.
//!
//! Invariant: points and topology come from the same sample. Where the topology changes, only
//! velocities can blur the mesh.

use std::borrow::Cow;

use glam::{DVec3, Vec3};
use serde::{Deserialize, Serialize};
use sheaf_scene::{Result, Scheme};

use super::Topology;
use crate::usd::Reader;
use crate::usd::inherited::Inherited;
use crate::usd::primvar::{Primvar, Rate, triples};
use crate::usd::skel::Skin;
use crate::usd::stage::{Attribute, Prim};
use crate::usd::time::{Clock, travel};

/// A mesh at one time.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    #[serde(with = "triples")]
    pub points: Vec<Vec3>,
    /// Those that are authored.
    pub normals: Option<Primvar>,
}

pub struct Animation {
    /// The time code at which the rest of the mesh is to be read.
    pub time: f64,
    pub topology: Topology,
    /// At the frame; then, if it deforms, at even steps through the shutter.
    pub poses: Vec<Pose>,
    /// Its limit surface; `None` for polygons with their own normals.
    pub scheme: Option<Scheme>,
}

/// Where points come from at other times.
enum Source {
    /// Their time samples.
    Samples,
    /// One sample, with a velocity and an acceleration for each point, or none.
    Rates { velocities: Vec<DVec3>, accelerations: Vec<DVec3> },
}

impl Reader<'_, '_> {
    /// How the mesh or the groom `prim` moves, unless it has no points.
    pub(in crate::usd) fn animate(
        &self,
        prim: &Prim,
        state: &Inherited,
        skin: Option<&Skin>,
    ) -> Result<Option<Animation>> {
        let clock = self.clock.blurred(state.blur);
        let Some(points) = prim.attribute("points") else { return Ok(None) };
        let held = clock.held(&points);
        let start = points.numbers(held).unwrap_or_default();
        if start.len() == 0 {
            return Ok(None);
        }
        if start.width != 3 || !points.kind().ends_with("[]") {
            self.warn(prim, "a prim whose points are not an array of triples is left out");
            return Ok(None);
        }
        let start = { start }.vectors();
        let source = self.source(prim, &points, start.len(), clock);
        let (time, is_curved, samples) = match &source {
            Source::Samples => (clock.frame, false, clock.samples(&points)),
            Source::Rates { accelerations, .. } => (held, !accelerations.is_empty(), &[][..]),
        };
        let topology = Topology::read(prim, time, start.len())?;
        let is_mesh = prim.kind() == "Mesh";
        let scheme = is_mesh.then(|| self.scheme(prim, &topology, time)).flatten();
        let has_normals = is_mesh && scheme.is_none();
        let shapes = skin.map(|skin| skin.fit(start.len(), time)).transpose()?;

        let pose = |at: f64| -> Result<Pose> {
            let (points, normals_at) = match &source {
                Source::Samples if points.varies() => {
                    (points.numbers(at).unwrap_or_default().vectors().into(), at)
                }
                Source::Samples => (Cow::from(&start), at),
                Source::Rates { velocities, accelerations } => (
                    advance(&start, velocities, accelerations, clock.seconds(held, at)).into(),
                    held,
                ),
            };
            let normals = if has_normals { normals(prim, &topology, normals_at)? } else { None };
            let mut pose = Pose { points: points.iter().map(|at| at.as_vec3()).collect(), normals };
            if let Some(shapes) = &shapes {
                shapes.deform(&mut pose, &topology, at)?;
            }
            Ok(pose)
        };
        let mut poses = vec![pose(clock.frame)?];
        let skin_samples = skin.map_or(Vec::new(), |skin| skin.samples(clock));
        let has_rates =
            matches!(&source, Source::Rates { velocities, .. } if !velocities.is_empty());
        if has_rates || samples.len() > 1 || !skin_samples.is_empty() {
            let is_curved = is_curved || !skin_samples.is_empty();
            let fewest = if is_curved { state.curved_samples.saturating_sub(1) } else { 1 };
            for time in clock.steps(fewest, &[samples, &skin_samples].concat()) {
                poses.push(pose(time)?);
            }
        }
        if poses.iter().all(|pose| pose.points == poses[0].points) {
            poses.truncate(1);
        }
        Ok(Some(Animation { time, topology, poses, scheme }))
    }

    fn source(&self, prim: &Prim, points: &Attribute, count: usize, clock: Clock) -> Source {
        let held = clock.held(points);
        let velocities = self.rates(prim, "velocities", held, count);
        if !velocities.is_empty() {
            let accelerations = self.rates(prim, "accelerations", held, count);
            return Source::Rates { velocities, accelerations };
        }
        let times = clock.samples(points);
        let is_steady = |name| {
            prim.attribute(name).filter(Attribute::varies).is_none_or(|faces| {
                let now = faces.integers(clock.frame);
                let mut times = times.iter().chain(clock.samples(&faces));
                times.all(|&time| faces.integers(time) == now)
            })
        };
        let has_all = |&time: &f64| points.numbers(time).is_some_and(|all| all.len() == count);
        if times.len() < 2
            || times.iter().all(has_all)
                && ["faceVertexCounts", "faceVertexIndices", "curveVertexCounts", "ids"]
                    .into_iter()
                    .all(is_steady)
        {
            return Source::Samples;
        }
        if clock.shutter.is_some() {
            self.warn(
                prim,
                "the topology changes and there are no velocities, so it is not blurred",
            );
        }
        Source::Rates { velocities, accelerations: Vec::new() }
    }
}

/// Where `points` are after so many `seconds`.
fn advance(
    points: &[DVec3],
    velocities: &[DVec3],
    accelerations: &[DVec3],
    seconds: f64,
) -> Vec<DVec3> {
    let moved = |(index, &point)| point + travel(velocities, accelerations, index, seconds);
    points.iter().enumerate().map(moved).collect()
}

/// The authored normals of `prim`. The primvar wins over the attribute.
pub fn normals(prim: &Prim, topology: &Topology, time: f64) -> Result<Option<Primvar>> {
    for (name, fallback) in [("primvars:normals", Rate::Constant), ("normals", Rate::Point)] {
        if !prim.has(name) {
            continue;
        }
        if let Some(normals) = Primvar::read(prim, name, Rate::of(prim, name, fallback)?, time)? {
            topology.check(prim, &normals)?;
            return Ok(Some(normals));
        }
    }
    Ok(None)
}
