//! The limit surface over a square of a face's parameters, and its values on a lattice.
//!
//! Invariant: the bits of a value depend on the patch and the lattice, but not on the window
//! through which it is asked for.

use glam::{DVec3, Vec3A};
use sheaf_scene::{Rules, Scheme};

use crate::polynomial::{Polynomial, horner};
use crate::ring::{Face, INFINITE, Ring, Spoke};

/// How much of its square a patch covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cover {
    All,
    /// The triangle where `t <= s`.
    Lower,
    /// That triangle, turned half way round.
    Upper,
}

impl Cover {
    /// Its corners, counter-clockwise.
    pub fn corners(self) -> &'static [[u32; 2]] {
        match self {
            Self::All => &[[0, 0], [1, 0], [1, 1], [0, 1]],
            Self::Lower => &[[0, 0], [1, 0], [1, 1]],
            Self::Upper => &[[1, 1], [0, 1], [0, 0]],
        }
    }
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "the large one is the common one")]
pub enum Form {
    Regular(Polynomial),
    /// One for each corner.
    Rings(Vec<Ring>),
}

#[derive(Clone, Debug)]
pub struct Patch {
    pub form: Form,
    pub cover: Cover,
}

/// Some of the vertices of a square that has `2^levels` segments along each axis.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub levels: [u8; 2],
    pub first: [u32; 2],
    pub last: [u32; 2],
}

impl Window {
    pub fn whole(levels: [u8; 2]) -> Self {
        Self { levels, first: [0; 2], last: levels.map(|level| 1 << level) }
    }

    /// Where a vertex is among the window's, row by row.
    pub fn index(&self, [i, j]: [u32; 2]) -> usize {
        ((j - self.first[1]) * (self.last[0] - self.first[0] + 1) + i - self.first[0]) as usize
    }

    pub fn count(&self) -> usize {
        self.index(self.last) + 1
    }

    /// The steps of the finer axis in one step along `axis`, as a power of two.
    fn stride(&self, axis: usize) -> u8 {
        self.levels[0].max(self.levels[1]) - self.levels[axis]
    }

    /// Its first and last vertices in a square that is measured in steps of the finer axis.
    fn within(&self, origin: [u32; 2], size: u32) -> Option<[[u32; 2]; 2]> {
        let first = [0, 1].map(|a| origin[a].div_ceil(1 << self.stride(a)).max(self.first[a]));
        let last = [0, 1].map(|a| ((origin[a] + size) >> self.stride(a)).min(self.last[a]));
        (first[0] <= last[0] && first[1] <= last[1]).then_some([first, last])
    }
}

impl Patch {
    /// The plane or bilinear patch through three or four `corners`.
    pub fn linear(corners: &[DVec3]) -> Self {
        let (a, b, c) = (corners[0], corners[1], corners[2]);
        let (d, cover) = corners.get(3).map_or((a + (c - b), Cover::Lower), |&d| (d, Cover::All));
        Self { form: Form::Regular(Polynomial::bilinear([a, b, c, d])), cover }
    }

    /// The patch with `rings` at its corners.
    pub fn new(rings: Vec<Ring>, cover: Cover, rules: Rules) -> Self {
        let regular = regular(&rings, rules);
        let regular = if cover == Cover::Upper { regular.map(Polynomial::turned) } else { regular };
        Self { form: regular.map_or(Form::Rings(rings), Form::Regular), cover }
    }

    /// The quad at the second of three corners of a face, given their `refined` rings, and the
    /// ring at the face's centre. That corner becomes its corner `turn`.
    pub fn quad(refined: [&Ring; 3], centre: Ring, turn: usize, rules: Rules) -> Self {
        let [before, here, after] = refined;
        let (leading, trailing) = (between(here, after, 1, rules), between(before, here, 0, rules));
        let mut rings = vec![here.clone().trimmed(), leading, centre, trailing];
        rings.rotate_right(turn);
        Self::new(rings, Cover::All, rules)
    }

