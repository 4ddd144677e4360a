//! The values at the vertices of some leaves, and their displacement.
//!
//! Invariant: a vertex's values depend only on its leaf, and not on what is sampled with it.

use std::ops::Range;
use std::sync::Arc;

use glam::{DVec3, Vec2, Vec3, Vec3A};
use sheaf_scene::{Displace, PTEX, Rest, Result, Scheme, doubled_area};

use crate::Request;

use crate::gather::Channel;
use crate::leaf::Leaf;
use crate::patch::{Cover, Window};
use crate::topology::Topology;

/// Points that are displaced at once.
const BATCH: usize = 1 << 12;

/// A value for each of a sampler's vertices.
pub type Column = Vec<[f32; 3]>;

/// Some of a leaf's vertices.
pub struct Block {
    pub leaf: Leaf,
    pub window: Window,
    /// The number of the first.
    pub start: usize,
}

impl Block {
    pub fn number(&self, vertex: [u32; 2]) -> usize {
        self.start + self.window.index(vertex)
    }

    /// Whether the window holds `vertex`, and the leaf covers it.
    pub fn has(&self, [i, j]: [u32; 2]) -> bool {
        let Window { first, last, .. } = self.window;
        let is_covered = j <= i || self.leaf.cover() == Cover::All;
        is_covered && (first[0]..=last[0]).contains(&i) && (first[1]..=last[1]).contains(&j)
    }

    /// The first vertex that it [has](Self::has) in each row.
    fn firsts(&self) -> impl Iterator<Item = [u32; 2]> {
        let Window { first, last, .. } = self.window;
        let is_half = self.leaf.cover() != Cover::All;
        (first[1]..last[1] + 1).map(move |j| [if is_half { first[0].max(j) } else { first[0] }, j])
    }

    /// All that it has.
    pub fn vertices(&self) -> impl Iterator<Item = [u32; 2]> {
        self.firsts().flat_map(|[from, j]| (from..self.window.last[0] + 1).map(move |i| [i, j]))
    }

    /// Their numbers, row by row.
    fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        self.firsts().map(|[i, j]| self.number([i, j])..self.number([self.window.last[0], j]) + 1)
    }
}

/// What is the same in every pose.
pub struct Values {
    pub uvs: Column,
    /// The changes of `uvs` over one step along each axis, if there is displacement.
    uv_steps: Vec<[Vec2; 2]>,
    /// Those of the cage, and then [`PTEX`] if it had to be made.
    pub primvars: Vec<(Arc<str>, Column)>,
    authored_normals: Option<Column>,
}

/// One pose.
pub struct Shape {
    pub rest: Column,
    /// At rest.
    pub normals: Column,
    /// After displacement, if there is any.
    pub moved: Option<Column>,
}

impl Shape {
    pub fn positions(&self) -> &Column {
        self.moved.as_ref().unwrap_or(&self.rest)
    }
}

pub struct Sampler<'a> {
    topology: &'a Topology,
    request: &'a Request,
    pub blocks: Vec<Block>,
    pub count: usize,
}

impl Topology {
    pub fn authored_normals(&self) -> Option<Channel<'_>> {
        let is_read = self.cage.rules.scheme == Scheme::Bilinear;
        self.cage.normals.as_ref().filter(|_| is_read).map(Channel::field)
    }

    /// 1 if faces run counter-clockwise from the front, and otherwise -1.
    pub fn handedness(&self) -> f32 {
        if self.cage.is_left_handed { -1.0 } else { 1.0 }
    }
}

impl<'a> Sampler<'a> {
    pub fn new(topology: &'a Topology, request: &'a Request) -> Self {
        Self { topology, request, blocks: Vec::new(), count: 0 }
    }

    /// Whether Ptex's coordinates must be made, which takes its sub-faces.
    pub fn needs_sectors(&self) -> bool {
        let is_read =
            |displace: &Arc<dyn Displace>| displace.primvars().iter().any(|n| **n == *PTEX);
        self.request.all().iter().any(|it| it.ptex || it.displace.as_ref().is_some_and(is_read))
            && self.topology.cage.primvars.iter().all(|(name, _)| **name != *PTEX)
    }

    pub fn add(&mut self, leaf: Leaf, window: Window) {
        self.blocks.push(Block { leaf, window, start: self.count });
        self.count += window.count();
    }

