//! What the light tree is told of each light.
//!
//! Invariant: outputs are relative to the scene's typical irradiance, so that they fit a float at any brightness.

use std::collections::HashMap;
use std::f32::consts::PI;

use glam::Vec3;
use sheaf_kernel::light::{Cluster, Entry, PARTS, flag};
use sheaf_kernel::ray::NONE;
use sheaf_math::transcendental::acos;
use sheaf_math::warp::square_to_sphere;
use sheaf_math::{Affine, Vec2};

use super::bound::{Beam, Bound, Cone, Kind, between};
use super::cache::Cell;
use super::tree::Source;
use super::{Emitter, EmitterShape, Lights};

/// About the leaves into which the triangles of one material are gathered, and the least and the most that a leaf may then have.
const PATCHES: [usize; 3] = [1024, 2, 256];

fn plain(vector: sheaf_math::Vec3) -> Vec3 {
    vector.to_array().into()
}

fn around(points: impl IntoIterator<Item = sheaf_math::Vec3>) -> [Vec3; 2] {
    points
        .into_iter()
        .map(plain)
        .fold([Vec3::INFINITY, Vec3::NEG_INFINITY], |[low, high], point| {
            [low.min(point), high.max(point)]
        })
}

/// The corners of a box, under a `map`.
fn mapped(map: &Affine, [low, high]: [sheaf_math::Vec3; 2]) -> [sheaf_math::Vec3; 2] {
    let (middle, half) = (map.point((low + high) * 0.5), map.abs().vector((high - low) * 0.5));
    [middle - half, middle + half]
}

impl Emitter {
    /// Its box for the whole of the shutter, and the normal of its one lit side if that is flat and still.
    fn outline(&self) -> ([Vec3; 2], Option<Vec3>) {
        let (corners, normal) = match self.shape {
            EmitterShape::Triangle { positions, normal, .. } => {
                let moved = self.keys.iter().flat_map(|key| {
                    [key.translation, key.translation + key.x, key.translation + key.y]
                });
                let turns = self.keys.iter().any(|key| key.z.dot(normal) < 0.95);
                (around(moved.chain(positions)), Some(plain(normal)).filter(|_| !turns))
            }
            EmitterShape::Quadric { quadric, transform, flipped } => {
                let (own, bounds) =
                    (Affine::from_columns(transform.to_cols_array()), quadric.bounds());
                let normal = plain(own.normal_map().vector(quadric.patch(Vec2::all(0.5)).normal))
                    * if flipped { -1.0 } else { 1.0 };
                let is_flat = bounds[0].z == bounds[1].z && self.keys.is_empty();
                (
                    around(self.keys.iter().chain([&own]).flat_map(|key| mapped(key, bounds))),
                    normal.try_normalize().filter(|_| is_flat),
                )
            }
        };
        (corners, normal.filter(|_| !self.two_sided))
    }
}

impl Lights {
    /// The sources of the lights that have a positive weight. `outputs` are mean intensities or, at infinity, irradiances.
    pub(super) fn sources(
        &self,
        emitters: &[Emitter],
        outputs: impl Iterator<Item = f32>,
        weights: &[f64],
    ) -> Vec<Source> {
        let (mut sources, mut counts) =
            (Vec::with_capacity(weights.len()), HashMap::<u32, usize>::new());
        emitters.iter().for_each(|emitter| *counts.entry(emitter.material).or_default() += 1);
        for (((light, entry), output), &weight) in
            (0..).zip(&self.entries).zip(outputs).zip(weights).filter(|(_, weight)| **weight > 0.0)
        {
            let mut source = Source {
                light,
                part: NONE,
                share: 1.0,
                weight: weight as f32,
                bound: Bound::far(Kind::Dome, Cone::ALL, output),
                face: None,
            };
            if entry.flags & flag::DOME != 0 {
                let dome = &self.domes[entry.slot as usize];
                sources.extend(parted(
                    source,
                    dome.parts,
                    self.maps.shares(entry.slot as usize),
                    |at| dome.towards(at),
                ));
                continue;
            }
            if entry.flags & flag::DISTANT != 0 {
                let cap = self.distants[entry.slot as usize];
                let spread = acos(1.0 - cap.height.min(4.0 / cap.fall));
                if cap.height < 2.0 {
                    source.bound =
                        Bound::far(Kind::Distant, Cone { axis: plain(cap.axis), spread }, output);
                }
            } else {
                source.bound = self.bound(light, entry, emitters.get(light as usize), output);
            }
            if let Some(
                emitter @ Emitter {
                    shape: EmitterShape::Triangle { positions: [a, b, c], .. }, ..
                },
            ) = emitters.get(light as usize)
            {
                let most = (counts[&emitter.material] / PATCHES[0]).clamp(PATCHES[1], PATCHES[2]);
                source.face =
                    Some((emitter.material, (*b - *a).cross(*c - *a).length() / 2.0, most as u16));
            }
            sources.push(source);
        }
        sources
    }

