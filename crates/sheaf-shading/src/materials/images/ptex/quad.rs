//! The border of a quadrilateral's level: what Ptex's `PtexSeparableFilter` finds past its edges.
//!
//! Invariant: a border texel is the mean of the neighbour over that texel's own area, whatever the
//! neighbour's size and orientation. So a bilinear lookup within the border filters across faces.

use glam::{DVec4, Vec4};
use sheaf_scene::{PtexFace, Result, Wrap};

use super::rims::{Rims, turned};

/// The most faces that are sought around a vertex, as in Ptex.
const VALENCE: usize = 10;

/// A texel that touches an edge of a face, from inside.
#[derive(Clone, Copy)]
struct Cell {
    face: u32,
    edge: usize,
    /// The base-2 logarithms of how many like it lie along the edge, and across the face.
    logs: [u8; 2],
    /// Which it is, anticlockwise.
    index: usize,
}

impl Cell {
    /// The one in the same place, counted from the other end of the edge.
    fn reversed(self) -> Self {
        Self { index: (1 << self.logs[0]) - 1 - self.index, ..self }
    }
}

/// The texels around one level of a face.
pub struct Border {
    size: [usize; 2],
    /// For each edge, the corner before it and then the texels beside it, anticlockwise.
    edges: [Vec<Vec4>; 4],
}

impl Border {
    /// That of the level of `face` whose sides have these `logs`.
    pub fn new(rims: &mut Rims, face: u32, logs: [u8; 2]) -> Result<Self> {
        let first =
            |edge: usize| Cell { face, edge, logs: [logs[edge % 2], logs[1 - edge % 2]], index: 0 };
        let mut edges: [Vec<_>; 4] = Default::default();
        for (edge, texels) in edges.iter_mut().enumerate() {
            texels.push(Vec4::ZERO);
            for index in 0..1 << logs[edge % 2] {
                texels.push(rims.beside(Cell { index, ..first(edge) })?);
            }
        }
        for edge in 0..4 {
            let before = &edges[(edge + 3) % 4];
            edges[edge][0] =
                rims.corner(first(edge), [edges[edge][1], before[before.len() - 1]])?;
        }
        Ok(Self { size: logs.map(|log| 1 << log), edges })
    }

    /// The texel in a column and row that run from -1 to the level's size, if that is outside it.
    pub fn at(&self, x: isize, y: isize) -> Option<Vec4> {
        let [width, height] = self.size.map(|side| side as isize);
        let (edge, along) = match (x, y) {
            (_, -1) if x < width => (0, x),
            _ if x == width && y < height => (1, y),
            _ if y == height && x >= 0 => (2, width - 1 - x),
            (-1, _) => (3, height - 1 - y),
            _ => return None,
        };
        debug_assert_eq!(turned(self.size, edge, along, -1), [x, y]);
        Some(self.edges[edge][(along + 1) as usize])
    }

    pub fn is_all(&self, value: Vec4) -> bool {
        self.edges.iter().flatten().all(|&texel| texel == value)
    }
}

