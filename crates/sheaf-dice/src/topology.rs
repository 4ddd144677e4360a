//! Which faces of a cage meet, and how sharply. A corner also names the edge that leaves it.
//!
//! Invariant: twins run opposite ways along an edge that has no other face. Every other edge is
//! infinitely sharp, as in OpenSubdiv, so any cage has a surface.

use std::ops::Range;
use std::sync::Arc;

use sheaf_scene::{Boundary, Cage, Diagnostics, Kin, Scheme, limits};

use crate::ring::INFINITE;

const NONE: u32 = u32::MAX;

pub struct Topology {
    pub cage: Arc<Cage>,
    /// Each face's first corner, and then their number.
    starts: Vec<u32>,
    /// Each corner's face.
    faces: Vec<u32>,
    /// The next corner on the same edge, in a cycle.
    mates: Vec<u32>,
    twins: Vec<u32>,
    /// The authored sharpness of each corner's edge, or nothing.
    creases: Vec<f32>,
    pub points: Vec<Point>,
    /// Whether each face is rendered, by this cage or, if it is near, by its kin.
    pub shown: Vec<bool>,
    /// Ptex's number for each face, or for its first sub-face.
    pub ptex: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub sharpness: f32,

    pub is_manifold: bool,
}

/// What meets at a point.
#[derive(Clone, Copy, Default)]
struct Tally {
    corner: u32,
    corners: u32,
    edges: u32,
    /// Edges with one face.
    open: u32,
    /// Other edges without twins.
    tangled: u32,
    /// It is on an open edge that is not authored as infinitely sharp.
    is_loose: bool,
    /// The sharpest of its edges with twins.
    crease: f32,
}

impl Topology {
    /// `cage` has been checked.
    pub fn new(cage: Arc<Cage>, name: &str, diagnostics: &Diagnostics) -> Result<Self, String> {
        let (sizes, corners) = (&cage.faces.sizes, cage.faces.corners.len());
        let whole = if cage.rules.scheme == Scheme::Loop { 3 } else { 4 };
        let point = Point { sharpness: 0.0, is_manifold: true };
        let mut made = Self {
            starts: sums(sizes.iter().copied()),
            faces: (0..).zip(sizes).flat_map(|(face, &n)| (0..n).map(move |_| face)).collect(),
            mates: (0..corners as u32).collect(),
            twins: vec![NONE; corners],
            creases: vec![0.0; if cage.creases.is_empty() { 0 } else { corners }],
            points: vec![point; cage.positions.len()],
            shown: sizes.iter().map(|&size| size >= 3).collect(),
            ptex: sums(sizes.iter().map(|&size| if size == whole { 1 } else { size })),
            cage: cage.clone(),
        };
        let is_smooth = cage.rules.scheme != Scheme::Bilinear;
        let used: Vec<u32> = (0..corners as u32).filter(|&c| made.is_shown(c)).collect();
        let (tallies, strays) = made.link(&used)?;
        if is_smooth {
            let sizes = sizes.iter().copied().chain(tallies.iter().map(|tally| tally.corners));
            if sizes.max().is_some_and(|most| most as usize > limits::VALENCE) {
                let most = limits::VALENCE;
                return Err(format!("a point has more than {most} faces, or a face as many sides"));
            }
            made.sharpen(&tallies);
            if strays {
                diagnostics.warn(name, "creases that are not along an edge are left out");
            }
            if made.points.iter().any(|point| !point.is_manifold) {
                diagnostics.warn(name, "where a cage is not a manifold, its surface is made sharp");
            }
        }
        cage.holes.iter().for_each(|&hole| made.shown[hole as usize] = false);
        if let Some(kin) = &cage.kin {
            made.show_neighbours(&kin.members, &used);
        }
        if is_smooth && cage.rules.boundary == Boundary::None {
            for &corner in &used {
                let (face, point) = (made.face(corner), made.point(corner));
                made.shown[face as usize] &= !tallies[point as usize].is_loose;
            }
        }
        Ok(made)
    }