    /// The bound of a light that is not at infinity.
    fn bound(&self, light: u32, entry: &Entry, emitter: Option<&Emitter>, output: f32) -> Bound {
        let extra = self.extras.get(light as usize);
        let (corners, own) = if let Some(emitter) = emitter {
            let (corners, normal) = emitter.outline();
            (corners, normal.map(Beam::flat))
        } else if entry.flags & flag::EMBER != 0 {
            (
                around(mapped(
                    &self.embers[entry.slot as usize].place,
                    [0.0, 1.0].map(sheaf_math::Vec3::all),
                )),
                None,
            )
        } else {
            let lamp = self.lamps[entry.slot as usize];
            let keys = extra.map_or(&[][..], |extra| {
                &self.maps_and_keys[extra.track.first as usize..][..extra.track.count as usize]
            });
            let [inner, outer] = [lamp.inner, lamp.outer].map(|versine| acos(1.0 - versine));
            let turn =
                keys.iter().map(|key| between(plain(key.z), plain(lamp.axis))).fold(0.0, f32::max);
            let beam = Beam {
                cone: Cone { axis: plain(lamp.axis), spread: inner + turn },
                edge: outer - inner,
                spill: 0.0,
            };
            (
                around(keys.iter().map(|key| key.translation).chain([lamp.position])),
                Some(beam).filter(|_| inner < 0.99 * PI),
            )
        };
        let shaped = extra.and_then(|extra| self.shapes.get(extra.controls as usize)?.beam);
        match (own, shaped) {
            // The two overlap, so the light is greater than the product of their means.
            (Some(own), Some(shaped)) => {
                let [wide, narrow] = if own.solid_angle() > shaped.solid_angle() {
                    [own, shaped]
                } else {
                    [shaped, own]
                };
                Bound::new(corners, Some(narrow), output * (4.0 * PI / wide.solid_angle()))
            }
            _ => Bound::new(corners, own.or(shaped), output),
        }
    }

    /// The same `sources`, with each dome of one colour cut into parts.
    pub(super) fn with_parts(sources: &[Source]) -> Vec<Source> {
        let shares = [((PARTS * PARTS) as f32).recip(); (PARTS * PARTS) as usize];
        let is_whole = |source: &Source| source.bound.kind == Kind::Dome && source.part == NONE;
        let parts = sources
            .iter()
            .filter(|source| is_whole(source))
            .flat_map(|&source| parted(source, [PARTS; 2], &shares, square_to_sphere));
        sources.iter().copied().filter(|source| !is_whole(source)).chain(parts).collect()
    }

    /// If a `leaf` has a profile or a cone among its controls: its `cluster`, made to shine evenly with the intensity
    /// that it has towards a `cell`.
    pub(super) fn shaped(&self, leaf: u32, cluster: &Cluster, cell: &Cell) -> Option<Cluster> {
        let index = self.extras.get(self.choice.light(leaf) as usize)?.controls as usize;
        let shape =
            self.shapes.get(index).filter(|shape| shape.is_shaped && cluster.radius >= 0.0)?;
        let factor = |&point: &sheaf_math::Vec3| {
            self.controls[index]
                .shaping(&self.factors, (point - cluster.centre).normalized())
                .max_component()
                .max(0.0)
        };
        let points = cell.rim(0.7);
        let relative = points.iter().map(factor).sum::<f32>() / points.len() as f32 / shape.typical;
        // A little of the bound is kept, since the points may all miss a narrow beam.
        Some(Cluster {
            beam: cluster.beam / 16.0,
            even: (cluster.beam + cluster.even) * relative + cluster.even / 16.0,
            ..*cluster
        })
    }
}

/// The parts of a dome, which have these `shares` of it, and lie in a grid on a map that `towards` turns into directions.
fn parted(
    whole: Source,
    [across, down]: [u32; 2],
    shares: &[f32],
    towards: impl Fn(Vec2) -> sheaf_math::Vec3,
) -> impl Iterator<Item = Source> {
    (0..).zip(shares).map(move |(part, &share)| {
        let at = |[x, y]: [f32; 2]| {
            plain(towards(Vec2::new(
                ((part % across) as f32 + x) / across as f32,
                ((part / across) as f32 + y) / down as f32,
            )))
        };
        let axis = at([0.5; 2]);
        let rim = (0..9)
            .map(|point| between(axis, at([point % 3, point / 3].map(|step| step as f32 / 2.0))));
        // An output is the irradiance from a hemisphere, which is a quarter of all the light.
        let bound = Bound::far(
            Kind::Dome,
            Cone { axis, spread: rim.fold(0.0, f32::max) },
            4.0 * whole.bound.outputs[1] * share,
        );
        Source { part, share, weight: whole.weight * share, bound, ..whole }
    })
}
