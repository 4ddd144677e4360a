//! The patch of one face, for positions or for any other values on a cage.
//!
//! Face-varying values are refined as a cage of their own, which is cut open along their seams.

use glam::{DVec3, Vec3};
use sheaf_scene::{Field, Linearity, Scheme, Spread};

use crate::leaf::{Kind, Root};
use crate::patch::{Cover, Patch};
use crate::ring::{Face, INFINITE, Ring, Spoke, is_semi_sharp};
use crate::topology::Topology;

/// Something that varies over a cage.
#[derive(Clone, Copy)]
pub enum Channel<'a> {
    Values(&'a Spread, &'a [[f32; 3]]),
    /// Each root's own parameters.
    Parameters,
    /// Ptex's coordinates, and its number for the root.
    Ptex,
}

impl<'a> Channel<'a> {
    pub fn points(positions: &'a [[f32; 3]]) -> Self {
        Self::Values(&Spread::Vertex, positions)
    }

    pub fn field(field: &'a Field) -> Self {
        Self::Values(&field.spread, &field.values)
    }
}

/// Values by corner, with the indices that show their seams.
struct Gather<'a> {
    topology: &'a Topology,
    values: &'a [[f32; 3]],
    indices: &'a [u32],
    has_seams: bool,
}

impl Topology {
    /// The patch of `channel` over all of `root`.
    pub fn patch(&self, root: Root, channel: Channel) -> Patch {
        let (rules, face) = (self.cage.rules, self.face(root.corner));
        let square = [DVec3::ZERO, DVec3::X, DVec3::X + DVec3::Y, DVec3::Y];
        let sides = root.cover().corners().len();
        let (spread, values) = match channel {
            Channel::Values(spread, values) => (spread, values),
            Channel::Parameters => return Patch::linear(&square[..sides]),
            Channel::Ptex => {
                let number = self.ptex[face as usize] + root.corner - self.corners(face).start;
                let corners = [0, 1, if sides == 3 { 3 } else { 2 }, 3];
                return Patch::linear(&corners.map(|k| square[k].with_z(number.into()))[..sides]);
            }
        };
        let (indices, has_seams, is_linear) = match spread {
            Spread::Uniform => {
                return Patch::linear(&[Vec3::from(values[face as usize]).as_dvec3(); 4][..sides]);
            }
            Spread::Varying => (&self.cage.faces.corners, false, true),
            Spread::Vertex => (&self.cage.faces.corners, false, false),
            Spread::FaceVarying(indices) => (indices, true, rules.face_varying == Linearity::All),
        };
        let gather = Gather { topology: self, values, indices, has_seams };
        if is_linear || rules.scheme == Scheme::Bilinear {
            gather.linear(root)
        } else if root.kind == Kind::Sector {
            gather.sector(root.corner)
        } else {
            let rings = self.corners(face).map(|corner| gather.ring(corner).trimmed());
            Patch::new(rings.collect(), root.cover(), rules)
        }
    }
}