    /// Hands over its parts in those quarters of its square that are `wanted`.
    pub fn split(
        &self,
        rules: Rules,
        wanted: impl Fn([u32; 2]) -> bool,
        mut visit: impl FnMut([u32; 2], &Self),
    ) {
        let (cover, corners) = (self.cover, self.cover.corners());
        let quarters = corners.iter().copied().enumerate().filter(|&(_, sides)| wanted(sides));
        let rings: Vec<Ring> = match &self.form {
            Form::Rings(rings) => rings.iter().map(|ring| ring.refined(rules)).collect(),
            Form::Regular(polynomial) => {
                for (_, sides) in quarters {
                    let cover = if sides[0] == sides[1] { cover } else { Cover::All };
                    visit(sides, &Self { form: Form::Regular(polynomial.quarter(sides)), cover });
                }
                return;
            }
        };
        let at = |corner: usize| &rings[corner % rings.len()];
        for (k, sides) in quarters {
            if cover == Cover::All {
                let spokes = (k..k + 4).map(|c| Spoke::smooth(at(c).spokes[1].end, at(c).centre));
                let centre = at(0).spokes[0].across;
                let centre = Ring { centre, sharpness: 0.0, spokes: spokes.collect() };
                visit(sides, &Self::quad([at(k + 3), at(k), at(k + 1)], centre, k, rules));
                continue;
            }
            let on_edge = |c: usize, turn| between(at(c), at(c + 1), turn, rules);
            let mut child = vec![at(k).clone().trimmed(), on_edge(k, 2), on_edge(k + 2, 0)];
            child.rotate_right(k);
            visit(sides, &Self::new(child, cover, rules));
            if k == 1 {
                let turned = if cover == Cover::Lower { Cover::Upper } else { Cover::Lower };
                visit(sides, &Self::new([1, 2, 0].map(|c| on_edge(c, 1)).into(), turned, rules));
            }
        }
    }

    /// Calls `put` for each vertex of `window` that it covers, with its index there, its value, and
    /// the changes of that over one step along each axis. The last call for a vertex counts.
    pub fn sample(&self, window: &Window, rules: Rules, put: &mut impl FnMut(usize, [Vec3A; 3])) {
        self.sample_at([0; 2], 1 << window.levels[0].max(window.levels[1]), window, rules, put);
    }

    fn sample_at(
        &self,
        origin: [u32; 2],
        size: u32,
        window: &Window,
        rules: Rules,
        put: &mut impl FnMut(usize, [Vec3A; 3]),
    ) {
        let moved = |by: [u32; 2], size: u32| [0, 1].map(|axis| origin[axis] + by[axis] * size);
        match &self.form {
            Form::Regular(polynomial) => {
                if let Some(terms) = polynomial.narrowed::<2>() {
                    self.sweep(&terms, origin, size, window, put);
                } else if let Some(terms) = polynomial.narrowed::<4>() {
                    self.sweep(&terms, origin, size, window, put);
                } else if let Some(terms) = polynomial.narrowed::<5>() {
                    self.sweep(&terms, origin, size, window, put);
                }
            }
            Form::Rings(_) if size > 1 => {
                let half = size / 2;
                let wanted = |sides| window.within(moved(sides, half), half).is_some();
                self.split(rules, wanted, |sides, patch| {
                    patch.sample_at(moved(sides, half), half, window, rules, put);
                });
            }
            Form::Rings(rings) => {
                let corners = self.cover.corners();
                let n = corners.len();
                for (k, ring) in rings.iter().enumerate() {
                    let Some([vertex, _]) = window.within(moved(corners[k], 1), 0) else {
                        continue;
                    };
                    let [point, first, second] = ring.limit(rules).map(|value| value.as_vec3a());
                    // The spokes' directions in the square have a determinant of one.
                    let towards = |other: usize| {
                        [0, 1].map(|axis| corners[other % n][axis] as f32 - corners[k][axis] as f32)
                    };
                    let ([a, b], [c, d]) = (towards(k + 1), towards(k + n - 1));
                    let [s, t] = [0, 1].map(|axis| (1u32 << window.stride(axis)) as f32);
                    let steps = [s * (d * first - b * second), t * (a * second - c * first)];
                    put(window.index(vertex), [point, steps[0], steps[1]]);
                }
            }
        }
    }

