//! A control point with the faces around it: the rules of subdivision, as OpenSubdiv's `Sdc` has
//! them, and the limit that they lead to.
//!
//! Invariant: a ring holds all that its own refinement reads.

use std::f64::consts::TAU;

use glam::DVec3;
use sheaf_scene::{Rules, Scheme};

/// The sharpness that never wears off.
pub const INFINITE: f32 = 10.0;

/// What lies between a spoke and the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Face {
    /// Nothing. The spokes on both sides are infinitely sharp.
    Gap,
    /// A quad, or under Loop's rules a triangle.
    #[default]
    Regular,
    Triangle,
    Polygon,
}

/// An edge from a ring's centre, and the face after it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spoke {
    pub end: DVec3,
    /// The far corner of the face, or of a quad with the same centroid. Loop's rules ignore it.
    pub across: DVec3,
    pub sharpness: f32,
    pub face: Face,
}

impl Spoke {
    pub fn smooth(end: DVec3, across: DVec3) -> Self {
        Self { end, across, ..Self::default() }
    }
}

/// Its spokes run counter-clockwise, and its patch lies between the first two.
#[derive(Clone, Debug)]
pub struct Ring {
    pub centre: DVec3,
    pub sharpness: f32,
    pub spokes: Vec<Spoke>,
}

pub fn is_semi_sharp(sharpness: f32) -> bool {
    sharpness > 0.0 && sharpness < INFINITE
}

fn worn(sharpness: f32) -> f32 {
    if sharpness >= INFINITE { INFINITE } else { (sharpness - 1.0).max(0.0) }
}

/// The spokes of a regular point.
fn valence(rules: Rules) -> usize {
    if rules.scheme == Scheme::Loop { 6 } else { 4 }
}

/// The weight of each of `n` neighbours in a refined point (Loop 1987).
fn loop_weight(n: f64) -> f64 {
    (0.625 - (0.375 + 0.25 * (TAU / n).cos()).powi(2)) / n
}

impl Ring {
    /// Spoke `index`, which is less than twice their number.
    pub fn spoke(&self, index: usize) -> &Spoke {
        &self.spokes[index.checked_sub(self.spokes.len()).unwrap_or(index)]
    }

    pub fn last(&self) -> &Spoke {
        &self.spokes[self.spokes.len() - 1]
    }

    /// The centroid of the face after spoke `index`.
    pub fn centroid(&self, index: usize) -> DVec3 {
        let spoke = &self.spokes[index];
        0.25 * (self.centre + spoke.end + spoke.across + self.spoke(index + 1).end)
    }

    /// Its own sharpness, and that of each spoke.
    pub fn sharpnesses(&self) -> impl Iterator<Item = f32> {
        self.spokes.iter().map(|spoke| spoke.sharpness).chain([self.sharpness])
    }

    /// The same ring, one level finer.
    pub fn refined(&self, rules: Rules) -> Self {
        let spokes = self.spokes.iter().enumerate().map(|(index, spoke)| Spoke {
            end: self.edge_point(index, rules),
            across: self.centroid(index),
            sharpness: worn(spoke.sharpness),
            face: if spoke.face == Face::Gap { Face::Gap } else { Face::Regular },
        });
        // Where sharpness runs out, the rules before and after are blended by what was left.
        let fading = self.sharpnesses().filter(|&sharpness| sharpness > 0.0 && sharpness <= 1.0);
        let (sum, count) = fading.fold((0.0, 0), |(sum, count), left| (sum + left, count + 1));
        let point = |above| self.sharp_point(above, 0.125).unwrap_or_else(|| self.smooth(rules));
        let mut centre = point(0.0);
        if count > 0 {
            centre = point(1.0).lerp(centre, f64::from(sum) / f64::from(count));
        }
        Self { centre, sharpness: worn(self.sharpness), spokes: spokes.collect() }
    }

    /// The refined point on spoke `index`.
    pub fn edge_point(&self, index: usize, rules: Rules) -> DVec3 {
        let spoke = &self.spokes[index];
        let middle = self.centre.midpoint(spoke.end);
        if spoke.sharpness >= 1.0 {
            return middle;
        }
        let before = index.checked_sub(1).unwrap_or(self.spokes.len() - 1);
        let (sides, weight) = if rules.scheme == Scheme::Loop {
            (self.spokes[before].end.midpoint(self.spoke(index + 1).end), 0.25)
        } else {
            let is_heavy = |face| rules.smooth_triangles && face == Face::Triangle;
            let weight = |face| if is_heavy(face) { 0.47 } else { 0.25 };
            let weights = weight(spoke.face) + weight(self.spokes[before].face);
            (self.centroid(before).midpoint(self.centroid(index)), weights)
        };
        middle + (sides - middle) * (weight * f64::from(1.0 - spoke.sharpness))
    }

    /// The centre as a corner, or on a crease whose ends each have `weight`, counting only
    /// sharpness `above` this. `None` if it is smooth.
    fn sharp_point(&self, above: f32, weight: f64) -> Option<DVec3> {
        if self.sharpness > above {
            return Some(self.centre);
        }
        let mut sharp = self.spokes.iter().filter(|spoke| spoke.sharpness > above);
        let pull = sharp.next()?.end + sharp.next()?.end - 2.0 * self.centre;
        Some(if sharp.next().is_some() { self.centre } else { self.centre + weight * pull })
    }

