//! The k-d tree over the volumes. It keeps apart those that do not overlap, and sets off the spaces
//! that no surface crosses, in which a walk needs no tracing.
//!
//! Invariant: the regions tile the box around the volumes. Each lists every volume that reaches into
//! it, and is clear only if no obstacle does.

use glam::DVec3;
use sheaf_kernel::medium::{CLEAR, REGION, Region, Split};
use sheaf_scene::Corners;

type Aabb = [DVec3; 2];

/// The most planes that are tried along each axis of a node, for volumes and again for obstacles.
const CANDIDATES: usize = 12;
/// The most levels.
const DEPTH: u32 = 40;
/// The steps that a walk is taken to make in the width of a typical volume.
const STEPS: f64 = 32.0;
/// More obstacles than these are no worse.
const CROWD: usize = 64;

/// The tree.
#[derive(Debug, Default)]
pub struct Regions {
    pub splits: Vec<Split>,
    pub regions: Vec<Region>,
    pub members: Vec<u32>,
}

/// A part of space, and what reaches into it.
struct Node {
    corners: Aabb,
    volumes: Vec<u32>,
    obstacles: Vec<Aabb>,
}

struct Builder<'a> {
    boxes: &'a [Aabb],
    /// Steps in a unit of length.
    rate: f64,
    /// How many more regions there may be.
    spare: usize,
    tree: Regions,
}

/// The nearest box that `f32` can hold.
pub fn rounded(corners: Aabb) -> Aabb {
    corners.map(|corner| corner.as_vec3().as_dvec3())
}

/// The tree over the `boxes` of volumes within `corners`. All must be [`rounded`].
pub fn build(corners: Aabb, boxes: &[Aabb], mut obstacles: Vec<Aabb>) -> Regions {
    let mut widths: Vec<_> =
        boxes.iter().map(|[min, max]| (max - min).element_product().cbrt()).collect();
    widths.sort_unstable_by(f64::total_cmp);
    obstacles.retain(|obstacle| obstacle.intersection(corners).is_solid());
    let mut builder = Builder {
        boxes,
        rate: STEPS / widths[widths.len() / 2],
        spare: 256 + 16 * boxes.len(),
        tree: Regions::default(),
    };
    builder.divide(Node { corners, volumes: (0..boxes.len() as u32).collect(), obstacles }, DEPTH);
    builder.tree.with_likeliest_first()
}

impl Builder<'_> {
    /// What rays cost within a box: each volume at every entry and every step, and the obstacles.
    fn cost(&self, [min, max]: Aabb, volumes: usize, obstacles: usize) -> f64 {
        let size = max - min;
        let tracing = if volumes == 0 { 0.0 } else { 2.0 * (obstacles.min(CROWD) as f64).sqrt() };
        let entries = size.dot(DVec3::new(size.y, size.z, size.x)) / 2.0;
        entries * (1 + volumes) as f64
            + size.element_product() * self.rate * (volumes as f64 + tracing)
    }

    /// The plane that saves most, if any does.
    fn plane(&self, node: &Node) -> Option<(usize, f64)> {
        let boxes: Vec<_> =
            node.volumes.iter().map(|&volume| self.boxes[volume as usize]).collect();
        let (mut best, mut least) =
            (None, 0.99 * self.cost(node.corners, boxes.len(), node.obstacles.len()));
        for axis in 0..3 {
            let [volumes, obstacles] = [&boxes, &node.obstacles].map(|all| {
                [0, 1].map(|side| {
                    let mut faces: Vec<_> = all.iter().map(|corners| corners[side][axis]).collect();
                    faces.sort_unstable_by(f64::total_cmp);
                    faces
                })
            });
            for faces in volumes.iter().chain(&obstacles) {
                let within = &faces[faces.partition_point(|&at| at <= node.corners[0][axis])..];
                let within = &within[..within.partition_point(|&at| at < node.corners[1][axis])];
                for &place in within
                    .iter()
                    .step_by(within.len().div_ceil(CANDIDATES).max(1))
                    .chain(within.last())
                {
                    let below =
                        |[starts, _]: &[Vec<f64>; 2]| starts.partition_point(|&at| at < place);
                    let above = |[_, ends]: &[Vec<f64>; 2]| {
                        ends.len() - ends.partition_point(|&at| at <= place)
                    };
                    let [lower, upper] = halves(node.corners, axis, place);
                    let cost = self.cost(lower, below(&volumes), below(&obstacles))
                        + self.cost(upper, above(&volumes), above(&obstacles));
                    if cost < least {
                        (best, least) = (Some((axis, place)), cost);
                    }
                }
            }
        }
        best
    }

    /// Adds a subtree, and returns what its parent calls it.
    fn divide(&mut self, node: Node, depth: u32) -> u32 {
        let may_divide = depth > 0 && self.spare > 0 && !node.volumes.is_empty();
        let Some((axis, place)) = may_divide.then(|| self.plane(&node)).flatten() else {
            let count =
                node.volumes.len() as u32 | if node.obstacles.is_empty() { CLEAR } else { 0 };
            let corners = node.corners.map(|corner| corner.as_vec3().to_array().into());
            self.tree.regions.push(Region {
                corners,
                first: self.tree.members.len() as u32,
                count,
            });
            self.tree.members.extend(node.volumes);
            return REGION | (self.tree.regions.len() as u32 - 1);
        };
        let number = self.tree.splits.len();
        self.tree.splits.push(Split { axis: axis as u32, place: place as f32, children: [0; 2] });
        self.spare -= 1;
        self.tree.splits[number].children = halves(node.corners, axis, place).map(|corners| {
            let reaches = |other: &Aabb| other.intersection(corners).is_solid();
            let volumes = node
                .volumes
                .iter()
                .copied()
                .filter(|&volume| reaches(&self.boxes[volume as usize]))
                .collect();
            self.divide(
                Node {
                    corners,
                    volumes,
                    obstacles: node.obstacles.iter().copied().filter(reaches).collect(),
                },
                depth - 1,
            )
        });
        number as u32
    }
}

fn halves(corners: Aabb, axis: usize, place: f64) -> [Aabb; 2] {
    let (mut lower, mut upper) = (corners, corners);
    (lower[1][axis], upper[0][axis]) = (place, place);
    [lower, upper]
}

impl Regions {
    /// Swaps the first region with the largest that has a volume, since walks guess at the first.
    fn with_likeliest_first(mut self) -> Self {
        let size = |number: &usize| {
            let Region { corners: [min, max], count, .. } = self.regions[*number];
            (max - min).to_array().iter().product::<f32>() * f32::from(count & !CLEAR > 0)
        };
        let largest =
            (0..self.regions.len()).max_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or(0);
        self.regions.swap(0, largest);
        let children = self.splits.iter_mut().flat_map(|split| &mut split.children);
        children
            .filter(|child| [REGION, REGION | largest as u32].contains(child))
            .for_each(|child| *child ^= largest as u32);
        self
    }
}
