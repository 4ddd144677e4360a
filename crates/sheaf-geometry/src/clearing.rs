//! Where the surfaces are within a ball, so that a short ray that keeps away needs no tracing.
//!
//! Invariant: a slab holds every surface in the ball. If none moves, it follows from the surfaces
//! alone, and not from the hierarchy or the order of the search.

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use sheaf_kernel::quadric::Quadric;
use sheaf_math::{Affine, Lanes, MAX_WIDTH, Mask, Real, Uint, Vec3, select};
use sheaf_store::{SHRUNK, USED};
use sheaf_trace::records::{
    Boxes, Entry, FAN, Kind, Leaf, Link, MOVING, Node, Stub, Triangles, later_boxes, read,
};
use sheaf_trace::tile::Tile;
use sheaf_trace::walk::corners;

use crate::{Awaited, World};

/// The most triangles that are worth fitting a slab to.
const TRIANGLES: usize = 512;
/// How much of a position's size is left for rounding.
const MARGIN: f32 = 4e-6;

/// The space between two planes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slab {
    /// Their unit normal.
    pub normal: Vec3,
    /// Their heights above the ball's centre, the lower first. They are reversed if it is empty.
    pub heights: [f32; 2],
}

impl Slab {
    /// There is no surface.
    pub const EMPTY: Self =
        Self { normal: Vec3::new(0.0, 0.0, 1.0), heights: [f32::INFINITY, f32::NEG_INFINITY] };
    /// There is one, and it may be anywhere.
    pub const FULL: Self = Self { heights: [f32::NEG_INFINITY, f32::INFINITY], ..Self::EMPTY };
}

/// The ball, in the space of an object.
#[derive(Clone, Copy)]
struct Ball {
    centre: Vec3,
    /// Half the sides of a box around it.
    reach: Vec3,
    to_object: Affine,
    /// For vectors.
    to_world: Affine,
}

impl Ball {
    #[inline(always)]
    fn new(to_object: Affine, centre: Vec3, radius: f32) -> Self {
        let Affine { x, y, z, .. } = to_object;
        let (centre, rows) = (
            to_object.point(centre),
            [y.cross(z), z.cross(x), x.cross(y)].map(|row| row / x.dot(y.cross(z))),
        );
        let reach = (x * x + y * y + z * z).map(|square| square.sqrt() * radius * 1.001)
            + centre.abs() * MARGIN;
        let [x, y, z] = [0, 1, 2].map(|axis| Vec3::from(rows.map(|row| row.to_array()[axis])));
        Self { centre, reach, to_object, to_world: Affine { x, y, z, ..Affine::IDENTITY } }
    }

    #[inline(always)]
    fn meets(&self, [low, high]: [Vec3; 2]) -> bool {
        ((low - self.centre).max(self.centre - high) - self.reach).max_component() <= 0.0
    }

    /// A bit for each child of a node that it may meet, at any time.
    #[inline(always)]
    fn children<F: Real>(&self, node: &Node, later: Option<&Boxes>) -> u32 {
        let (centre, reach, mut met) = (self.centre.to_array(), self.reach.to_array(), 0);
        for at in (0..FAN).step_by(F::WIDTH) {
            let mut inside = F::Mask::splat(true);
            for axis in 0..3 {
                let (mut low, mut high) = (F::from(f32::INFINITY), F::from(f32::NEG_INFINITY));
                for boxes in [&node.boxes].into_iter().chain(later) {
                    let (step, origin) = (boxes.step[axis], boxes.origin[axis]);
                    low = F::from_int(F::Uint::widen_u8(&boxes.sides[2 * axis][at..]))
                        .mul_add(step, origin)
                        .min(low);
                    high = F::from_int(F::Uint::widen_u8(&boxes.sides[2 * axis + 1][at..]))
                        .mul_add(step, origin)
                        .max(high);
                }
                inside &= low.le(centre[axis] + reach[axis]) & high.ge(centre[axis] - reach[axis]);
            }
            met |= inside.bits() << at;
        }
        met & u32::from(node.occupied)
    }

