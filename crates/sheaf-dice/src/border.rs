//! Which leaf works out each vertex that several share.
//!
//! Invariant: that depends only on the place, and not on who asks. A place that one of the leaves
//! there has no vertex at moves to that leaf's nearest. Then the first of the leaves owns it. So
//! leaves that meet have the same vertices, bit for bit. Test: `closed_cages_stay_closed`.

use crate::Request;
use crate::leaf::{Kind, Leaf, ONE, Place, Root};
use crate::topology::{Topology, sums};

/// The leaves of a cage.
pub struct Forest {
    /// By root, and within each in Z order.
    pub leaves: Vec<Leaf>,
    /// Each face's first leaf, and then their number.
    pub starts: Vec<u32>,
    /// Whether a triangle is one root, and not three.
    pub whole_triangles: bool,
    /// If the cage has kin, a number for each face. Where leaves meet, the lowest comes first.
    pub ranks: Vec<u32>,
    /// Each point's first corner in a face that is shown.
    pub owners: Vec<u32>,
}

impl Forest {
    pub fn new(
        topology: &Topology,
        request: &Request,
        leaves: Vec<Leaf>,
        whole_triangles: bool,
    ) -> Self {
        let mut counts = vec![0; topology.shown.len()];
        leaves.iter().for_each(|leaf| counts[topology.face(leaf.root().corner) as usize] += 1);
        // One member has all of a border, and what is not displaced stays where it is.
        let rank = |&member: &u32| {
            let is_displaced =
                request.kin.get(member as usize).is_some_and(|it| it.displace.is_some());
            member | u32::from(is_displaced) << 31
        };
        let ranks = topology.cage.kin.iter().flat_map(|kin| &kin.members).map(rank).collect();
        let (starts, owners) = (sums(counts.into_iter()), vec![u32::MAX; topology.points.len()]);
        let mut forest = Self { leaves, starts, whole_triangles, ranks, owners };
        for corner in
            (0..topology.cage.faces.corners.len() as u32).filter(|&it| topology.is_shown(it))
        {
            let owner = forest.owners[topology.point(corner) as usize];
            if owner == u32::MAX || forest.rank(topology, corner) < forest.rank(topology, owner) {
                forest.owners[topology.point(corner) as usize] = corner;
            }
        }
        forest
    }

    fn rank(&self, topology: &Topology, corner: u32) -> u32 {
        if self.ranks.is_empty() { 0 } else { self.ranks[topology.face(corner) as usize] }
    }
}

/// What kind of roots `face` has.
pub fn kind_of(topology: &Topology, face: u32, whole_triangles: bool) -> Kind {
    match topology.corners(face).len() {
        4 => Kind::Quad,
        3 if whole_triangles => Kind::Triangle,
        _ => Kind::Sector,
    }
}

/// A leaf's number, and one of its vertices.
pub type Vertex = (u32, [u32; 2]);

/// A vertex on the border of a leaf.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub vertex: [u32; 2],
    /// The vertex of the same leaf that it collapses onto, or itself.
    pub onto: [u32; 2],
    /// Where its position comes from.
    pub owner: Vertex,
    /// It is a corner that has moved, perhaps out of the leaf.
    pub has_strayed: bool,
}

/// Finds the neighbours of leaves.
pub struct Borders<'a> {
    topology: &'a Topology,
    forest: &'a Forest,
    /// The leaves at the last place that was looked up, with that place in their own roots.
    found: Vec<(u32, Place)>,
}

impl<'a> Borders<'a> {
    pub fn new(topology: &'a Topology, forest: &'a Forest) -> Self {
        Self { topology, forest, found: Vec::new() }
    }