    /// Whether each vertex is on the surface, and not beyond a triangle's diagonal.
    pub fn covered(&self) -> Vec<bool> {
        let mut covered = vec![false; self.count];
        for block in &self.blocks {
            block.rows().for_each(|row| covered[row].fill(true));
        }
        covered
    }

    fn sample(&self, block: &Block, channel: Channel, mut put: impl FnMut(usize, [Vec3A; 3])) {
        let rules = self.topology.cage.rules;
        let whole = self.topology.patch(block.leaf.root(), channel);
        block
            .leaf
            .narrow(&whole, 0, rules, &mut |patch| patch.sample(&block.window, rules, &mut put));
    }

    fn column(&self, channel: Channel) -> Column {
        let mut column = vec![[0.0; 3]; self.count];
        for block in &self.blocks {
            let column = &mut column[block.start..];
            self.sample(block, channel, |at, [value, ..]| column[at] = value.into());
        }
        column
    }

    pub fn values(&self) -> Values {
        let cage = &self.topology.cage;
        let channel = cage.uvs.as_ref().map_or(Channel::Parameters, Channel::field);
        let (mut uvs, mut uv_steps) = (Vec::new(), Vec::new());
        if !self.request.displaces_any() {
            uvs = self.column(channel);
        } else {
            uvs.resize(self.count, [0.0; 3]);
            uv_steps.resize(self.count, [Vec2::ZERO; 2]);
            for block in &self.blocks {
                self.sample(block, channel, |at, [uv, s, t]| {
                    uvs[block.start + at] = uv.into();
                    uv_steps[block.start + at] = [s.truncate(), t.truncate()];
                });
            }
        }
        let primvars =
            cage.primvars.iter().map(|(name, field)| (name.clone(), Channel::field(field)));
        let ptex = self.needs_sectors().then(|| (PTEX.into(), Channel::Ptex));
        let primvars = primvars.chain(ptex).map(|(name, channel)| (name, self.column(channel)));
        let authored_normals = self.topology.authored_normals().map(|normals| self.column(normals));
        Values { uvs, uv_steps, primvars: primvars.collect(), authored_normals }
    }

    /// The surface that has the control points `positions`. Only `wanted` vertices are displaced.
    pub fn shape(&self, positions: &[[f32; 3]], values: &Values, wanted: &[bool]) -> Result<Shape> {
        let (mut rest, mut normals) = (vec![[0.0; 3]; self.count], vec![[0.0; 3]; self.count]);
        let mut moved = vec![[0.0; 3]; if self.request.displaces_any() { self.count } else { 0 }];
        let batch =
            |request: &'a Request| Some(Batch::new(request.displace.as_deref()?, self, values));
        let mut batches: Vec<_> = self.request.all().iter().map(batch).collect();
        let authored = values.authored_normals.as_ref();
        let (mut samples, handedness) = (Vec::new(), self.topology.handedness());
        for block in &self.blocks {
            let mut batch =
                batches[self.request.number(self.topology, block.leaf.root().corner)].as_mut();
            samples.resize(samples.len().max(block.window.count()), [Vec3A::ZERO; 3]);
            self.sample(block, Channel::points(positions), |at, sample| samples[at] = sample);
            let across = block.leaf.segments().map(|count| (count << block.leaf.depth) as f32);
            for row in block.rows() {
                for (number, &[position, s, t]) in
                    row.clone().zip(&samples[row.start - block.start..])
                {
                    let normal = authored
                        .and_then(|normals| Vec3A::from(normals[number]).try_normalize())
                        .or_else(|| unit_cross(s, t).map(|normal| handedness * normal))
                        .unwrap_or_else(|| handedness * self.face_normal(block, positions));
                    (rest[number], normals[number]) = (position.into(), normal.into());
                }
                if let Some(batch) = &mut batch {
                    for number in row.filter(|&number| wanted[number]) {
                        batch.push(
                            number,
                            samples[number - block.start],
                            normals[number].into(),
                            across,
                        );
                    }
                } else if !moved.is_empty() {
                    moved[row.clone()].copy_from_slice(&rest[row]);
                }
            }
            if let Some(batch) = batch.filter(|batch| batch.points.len() >= BATCH) {
                batch.flush(&mut moved)?;
            }
        }
        batches.iter_mut().flatten().try_for_each(|batch| batch.flush(&mut moved))?;
        Ok(Shape { rest, normals, moved: self.request.displaces_any().then_some(moved) })
    }