    fn smooth(&self, rules: Rules) -> DVec3 {
        let n = self.spokes.len() as f64;
        let ends: DVec3 = self.spokes.iter().map(|spoke| spoke.end - self.centre).sum();
        if rules.scheme == Scheme::Loop {
            return self.centre + loop_weight(n) * ends;
        }
        let faces: DVec3 = (0..self.spokes.len()).map(|i| self.centroid(i) - self.centre).sum();
        self.centre + (ends + faces) / (n * n)
    }

    /// Without what lies beyond infinitely sharp edges, once that has no more effect.
    pub fn trimmed(mut self) -> Self {
        let n = self.spokes.len();
        let mut sharp = (1..=n).filter(|&index| self.spoke(index).sharpness >= INFINITE);
        if let (Some(first), Some(last)) = (sharp.next(), sharp.next_back())
            && !self.sharpnesses().any(is_semi_sharp)
        {
            if sharp.next().is_some() {
                self.sharpness = INFINITE;
            }
            self.spokes[first].face = Face::Gap;
            self.spokes.drain(first + 1..last);
        }
        self
    }

    /// The spokes of a smooth, regular point that has the same surface, if there is one. Those
    /// beyond a boundary are reflections.
    pub fn completed(&self, rules: Rules) -> Option<[Spoke; 6]> {
        let (n, valence, centre) = (self.spokes.len(), valence(rules), self.centre);
        let is_plain = |spoke: &Spoke| spoke.face == Face::Regular && spoke.sharpness == 0.0;
        let mut all = [Spoke::default(); 6];
        if n == valence && self.sharpness == 0.0 && self.spokes.iter().all(is_plain) {
            all[..n].copy_from_slice(&self.spokes);
            return Some(all);
        }
        let is_side = n == valence / 2 + 1 && self.sharpness == 0.0;
        if !(is_side || n == 2 && self.sharpness >= INFINITE) {
            return None;
        }
        let first = self.spokes.iter().position(|spoke| spoke.face == Face::Gap)? + 1;
        (0..n).for_each(|index| all[index] = *self.spoke(first + index));
        if all[0].face != Face::Regular || !all[1..n - 1].iter().all(is_plain) {
            return None;
        }
        if rules.scheme == Scheme::Loop {
            (n..5).for_each(|i| all[i].end = centre + all[i - 1].end - all[i - 2].end);
            all[5].end = centre + all[0].end - all[1].end;
        } else {
            for i in n..4 {
                all[i].end = 2.0 * centre - all[i - 2].end;
                all[i - 1].across = 2.0 * all[i - 1].end - all[i - 2].across;
            }
            all[3].across = 2.0 * all[0].end - all[0].across;
        }
        all[..valence].rotate_left(n - first);
        Some(all)
    }

    /// The limit of the centre, and the surface's derivatives there along the first two spokes.
    /// An irregular point has none, and gives tangents as long as those spokes.
    pub fn limit(&self, rules: Rules) -> [DVec3; 3] {
        let is_irregular = |spoke: &Spoke| matches!(spoke.face, Face::Triangle | Face::Polygon);
        if let Some(spokes) = self.completed(rules) {
            return smooth_limit(self.centre, &spokes[..valence(rules)], rules);
        }
        if self.sharpnesses().any(is_semi_sharp) || self.spokes.iter().any(is_irregular) {
            let [point, first, second] = self.refined(rules).trimmed().limit(rules);
            return [point, 2.0 * first, 2.0 * second];
        }
        let refined = |times| (1..times).fold(self.refined(rules), |ring, _| ring.refined(rules));
        let [point, first, second] = if let Some(point) = self.sharp_point(0.0, 1.0 / 6.0) {
            let near = refined(5);
            [point, near.spokes[0].end - near.centre, near.spokes[1].end - near.centre]
        } else if self.sharpnesses().any(|sharpness| sharpness > 0.0) {
            // Where a crease ends, the smooth masks hold only of a ring that has shrunk.
            let near = refined(14);
            smooth_limit(near.centre, &near.spokes, rules)
        } else {
            smooth_limit(self.centre, &self.spokes, rules)
        };
        let length = |index: usize| self.spokes[index].end.distance(self.centre);
        [point, first.normalize_or_zero() * length(0), second.normalize_or_zero() * length(1)]
    }
}

/// [`Ring::limit`] of a smooth point (Halstead et al. 1993; Loop 1987).
fn smooth_limit(centre: DVec3, spokes: &[Spoke], rules: Rules) -> [DVec3; 3] {
    let n = spokes.len() as f64;
    let cosine = (TAU / n).cos();
    // The weights of ends and of far corners: in the point, and in a tangent.
    let (point, tangent) = if rules.scheme == Scheme::Loop {
        ([1.0 / (n + 0.375 / loop_weight(n)), 0.0], [2.0 / n, 0.0])
    } else {
        let edge = 1.0 + cosine + ((1.0 + cosine) * (9.0 + cosine)).sqrt();
        let sums = (n * (n + 5.0), 0.5 * n * (edge + 2.0 + 2.0 * cosine));
        ([4.0 / sums.0, 1.0 / sums.0], [edge / sums.1, 1.0 / sums.1])
    };
    let mut limit = [centre, DVec3::ZERO, DVec3::ZERO];
    // The cosines of the angles of the spoke before, and of this one.
    let (mut before, mut here) = (cosine, 1.0);
    for spoke in spokes {
        let after = 2.0 * cosine * here - before;
        let (end, across) = (spoke.end - centre, spoke.across - centre);
        limit[0] += point[0] * end + point[1] * across;
        limit[1] += tangent[0] * here * end + tangent[1] * (here + after) * across;
        limit[2] += tangent[0] * before * end + tangent[1] * (before + here) * across;
        (before, here) = (here, after);
    }
    limit
}
