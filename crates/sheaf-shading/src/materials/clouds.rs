//! Sorts point clouds into the kernel's grids: one for each cloud and radius.
//!
//! Invariant: no cell holds more than [`CROWD`] points, so a look-up's work is bounded however
//! large its radius.

use std::collections::HashMap;

use glam::{DVec3, Vec3};
use sheaf_kernel::cloud::{self, Clouds, Point, REACH};
use sheaf_kernel::shader::{Math, Op};
use sheaf_scene::{CloudId, CloudPoint, Diagnostics, Error, Result, Scene, Texture, limits};

use super::graph::{Graph, Wire};

/// A crowded cell is cut into this many parts along each axis, and each part becomes one point.
const PARTS: usize = 8;
/// The most points in a cell.
const CROWD: usize = PARTS.pow(3);

/// The grids of a scene.
#[derive(Debug, Default)]
pub struct CloudPool {
    /// By their cloud, and the bits of their radius.
    indices: HashMap<(CloudId, u32), usize>,
    grids: Vec<[u32; 2]>,
    buckets: Vec<[u32; 2]>,
    points: Vec<Point>,
}

impl CloudPool {
    /// Reads and sorts the clouds that the textures of `scene` look up.
    pub fn load(scene: &Scene, diagnostics: &Diagnostics) -> Result<Self> {
        let mut pool = Self::default();
        for texture in &scene.textures {
            let &Texture::PointCloud { cloud, radius, .. } = texture else { continue };
            let next = pool.grids.len();
            if *pool.indices.entry((cloud, radius.to_bits())).or_insert(next) != next {
                continue;
            }
            let (name, points) = (scene[cloud].name(), scene[cloud].load(diagnostics)?);
            if pool.points.len() + points.len() > limits::CLOUD_POINTS {
                let limit = limits::CLOUD_POINTS;
                return Err(Error::at(name, format_args!("past the limit of {limit} points")));
            }
            let (points, is_merged) = thinned(&points, radius);
            if is_merged {
                let message = format_args!(
                    "{name} is dense for a radius of {radius}: points are merged within cubes a \
                     quarter of that wide"
                );
                diagnostics.warn("point clouds", message);
            }
            pool.add(points);
        }
        Ok(pool)
    }

    fn add(&mut self, mut points: Vec<Point>) {
        let last = points.len().next_power_of_two().max(8) as u32 - 1;
        let bucket = |point: &Point| cloud::bucket(cloud::cell(point.position), last) as usize;
        points.sort_by_cached_key(bucket);
        let first = self.buckets.len();
        self.grids.push([first as u32, last]);
        self.buckets.resize(first + last as usize + 1, [0; 2]);
        for run in points.chunk_by(|a, b| bucket(a) == bucket(b)) {
            let start = self.points.len() as u32;
            self.points.extend_from_slice(run);
            self.buckets[first + bucket(&run[0])] = [start, self.points.len() as u32];
        }
    }

    /// The mean of `cloud` within `radius` of `at`, and then its weight.
    pub fn lower(
        &self,
        graph: &mut Graph,
        cloud: CloudId,
        radius: f32,
        at: [Wire; 3],
    ) -> [Wire; 4] {
        // Literals, so that a look-up of the mean and one of the weight are the same operation.
        let scale = graph.literal(REACH / radius);
        let grid = graph.literal(self.indices[&(cloud, radius.to_bits())] as f32);
        let [x, y, z] = at.map(|axis| graph.math(Math::Multiply, [axis, scale]));
        graph.apply(Op::PointCloud, &[x, y, z, grid])
    }

    /// What kernels read.
    pub fn view(&self) -> Clouds<'_> {
        Clouds { grids: &self.grids, buckets: &self.buckets, points: &self.points }
    }

    /// The memory that the grids take.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.buckets[..]) + size_of_val(&self.points[..])
    }
}

/// `points` in cells, with those of crowded cells merged, and whether there were any.
fn thinned(points: &[CloudPoint], radius: f32) -> (Vec<Point>, bool) {
    let in_cells = |point: &CloudPoint| Point {
        position: (Vec3::from(point.position) * (REACH / radius)).to_array().into(),
        mass: 1.0,
        value: point.value.into(),
    };
    let mut all: Vec<Point> = points.iter().map(in_cells).collect();
    all.sort_by_cached_key(|point| cloud::cell(point.position));
    let mut kept = Vec::with_capacity(all.len());
    for cell in all.chunk_by(|a, b| cloud::cell(a.position) == cloud::cell(b.position)) {
        if cell.len() > CROWD { kept.extend(merged(cell)) } else { kept.extend_from_slice(cell) }
    }
    let is_merged = kept.len() < all.len();
    (kept, is_merged)
}

/// One point for each part of a cell that has any: at their centre, with their mean value.
fn merged(cell: &[Point]) -> impl Iterator<Item = Point> {
    let mut sums = vec![(DVec3::ZERO, DVec3::ZERO, 0.0); CROWD];
    for point in cell {
        let [position, value] = [point.position, point.value].map(|v| Vec3::from(v.to_array()));
        let part = (position - position.floor()) * PARTS as f32;
        let [x, y, z] = part.to_array().map(|axis| (axis as usize).min(PARTS - 1));
        let sum = &mut sums[(z * PARTS + y) * PARTS + x];
        *sum = (sum.0 + position.as_dvec3(), sum.1 + value.as_dvec3(), sum.2 + 1.0);
    }
    sums.into_iter().filter(|sum| sum.2 > 0.0).map(|(position, value, mass)| {
        let [position, value] = [position, value].map(|sum| (sum / mass).as_vec3().to_array());
        Point { position: position.into(), mass: mass as f32, value: value.into() }
    })
}