    /// The slab around the part of a quadric that is in it. Only a round sphere's is thin.
    #[inline(always)]
    fn around(&self, quadric: &Quadric, radius: f32) -> Slab {
        let Affine { x, y, z, .. } = self.to_world;
        let skew = [x.dot(y), y.dot(z), z.dot(x), x.dot(x) - y.dot(y), x.dot(x) - z.dot(z)];
        let Some(own) =
            quadric.whole_sphere().filter(|_| skew.iter().all(|skew| skew.abs() < 1e-6 * x.dot(x)))
        else {
            let [low, high] = quadric.bounds();
            let (middle, half) = (
                self.to_world.vector((low + high) * 0.5 - self.centre),
                self.to_world.abs().vector((high - low) * 0.5),
            );
            let is_near = (middle.abs() - half).max(Vec3::all(0.0)).length() <= radius;
            return if is_near && self.meets([low, high]) { Slab::FULL } else { Slab::EMPTY };
        };
        let (outward, own) = (self.to_world.vector(self.centre), own * x.length());
        let (distance, slack) = (outward.length(), own * MARGIN);
        match own - distance {
            gap if gap.abs() > radius => Slab::EMPTY,
            _ if distance < radius => Slab::FULL,
            gap => Slab {
                normal: outward / distance,
                heights: [
                    (gap * (own + distance) - radius * radius) / (2.0 * distance) - slack,
                    gap + slack,
                ],
            },
        }
    }
}

/// One thread's means of finding slabs.
#[derive(Default)]
pub struct Sounder {
    /// Each with its place among `balls`.
    pending: Vec<(Link, usize)>,
    balls: Vec<Ball>,
    /// The first `count` are in the ball, relative to its centre.
    triangles: Vec<[Vec3; 3]>,
    count: usize,
    /// The square of the least distance to those, and the normal of the one that is so near.
    nearest: (f32, [f32; 3]),
}

impl Sounder {
    /// The slab around all the surfaces within `radius` of `centre`. The caller must hold a lease.
    ///
    /// # Errors
    /// Something in the ball that is absent.
    #[inline(always)]
    pub fn sound<F: Real>(
        &mut self,
        world: &World,
        centre: Vec3,
        radius: f32,
    ) -> Result<Slab, Awaited> {
        let (lines, mut of_quadric) = (world.lines(), Slab::EMPTY);
        self.triangles.resize(TRIANGLES + FAN + MAX_WIDTH, [Vec3::all(0.0); 3]);
        (self.count, self.nearest) = (0, (f32::INFINITY, [0.0; 3]));
        self.balls.clear();
        self.balls.push(Ball::new(Affine::IDENTITY, centre, radius));
        self.pending.clear();
        self.pending.extend(world.traits.root.map(|root| (root, 0)));
        while let Some((link, space)) = self.pending.pop() {
            let ball = self.balls[space];
            match link.kind() {
                Kind::Node | Kind::Gate => {
                    let node: &Node = read(lines, link);
                    let mut met = ball
                        .children::<F>(node, (node.moves != 0).then(|| later_boxes(lines, link)));
                    let base = if met != 0 && link.kind() == Kind::Gate {
                        open(world, node.page)?
                    } else {
                        link
                    };
                    while met != 0 {
                        self.pending.push((
                            Link(node.children[met.trailing_zeros() as usize].wrapping_add(base.0)),
                            space,
                        ));
                        met &= met - 1;
                    }
                }
                Kind::Stub => {
                    let &Stub { corners, part, .. } = read(lines, link);
                    if ball.meets(corners.map(Vec3::from)) {
                        let expanded = world.library.parts[part as usize]
                            .expanded
                            .get()
                            .ok_or(Awaited::Part(part))?;
                        self.pending.extend(expanded.root.map(|root| (root.0, space)));
                    }
                }
                Kind::Entry => {
                    let entry: &Entry = read(lines, link);
                    if entry.flags & MOVING != 0 {
                        return Ok(Slab::FULL);
                    }
                    self.pending.push((entry.target, self.balls.len()));
                    self.balls.push(Ball::new(
                        entry.to_object.after(&ball.to_object),
                        centre,
                        radius,
                    ));
                }
                Kind::Quadric => match ball.around(read(lines, link), radius) {
                    slab if slab == Slab::EMPTY => {}
                    slab if of_quadric == Slab::EMPTY => of_quadric = slab,
                    _ => return Ok(Slab::FULL),
                },
                Kind::Leaf => match read::<Leaf>(lines, link) {
                    leaf if leaf.poses == 0 => {
                        self.collect::<F>(leaf.triangles(&leaf.coordinates), &ball, radius)
                    }
                    _ => return Ok(Slab::FULL),
                },
                Kind::Strands => return Ok(Slab::FULL),
                Kind::Block => {
                    let (tile, block) = Tile::at(lines, link);
                    self.collect::<F>(
                        tile.triangles(block, &tile.coordinates::<F>(block)),
                        &ball,
                        radius,
                    );
                }
            }
            if self.count > TRIANGLES || (self.count > 0 && of_quadric != Slab::EMPTY) {
                return Ok(Slab::FULL);
            }
        }
        let Slab { normal, heights: [low, high] } =
            if self.count == 0 { of_quadric } else { self.fit::<F>(radius) };
        let margin = (centre.abs().sum() + radius) * MARGIN;
        Ok(Slab { normal, heights: [low - margin, high + margin] })
    }