    fn leaf(&self, index: u32) -> &'a Leaf {
        &self.forest.leaves[index as usize]
    }

    /// Where a leaf comes among those that meet.
    fn order(&self, index: u32) -> (u32, u32) {
        (self.forest.rank(self.topology, self.leaf(index).root().corner), index)
    }

    /// Visits every vertex on the border of leaf `index`.
    pub fn links(&mut self, index: u32, mut visit: impl FnMut(Link)) {
        let leaf = self.leaf(index);
        let (corners, segments) = (leaf.cover().corners(), leaf.segments());
        let mut ends =
            [Link { vertex: [0; 2], onto: [0; 2], owner: (0, [0; 2]), has_strayed: false }; 4];
        for (end, corner) in ends.iter_mut().zip(corners) {
            let vertex = [0, 1].map(|axis| corner[axis] * segments[axis]);
            let (owner, has_strayed) = self.owner(leaf.root(), leaf.place(vertex));
            *end = Link { vertex, onto: vertex, owner, has_strayed };
            visit(*end);
        }
        for k in 0..corners.len() {
            self.side(index, [ends[k], ends[(k + 1) % corners.len()]], &mut visit);
        }
    }

    /// Visits the vertices between two corners of leaf `index`.
    fn side(&mut self, index: u32, ends: [Link; 2], visit: &mut impl FnMut(Link)) {
        let (leaf, [start, end]) = (self.leaf(index), ends.map(|link| link.vertex));
        let count = start[0].abs_diff(end[0]).max(start[1].abs_diff(end[1])) as i32;
        if count == 1 {
            return;
        }
        let way = [0, 1].map(|axis| end[axis].cmp(&start[axis]) as i32);
        let at = |k: i32| moved(start, way, k);
        let across = self.across(index, leaf.place(at(count / 2)), way);
        let step = leaf.size() as i32 / count;
        for k in 1..count {
            let vertex = at(k);
            let mut link =
                Link { vertex, onto: vertex, owner: (index, vertex), has_strayed: false };
            // Most sides have one neighbour, whose vertices can be counted off.
            if let Some((other, middle, pace)) = across {
                let neighbour = self.leaf(other);
                let theirs = neighbour.nearest(moved(middle, pace, (k - count / 2) * step / 2));
                let axis = usize::from(pace[0] == 0);
                let along = neighbour.place(theirs)[axis] as i32 - middle[axis] as i32;
                let k = count / 2 + 2 * along / (pace[axis] * step);
                if k > 0 && k < count {
                    link.onto = at(k);
                    link.owner = if self.order(index) < self.order(other) {
                        (index, link.onto)
                    } else {
                        (other, theirs)
                    };
                    visit(link);
                    continue;
                }
            }
            link.owner = self.owner(leaf.root(), leaf.place(vertex)).0;
            if let Some(corner) = ends.iter().find(|corner| corner.owner == link.owner) {
                link.onto = corner.vertex;
            } else if let Some(&(_, place)) = self.found.iter().find(|found| found.0 == index) {
                link.onto = leaf.nearest(place);
            }
            visit(link);
        }
    }

    /// The one leaf that lies along all of a side of leaf `index`, if there is such. With it come
    /// its place for the side's `middle`, and how that changes over two units along `way`.
    fn across(
        &mut self,
        index: u32,
        middle: Place,
        way: [i32; 2],
    ) -> Option<(u32, Place, [i32; 2])> {
        let root = self.leaf(index).root();
        let mut other = |place| match *self.touching(root, place) {
            [a, b] if a.0 != b.0 && [a, b].contains(&(index, place)) => {
                Some(if a.0 == index { b } else { a })
            }
            _ => None,
        };
        let ((other, first), (_, second)) = (other(middle)?, other(moved(middle, way, 2))?);
        Some((other, first, [0, 1].map(|axis| second[axis] as i32 - first[axis] as i32)))
    }

    /// The vertex that stands for `place`, and whether it is somewhere else.
    fn owner(&mut self, mut root: Root, mut place: Place) -> (Vertex, bool) {
        let mut has_moved = false;
        loop {
            self.touching(root, place);
            let found = self
                .found
                .iter()
                .map(|&(at, place)| (self.leaf(at).has_vertex(place), self.order(at), place));
            let (has_vertex, (_, index), there) = found.min().expect("a place is in its own leaf");
            let leaf = self.leaf(index);
            if has_vertex {
                return ((index, leaf.nearest(there)), has_moved);
            }
            (root, place, has_moved) = (leaf.root(), leaf.place(leaf.nearest(there)), true);
        }
    }

    /// The leaves at `place`, each with that place in its own root. A point of the cage, or the
    /// centre of a face, is a vertex of all: it has only its owner.
    pub fn touching(&mut self, root: Root, place: Place) -> &[(u32, Place)] {
        let (topology, corner) = (self.topology, root.corner);
        self.found.clear();
        match (root.kind, place) {
            (Kind::Sector, [x, 0]) => self.on_edge(corner, x / 2),
            (Kind::Sector, [0, y]) => self.on_edge(topology.previous(corner), ONE - y / 2),
            (Kind::Sector, [ONE, ONE]) => {
                self.in_root(topology.corners(topology.face(corner)).start, place);
            }
            (Kind::Sector, [x, y]) => {
                self.in_root(corner, place);
                if x == ONE || y == ONE {
                    let next =
                        if x == ONE { topology.next(corner) } else { topology.previous(corner) };
                    self.in_root(next, [y, x]);
                }
            }
            (_, [x, 0]) => self.on_edge(corner, x),
            (_, [ONE, y]) => self.on_edge(corner + 1, y),
            (Kind::Triangle, [x, y]) if x == y => self.on_edge(corner + 2, ONE - x),
            (Kind::Quad, [x, ONE]) => self.on_edge(corner + 2, ONE - x),
            (Kind::Quad, [0, y]) => self.on_edge(corner + 3, ONE - y),
            _ => self.in_root(corner, place),
        }
        &self.found
    }

    /// Finds the leaves, in any face, that are so far `along` the edge from `corner`.
    fn on_edge(&mut self, corner: u32, along: u32) {
        let topology = self.topology;
        let ends = [corner, topology.next(corner)].map(|corner| topology.point(corner));
        if along == 0 || along == ONE || ends[0] == ends[1] {
            return self.in_face(self.forest.owners[ends[usize::from(along > 0)] as usize], 0);
        }
        for mate in topology.mates(corner).filter(|&mate| topology.is_shown(mate)) {
            self.in_face(mate, if topology.point(mate) == ends[0] { along } else { ONE - along });
        }
    }

    /// Finds those in `corner`'s own face.
    fn in_face(&mut self, corner: u32, along: u32) {
        let face = self.topology.face(corner);
        let (first, back) = (self.topology.corners(face).start, ONE - along);
        match (kind_of(self.topology, face, self.forest.whole_triangles), corner - first) {
            (Kind::Sector, _) => {
                if along <= back {
                    self.in_root(corner, [2 * along, 0]);
                }
                if along >= back {
                    self.in_root(self.topology.next(corner), [0, 2 * back]);
                }
            }
            (_, 0) => self.in_root(first, [along, 0]),
            (_, 1) => self.in_root(first, [ONE, along]),
            (Kind::Triangle, _) => self.in_root(first, [back, back]),
            (_, 2) => self.in_root(first, [back, ONE]),
            _ => self.in_root(first, [0, back]),
        }
    }

    /// Finds the leaves at `place` in the root at `corner`.
    fn in_root(&mut self, corner: u32, place: Place) {
        let face = self.topology.face(corner) as usize;
        let [start, end] = [face, face + 1].map(|face| self.forest.starts[face]);
        if end - start == 1 {
            return self.found.push((start, place));
        }
        let leaves = &self.forest.leaves[start as usize..end as usize];
        let is_triangle = leaves[0].root().kind == Kind::Triangle;
        // The leaves that hold the four least squares around the place.
        for way in [[0, 0], [1, 0], [0, 1], [1, 1]] {
            let [x, y] = moved(place, way, -1);
            if x >= ONE || y >= ONE || is_triangle && y > x {
                continue;
            }
            let after = leaves.partition_point(|leaf| {
                let own = leaf.root().corner;
                own < corner || own == corner && is_in_z_order(leaf.origin, [x, y])
            });
            let found = (start + after as u32 - 1, place);
            if !self.found.contains(&found) {
                self.found.push(found);
            }
        }
    }
}

fn moved(from: [u32; 2], way: [i32; 2], times: i32) -> [u32; 2] {
    [0, 1].map(|axis| from[axis].wrapping_add_signed(way[axis] * times))
}

/// Whether `a` comes no later than `b`, when the bits of y and x are interleaved.
fn is_in_z_order(a: Place, b: Place) -> bool {
    let axis = usize::from((a[1] ^ b[1]).leading_zeros() <= (a[0] ^ b[0]).leading_zeros());
    a[axis] <= b[axis]
}