    /// What stands in for the normal where the surface has none.
    #[cold]
    fn face_normal(&self, block: &Block, positions: &[[f32; 3]]) -> Vec3A {
        let face = self.topology.face(block.leaf.root().corner);
        let corners = self.topology.corners(face);
        let corners =
            &self.topology.cage.faces.corners[corners.start as usize..corners.end as usize];
        doubled_area(corners.len(), |at| positions[corners[at] as usize])
            .normalize_or(DVec3::Z)
            .as_vec3a()
    }
}

/// The direction of `a` cross `b`, at any scale, unless they are parallel but for rounding.
#[inline(always)]
pub fn unit_cross(a: Vec3A, b: Vec3A) -> Option<Vec3A> {
    let cross = a.cross(b);
    let squared = cross.length_squared();
    if squared.is_normal() && squared > 1e-10 * a.length_squared() * b.length_squared() {
        return Some(cross / squared.sqrt());
    }
    careful_unit_cross(a, b)
}

#[cold]
fn careful_unit_cross(a: Vec3A, b: Vec3A) -> Option<Vec3A> {
    let cross = a.as_dvec3().try_normalize()?.cross(b.as_dvec3().try_normalize()?);
    (cross.length() > 1e-5).then(|| cross.normalize().as_vec3a())
}

/// Points that wait to be displaced.
struct Batch<'a> {
    displace: &'a dyn Displace,
    values: &'a Values,
    /// The primvars that it reads.
    columns: Vec<Option<&'a Column>>,
    numbers: Vec<usize>,
    points: Vec<Rest>,
    primvars: Column,
}

impl<'a> Batch<'a> {
    fn new(displace: &'a dyn Displace, sampler: &Sampler, values: &'a Values) -> Self {
        let column = |name: &Arc<str>| {
            let primvar = values.primvars.iter().find(|primvar| primvar.0 == *name);
            let is_uvs = sampler.topology.cage.uv_name.as_ref() == Some(name);
            if is_uvs { Some(&values.uvs) } else { primvar.map(|primvar| &primvar.1) }
        };
        let columns = displace.primvars().iter().map(column).collect();
        let (numbers, points, primvars) = Default::default();
        Self { displace, values, columns, numbers, points, primvars }
    }

    /// `s` and `t` are steps along each axis, of which so many go `across` the root.
    #[inline]
    fn push(
        &mut self,
        number: usize,
        [position, s, t]: [Vec3A; 3],
        normal: Vec3A,
        across: [f32; 2],
    ) {
        let steps = [s.length(), t.length()];
        let [uv_s, uv_t] = self.values.uv_steps[number];
        let scale = uv_s.perp_dot(uv_t).recip();
        let mut tangents = [(s * uv_t.y - t * uv_s.y) * scale, (t * uv_s.x - s * uv_t.x) * scale];
        if !tangents.iter().all(|tangent| tangent.length_squared().is_normal()) {
            tangents = normal.any_orthonormal_pair().into();
        }
        let [u, v, _] = self.values.uvs[number];
        self.numbers.push(number);
        self.points.push(Rest {
            position: position.into(),
            normal: normal.into(),
            tangents: [tangents[0].into(), tangents[1].into()],
            uv: [u, v],
            spacing: steps[0].max(steps[1]),
            face_size: (steps[0] * across[0]).max(steps[1] * across[1]),
        });
        let read = |column: &Option<&Column>| column.map_or([f32::NAN; 3], |values| values[number]);
        self.primvars.extend(self.columns.iter().map(read));
    }

    fn flush(&mut self, moved: &mut Column) -> Result<()> {
        if !self.points.is_empty() {
            let offsets = self.displace.offsets(&self.points, &self.primvars)?;
            for ((&number, point), offset) in self.numbers.iter().zip(&self.points).zip(offsets) {
                moved[number] = (Vec3::from(point.position) + Vec3::from(offset)).into();
            }
        }
        self.numbers.clear();
        self.points.clear();
        self.primvars.clear();
        Ok(())
    }
}