    /// Keeps those of a leaf's triangles that are in the ball.
    #[inline(always)]
    fn collect<F: Real>(&mut self, leaf: Triangles, ball: &Ball, radius: f32) {
        let (centre, to_world) = (Vec3::<F>::splat(ball.centre), Affine::<F>::splat(ball.to_world));
        for at in (0..FAN).step_by(F::WIDTH) {
            let mut triangle =
                corners::<F>(leaf.coordinates, F::Uint::widen_u16(&leaf.corners[at..]));
            for corner in &mut triangle {
                *corner = to_world.vector(*corner - centre);
            }
            let (square, normal) = separation(&triangle);
            let inside = F::Mask::from_bits(leaf.occupied >> at) & !square.gt(radius * radius);
            triangle.append(&mut self.triangles, &mut self.count, inside);
            for lane in (inside & square.le(self.nearest.0) & normal.sum().is_finite()).lanes() {
                // Of equals, the order in which they are found must not choose.
                let own = (square.lane(lane), normal.lane(lane).to_array());
                if own < self.nearest {
                    self.nearest = own;
                }
            }
        }
    }

    /// The slab around the parts of the kept triangles that are in the ball, level with the nearest.
    #[inline(always)]
    fn fit<F: Real>(&self, radius: f32) -> Slab {
        let normal = Vec3::from(self.nearest.1);
        let (up, mut low, mut high) = (Vec3::<F>::splat(normal), F::from(radius), F::from(-radius));
        for first in (0..self.count).step_by(F::WIDTH) {
            let [a, b, c] = <[Vec3<F>; 3]>::load(&self.triangles[first..self.count]);
            // The ball cuts a disc from a triangle's plane.
            let own = (b - a).rescaled().cross((c - a).rescaled()).normalized();
            let (depth, slack) = (own.dot(a), a.abs().max(b.abs()).max(c.abs()).sum() * MARGIN);
            let (middle, half) = (
                depth * own.dot(up),
                (F::from(radius * radius) - depth.squared()).safe_sqrt() * own.cross(up).length(),
            );
            let [a, b, c] = [a.dot(up), b.dot(up), c.dot(up)];
            low = ((middle - half).max(a.min(b).min(c)) - slack).min(low);
            high = ((middle + half).min(a.max(b).max(c)) + slack).max(high);
        }
        let widen = |[least, most]: [f32; 2], lane| {
            [Real::min(least, low.lane(lane)), Real::max(most, high.lane(lane))]
        };
        let heights = (0..F::WIDTH).fold(Slab::EMPTY.heights, widen);
        if self.nearest.0.is_finite() && heights[0] <= heights[1] {
            Slab { normal, heights }
        } else {
            Slab::FULL
        }
    }
}

/// The link from which those in a page are counted.
fn open(world: &World, page: u32) -> Result<Link, Awaited> {
    let (place, mark) = (
        world.store().places()[page as usize].load(Acquire),
        &world.store().marks()[page as usize],
    );
    if place == 0 {
        return Err(Awaited::Page(page));
    }
    if mark.load(Relaxed) == 0 {
        mark.store(USED, Relaxed);
    }
    Ok(Link::new((place & !SHRUNK) as usize, Kind::Node))
}

/// The square of a triangle's distance from the origin, and its unit normal.
#[inline(always)]
fn separation<F: Real>(&[a, b, c]: &[Vec3<F>; 3]) -> (F, Vec3<F>) {
    let normal = (b - a).rescaled().cross((c - a).rescaled()).normalized();
    let (mut square, mut is_over) = (F::from(f32::INFINITY), F::Mask::splat(true));
    for (from, to) in [(a, b), (b, c), (c, a)] {
        let edge = to - from;
        let nearest = edge.mul_add((-from.dot(edge) / edge.dot(edge)).clamp(0.0, 1.0), from);
        (square, is_over) =
            (nearest.dot(nearest).min(square), is_over & from.cross(edge).dot(normal).ge(0.0));
    }
    (select(is_over, normal.dot(a).squared(), square), normal)
}