impl Rims<'_> {
    fn face(&self, number: u32) -> PtexFace {
        self.ptex.faces[number as usize]
    }

    fn neighbour(&self, face: u32, edge: usize) -> Option<(u32, usize)> {
        self.face(face).neighbours[edge % 4].map(|(face, edge)| (face, edge.into()))
    }

    /// The mean over `cell`, for a face whose edge `facing` runs against the cell's.
    fn mean(&mut self, cell: Cell, facing: usize) -> Result<Vec4> {
        let rim = self.of(cell.face)?;
        let strip = rim.strip(cell.edge, cell.logs[1]);
        let first = (cell.index * strip.len()) >> cell.logs[0];
        let texels = &strip[first..first + (strip.len() >> cell.logs[0]).max(1)];
        let sum: DVec4 = texels.iter().map(|texel| texel.as_dvec4()).sum();
        let mut mean = (sum / texels.len() as f64).as_vec4();
        for _ in 0..if self.ptex.has_tangents { (facing + 6 - cell.edge) % 4 } else { 0 } {
            (mean.x, mean.y) = (-mean.y, mean.x);
        }
        Ok(mean)
    }

    /// The mean over `cell`, as its own face has it.
    fn inside(&mut self, cell: Cell) -> Result<Vec4> {
        self.mean(cell, cell.edge + 2)
    }

    /// What lies past an `edge` that has no neighbour, next to the texel `inner`.
    fn past(&self, edge: usize, inner: Vec4) -> Vec4 {
        // A texture that repeats is its own neighbour.
        if self.ptex.borders[1 - edge % 2] == Wrap::Black { Vec4::ZERO } else { inner }
    }

    /// The texel across the edge from `cell`.
    fn beside(&mut self, cell: Cell) -> Result<Vec4> {
        let Some((face, edge)) = self.neighbour(cell.face, cell.edge) else {
            let inner = self.inside(cell)?;
            return Ok(self.past(cell.edge, inner));
        };
        let (mut there, [along, across]) = (Cell { face, edge, ..cell }, cell.logs);
        match (self.face(cell.face).is_subface, self.face(face).is_subface) {
            // An edge names the subface that lies beside its first half.
            (true, false) => {
                let is_first = self.neighbour(face, edge).is_some_and(|it| it.0 == cell.face);
                there.logs = [along + 1, across + 1];
                there.index += usize::from(is_first) << along;
            }
            (false, true) if along == 0 => {
                let half = |index| Cell { logs: [1, across], index, ..cell };
                return Ok(self.beside(half(0))? * 0.5 + self.beside(half(1))? * 0.5);
            }
            (false, true) => {
                there.logs = [along - 1, across.saturating_sub(1)];
                there.index %= 1 << (along - 1);
                if there.index != cell.index
                    && let Some((second, shared)) = self.neighbour(face, edge + 3)
                {
                    (there.face, there.edge) = (second, (shared + 3) % 4);
                }
            }
            _ => {}
        }
        self.mean(there.reversed(), cell.edge)
    }

    /// The texel across the vertex from `cell`, which is the first of its edge. `sides` are those
    /// across that edge and across the one before.
    fn corner(&mut self, cell: Cell, sides: [Vec4; 2]) -> Result<Vec4> {
        let before = (cell.edge + 3) % 4;
        match (self.neighbour(cell.face, cell.edge), self.neighbour(cell.face, before)) {
            (None, _) => return Ok(self.past(cell.edge, sides[1])),
            (_, None) => return Ok(self.past(before, sides[0])),
            _ => {}
        }
        let is_subface = self.face(cell.face).is_subface;
        // Clockwise round the vertex, each face and the edge by which it is entered.
        let (mut ring, mut here) = (Vec::new(), (cell.face, cell.edge));
        while let Some((face, edge)) = self.neighbour(here.0, here.1)
            && (face, edge) != (cell.face, before)
        {
            if ring.len() == VALENCE {
                ring.clear();
                break;
            }
            let is_tee = self.face(here.0).is_subface
                && !self.face(face).is_subface
                && self.neighbour(face, edge).is_some_and(|it| it.0 == here.0);
            if is_tee {
                // The vertex is halfway along the edge of a whole face, which holds the corner.
                let [along, across] = cell.logs.map(|log| log + 1);
                let (logs, index, facing) = match ring.len() {
                    0 => ([along, across], 1 << (along - 1), cell.edge),
                    _ => ([across, along], (1 << (across - 1)) - 1, before),
                };
                return self.mean(Cell { face, edge, logs, index }, facing);
            }
            ring.push((face, edge));
            here = (face, edge + 1);
        }

        let mut texels = vec![self.inside(cell)?, sides[0], sides[1]];
        for &(face, edge) in ring.get(1..ring.len().saturating_sub(1)).unwrap_or_default() {
            let resized = |log: u8| {
                (log + u8::from(is_subface)).saturating_sub(self.face(face).is_subface.into())
            };
            let logs = [resized(cell.logs[1]), resized(cell.logs[0])];
            texels.push(self.mean(Cell { face, edge, logs, index: 0 }.reversed(), before)?);
        }
        if let [_, _, _, diagonal] = texels[..] {
            return Ok(diagonal);
        }
        // Ptex weighs all the faces alike at the vertex. So does this, within their range.
        let sum = |texels: &[Vec4]| texels.iter().map(|texel| texel.as_dvec4()).sum::<DVec4>();
        let wanted = (sum(&texels) * 4.0 / texels.len() as f64 - sum(&texels[..3])).as_vec4();
        let least = texels.iter().copied().fold(Vec4::MAX, Vec4::min);
        Ok(wanted.max(least).min(texels.into_iter().fold(Vec4::MIN, Vec4::max)))
    }
}