impl Gather<'_> {
    fn index(&self, corner: u32) -> u32 {
        self.indices[corner as usize]
    }

    fn value(&self, corner: u32) -> DVec3 {
        Vec3::from(self.values[self.index(corner) as usize]).as_dvec3()
    }

    fn centroid(&self, corner: u32) -> DVec3 {
        let corners = self.topology.corners(self.topology.face(corner));
        corners.clone().map(|corner| self.value(corner)).sum::<DVec3>() / corners.len() as f64
    }

    fn linear(&self, root: Root) -> Patch {
        let (topology, first) = (self.topology, root.corner);
        let at = |k| self.value(first + k);
        match root.cover() {
            Cover::All if root.kind == Kind::Sector => {
                let ends = [topology.next(first), topology.previous(first)];
                let [ahead, behind] = ends.map(|end| at(0).midpoint(self.value(end)));
                Patch::linear(&[at(0), ahead, self.centroid(first), behind])
            }
            Cover::All => Patch::linear(&[0, 1, 2, 3].map(at)),
            Cover::Lower | Cover::Upper => Patch::linear(&[0, 1, 2].map(at)),
        }
    }

    /// The quad that one refinement makes at `corner`.
    fn sector(&self, corner: u32) -> Patch {
        let (topology, rules) = (self.topology, self.topology.cage.rules);
        let corners = topology.corners(topology.face(corner));
        let around = (corner..corners.end).chain(corners.start..corner);
        let rings: Vec<Ring> = around.map(|corner| self.ring(corner).refined(rules)).collect();
        let spokes = rings.iter().map(|ring| Spoke::smooth(ring.spokes[1].end, ring.centre));
        let centre = rings[0].spokes[0].across;
        let centre = Ring { centre, sharpness: 0.0, spokes: spokes.collect() };
        Patch::quad([&rings[rings.len() - 1], &rings[0], &rings[1]], centre, 0, rules)
    }

    /// The twin of `corner`, unless there is a seam between them.
    fn twin(&self, corner: u32) -> Option<u32> {
        let matches = |a, b| self.index(a) == self.index(self.topology.next(b));
        let twin = self.topology.twin(corner)?;
        (!self.has_seams || matches(corner, twin) && matches(twin, corner)).then_some(twin)
    }

    fn spoke(&self, corner: u32) -> Spoke {
        let topology = self.topology;
        let next = topology.next(corner);
        let end = self.value(next);
        let sharpness = self.twin(corner).map_or(INFINITE, |_| topology.crease(corner));
        let (face, across) = match topology.corners(topology.face(corner)).len() {
            _ if topology.cage.rules.scheme == Scheme::Loop => (Face::Regular, end),
            4 => (Face::Regular, self.value(topology.next(next))),
            sides => {
                let near = self.value(corner) + end + self.value(topology.previous(corner));
                let face = if sides == 3 { Face::Triangle } else { Face::Polygon };
                (face, 4.0 * self.centroid(corner) - near)
            }
        };
        Spoke { end, across, sharpness, face }
    }

    fn ring(&self, corner: u32) -> Ring {
        let topology = self.topology;
        let (mut spokes, mut ahead, mut last) = (Vec::with_capacity(6), 0, corner);
        let visit = |corner, is_back: bool| {
            spokes.push(self.spoke(corner));
            if !is_back {
                (ahead, last) = (ahead + 1, corner);
            }
        };
        let is_closed = topology.fan(corner, |corner| self.twin(corner), visit);
        let mut sharpness = topology.points[topology.point(corner) as usize].sharpness;
        if !is_closed {
            let end = self.value(topology.previous(last));
            spokes.push(Spoke { end, across: end, sharpness: INFINITE, face: Face::Gap });
            spokes[ahead..].reverse();
            if self.has_seams {
                sharpness = sharpness.max(self.seam_sharpness(corner, &spokes));
            }
        }
        Ring { centre: self.value(corner), sharpness, spokes }
    }

    /// The sharpness that the rule for face-varying values gives the one at `corner`, whose
    /// `spokes` end at a seam or a boundary. The cases are those of OpenSubdiv's `FVarLevel`.
    fn seam_sharpness(&self, corner: u32, spokes: &[Spoke]) -> f32 {
        let (topology, rule) = (self.topology, self.topology.cage.rules.face_varying);
        let faces = spokes.len() - 1;
        if rule == Linearity::Boundaries || faces == 1 && rule != Linearity::None {
            return INFINITE;
        }
        // The rest of the faces at this point: their number, their values, the runs that seams
        // cut them into, and the sharpest edge within those.
        let (own, mut other) = (self.index(corner), None);
        let (mut all, mut owning, mut runs, mut has_third, mut crease) = (0, 0, 0, false, 0.0f32);
        let visit = |corner, _| {
            let (index, is_joined) = (self.index(corner), self.twin(corner).is_some());
            all += 1;
            owning += usize::from(index == own);
            runs += usize::from(!is_joined);
            if index != own {
                has_third |= *other.get_or_insert(index) != index;
                crease = crease.max(if is_joined { topology.crease(corner) } else { 0.0 });
            }
        };
        let is_inside = topology.fan(corner, |corner| topology.twin(corner), visit);
        let is_manifold = topology.points[topology.point(corner) as usize].is_manifold;
        let is_plus_2 = rule == Linearity::CornersPlus2;
        let is_dart = is_inside && other.is_none();
        if owning > faces || !is_manifold && runs > 1 || is_plus_2 && is_dart {
            return INFINITE;
        }
        if other.is_none() || !(is_plus_2 || rule == Linearity::CornersPlus1) {
            return 0.0;
        }
        // Under these rules, the two sides of a seam are sharp together.
        if has_third || runs > 2 || crease >= INFINITE || is_plus_2 && all - faces == 1 {
            return INFINITE;
        }
        if spokes.iter().any(|spoke| is_semi_sharp(spoke.sharpness)) { 0.0 } else { crease }
    }
}