    /// Samples a polynomial whose `terms` go by the power of `s`, then of `t`.
    fn sweep<const ORDER: usize>(
        &self,
        terms: &[[Vec3A; ORDER]; ORDER],
        origin: [u32; 2],
        size: u32,
        window: &Window,
        put: &mut impl FnMut(usize, [Vec3A; 3]),
    ) {
        let Some([first, last]) = window.within(origin, size) else { return };
        let (strides, unit) = ([0, 1].map(|axis| window.stride(axis)), 2.0 / size as f32);
        let place = |index: u32, axis: usize| (index << strides[axis]) - origin[axis];
        let steps = strides.map(|stride| (1u32 << stride) as f32 * unit);
        for j in first[1]..=last[1] {
            let t = place(j, 1) as f32 * unit - 1.0;
            let (mut row, mut rise) = ([Vec3A::ZERO; ORDER], [Vec3A::ZERO; ORDER]);
            (0..ORDER).for_each(|power| (row[power], rise[power]) = horner(&terms[power], t));
            let diagonal = origin[0] + place(j, 1);
            let (from, to) = match self.cover {
                Cover::All => (first[0], last[0]),
                Cover::Lower => (first[0].max(diagonal), last[0]),
                Cover::Upper => (first[0], last[0].min(diagonal)),
            };
            for (index, i) in (window.index([from, j])..).zip(from..to + 1) {
                let s = place(i, 0) as f32 * unit - 1.0;
                let (value, slope) = horner(&row, s);
                put(index, [value, slope * steps[0], horner(&rise, s).0 * steps[1]]);
            }
        }
    }
}

/// The polynomial that `rings` define, if all are regular.
fn regular(rings: &[Ring], rules: Rules) -> Option<Polynomial> {
    if rules.scheme == Scheme::Loop {
        let points = |k: usize| {
            let spokes = rings[k].completed(rules)?;
            Some([rings[k].centre, spokes[2].end, spokes[3].end, spokes[4].end])
        };
        return Some(Polynomial::box_spline(&[points(0)?, points(1)?, points(2)?]));
    }
    let mut net = [[DVec3::ZERO; 4]; 4];
    for (k, ring) in rings.iter().enumerate() {
        let spokes = ring.completed(rules)?;
        let points = [ring.centre, spokes[2].end, spokes[2].across, spokes[3].end];
        for (point, place) in points.into_iter().zip([(1, 1), (0, 1), (0, 0), (1, 0)]) {
            let (i, j) = (0..k).fold(place, |(i, j), _| (3 - j, i));
            net[j][i] = point;
        }
    }
    Some(Polynomial::b_spline(&net))
}

/// The ring of the new point on a face's edge, from the refined rings at its `start` and `end`.
/// Its spokes begin `turn` after the one that leads to `end`.
fn between(start: &Ring, end: &Ring, turn: usize, rules: Rules) -> Ring {
    let Spoke { end: centre, across: middle, sharpness, .. } = start.spokes[0];
    let (ahead, behind) = (end.spokes[0].end, start.spokes[1].end);
    let face = if sharpness >= INFINITE { Face::Gap } else { Face::Regular };
    let back = Spoke { end: start.centre, across: start.last().end, sharpness, face };
    let mut spokes = Vec::with_capacity(6);
    spokes.push(Spoke { sharpness, ..Spoke::smooth(end.centre, ahead) });
    if rules.scheme == Scheme::Loop {
        let to = |end| Spoke::smooth(end, end);
        spokes.extend([to(ahead), to(behind), back]);
        if face != Face::Gap {
            spokes.extend([to(start.last().end), to(end.spoke(2).end)]);
        }
    } else {
        spokes.extend([Spoke::smooth(middle, behind), back]);
        if face != Face::Gap {
            spokes.push(Spoke::smooth(start.last().across, end.spoke(2).end));
        }
    }
    spokes.rotate_left(turn);
    Ring { centre, sharpness: 0.0, spokes }
}