    /// Shows the faces of other `members` that touch its own, and so may own vertices of its border; and
    /// those that touch these, and so may add to their rates.
    fn show_neighbours(&mut self, members: &[u32], corners: &[u32]) {
        for _ring in 0..2 {
            let mut is_reached = vec![false; self.points.len()];
            corners
                .iter()
                .filter(|&&it| self.is_shown(it))
                .for_each(|&it| is_reached[self.point(it) as usize] = true);
            for &corner in corners {
                let face = self.face(corner) as usize;
                self.shown[face] |=
                    is_reached[self.point(corner) as usize] && members[face] != Kin::NOBODY;
            }
        }
    }

    /// The member of the cage's family that has the face at `corner`.
    pub fn member(&self, corner: u32) -> u32 {
        self.cage.kin.as_ref().map_or(0, |kin| kin.members[self.face(corner) as usize])
    }

    /// Whether that is the cage itself.
    pub fn is_own(&self, corner: u32) -> bool {
        self.cage.kin.as_ref().is_none_or(|kin| self.member(corner) == kin.own)
    }

    /// Finds the mates, twins and creases of `corners`. Also says whether a crease has no edge.
    fn link(&mut self, corners: &[u32]) -> Result<(Vec<Tally>, bool), String> {
        let sorted = |[a, b]: [u32; 2]| [a.min(b), a.max(b)];
        let ends = |corner| sorted([self.point(corner), self.point(self.next(corner))]);
        // A counting sort by the lower end. Each entry is the higher end, and a corner.
        let mut tallies = vec![Tally::default(); self.points.len()];
        let mut counts = vec![0; self.points.len()];
        for &corner in corners {
            counts[ends(corner)[0] as usize] += 1;
            let tally = &mut tallies[self.point(corner) as usize];
            (tally.corner, tally.corners) = (corner, tally.corners + 1);
        }
        let starts = sums(counts.iter().copied());
        let mut entries = vec![(0, 0); corners.len()];
        for &corner in corners {
            let [low, high] = ends(corner);
            counts[low as usize] -= 1;
            entries[(starts[low as usize] + counts[low as usize]) as usize] = (high, corner);
        }
        let bucket = |low: usize| starts[low] as usize..starts[low + 1] as usize;
        (0..counts.len()).for_each(|low| entries[bucket(low)].sort_unstable());
        let mut strays = false;
        for &(ends, sharpness) in &self.cage.creases {
            let [low, high] = sorted(ends);
            let bucket = &entries[bucket(low as usize)];
            match bucket.get(bucket.partition_point(|entry| entry.0 < high)) {
                Some(&(end, at)) if end == high => self.creases[at as usize] = clamped(sharpness),
                _ => strays = true,
            }
        }
        for low in 0..counts.len() {
            for edge in entries[bucket(low)].chunk_by(|a, b| a.0 == b.0) {
                if edge.len() > limits::VALENCE {
                    return Err(format!("an edge has more than {} faces", limits::VALENCE));
                }
                self.join(low, edge, &mut tallies);
            }
        }
        Ok((tallies, strays))
    }

    /// Joins the corners along one `edge` from the point `low`. The first has its sharpness.
    fn join(&mut self, low: usize, edge: &[(u32, u32)], tallies: &mut [Tally]) {
        let ((high, first), (_, last)) = (edge[0], edge[edge.len() - 1]);
        for (&(_, corner), &(_, mate)) in edge.iter().zip(edge.iter().cycle().skip(1)) {
            self.mates[corner as usize] = mate;
        }
        let crease = self.creases.get(first as usize).copied().unwrap_or(0.0);
        let is_open = edge.len() == 1 && low != high as usize;
        let has_twins = edge.len() == 2
            && self.point(first) != self.point(last)
            && self.face(first) != self.face(last);
        if has_twins {
            (self.twins[first as usize], self.twins[last as usize]) = (last, first);
            if crease > 0.0 {
                self.creases[last as usize] = crease;
            }
        }
        for point in [low, high as usize] {
            let tally = &mut tallies[point];
            tally.edges += 1;
            tally.open += u32::from(edge.len() == 1);
            tally.tangled += u32::from(!is_open && !has_twins);
            tally.is_loose |= is_open && crease < INFINITE;
            tally.crease = tally.crease.max(if has_twins { crease } else { 0.0 });
        }
    }

    /// Gives each point its sharpness.
    fn sharpen(&mut self, tallies: &[Tally]) {
        for &(point, sharpness) in &self.cage.corners {
            self.points[point as usize].sharpness = clamped(sharpness);
        }
        let has_corners = self.cage.rules.boundary == Boundary::EdgeAndCorner;
        for (index, tally) in tallies.iter().enumerate().filter(|(_, tally)| tally.corners > 0) {
            let mut fan = 0;
            self.fan(tally.corner, |corner| self.twin(corner), |_, _| fan += 1);
            let point = &mut self.points[index];
            point.is_manifold = tally.tangled == 0 && fan == tally.corners;
            // Where sheets meet along a curve, that is a crease in each.
            let is_spine = tally.tangled == 2 && tally.open == 0 && tally.corners > tally.edges;
            if is_spine {
                point.sharpness = point.sharpness.max(tally.crease);
            } else if !point.is_manifold || has_corners && tally.corners == 1 {
                point.sharpness = INFINITE;
            }
        }
    }

    /// Visits the corners around `corner`'s point that `twin` leads to: counter-clockwise from
    /// it and then, if they do not close, clockwise. `visit` learns whether it is going back.
    /// Returns whether they close.
    pub fn fan(
        &self,
        corner: u32,
        twin: impl Fn(u32) -> Option<u32>,
        mut visit: impl FnMut(u32, bool),
    ) -> bool {
        let mut ahead = Some(corner);
        while let Some(here) = ahead {
            visit(here, false);
            ahead = twin(self.previous(here));
            if ahead == Some(corner) {
                return true;
            }
        }
        let mut here = corner;
        while let Some(behind) = twin(here) {
            here = self.next(behind);
            visit(here, true);
        }
        false
    }

    pub fn point(&self, corner: u32) -> u32 {
        self.cage.faces.corners[corner as usize]
    }

    pub fn face(&self, corner: u32) -> u32 {
        self.faces[corner as usize]
    }

    pub fn is_shown(&self, corner: u32) -> bool {
        self.shown[self.face(corner) as usize]
    }

    pub fn corners(&self, face: u32) -> Range<u32> {
        self.starts[face as usize]..self.starts[face as usize + 1]
    }

    pub fn next(&self, corner: u32) -> u32 {
        let all = self.corners(self.face(corner));
        if corner + 1 == all.end { all.start } else { corner + 1 }
    }

    pub fn previous(&self, corner: u32) -> u32 {
        let all = self.corners(self.face(corner));
        if corner == all.start { all.end - 1 } else { corner - 1 }
    }

    pub fn twin(&self, corner: u32) -> Option<u32> {
        Some(self.twins[corner as usize]).filter(|&twin| twin != NONE)
    }

    /// Every corner on the same edge as `corner`, from itself on.
    pub fn mates(&self, corner: u32) -> impl Iterator<Item = u32> {
        let next = move |&mate: &u32| Some(self.mates[mate as usize]).filter(|&at| at != corner);
        std::iter::successors(Some(corner), next)
    }

    /// The sharpness of an edge that has twins.
    pub fn crease(&self, corner: u32) -> f32 {
        self.creases.get(corner as usize).copied().unwrap_or(0.0)
    }

    /// About how much memory it holds, without its cage.
    pub fn bytes(&self) -> usize {
        let lists = [&self.starts, &self.faces, &self.mates, &self.twins, &self.ptex];
        let lists: usize = lists.iter().map(|list| size_of_val(&list[..])).sum();
        lists + size_of_val(&*self.creases) + size_of_val(&*self.points) + self.shown.len()
    }
}

fn clamped(sharpness: f32) -> f32 {
    if sharpness > 0.0 { sharpness.min(INFINITE) } else { 0.0 }
}

/// The sum before each of `counts`, and then the total.
pub fn sums(counts: impl Iterator<Item = u32>) -> Vec<u32> {
    let running = counts.scan(0, |sum, count| {
        *sum += count;
        Some(*sum)
    });
    std::iter::once(0).chain(running).collect()
}
