//! Converts a grid to pages of bricks, a leaf at a time.
//!
//! Invariant: bounds are taken from the voxels as they are stored, after repair and rounding.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{DAffine3, I64Vec3, IVec3, UVec3};
use serde::{Deserialize, Serialize};
use sheaf_kernel::medium::{NODE_SIDE, PAGE_BRICKS};
use sheaf_scene::{Asset, Diagnostics, Error, Grid, LEAF_SIDE, LEAF_VOXELS, Result, limits};
use sheaf_store::{Store, Writer};

use super::lattice::points;
use super::ranges::{Ranges, Tally};
use crate::materials::images::convert::Convert;

/// The entries in a node.
const NODE_ENTRIES: usize = 512;

/// A grid, and what it is read as.
pub struct Reading {
    name: String,
    grid: Arc<Grid>,
    /// Then it cannot be negative, and its ranges are wanted.
    is_density: bool,
}

/// All that is known of a converted grid without reading a page.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Bricks {
    /// [`Grid::transform`], column by column.
    transform: [f64; 12],
    /// The least voxel of its root table, and how many nodes that has along each axis.
    pub origin: [i64; 3],
    pub nodes: [u32; 3],
    pub channels: usize,
    /// The root table of each channel, and then the nodes, to which those hold offsets.
    pub tables: Vec<u32>,
    /// The least and the greatest voxel that is not the background; `None` if there is none.
    pub extent: Option<[[i64; 3]; 2]>,
    /// The greatest magnitude in each channel.
    pub peak: [f32; 3],
    pub ranges: Ranges,
    /// The voxels that were negative, and those that were not finite.
    repairs: [u64; 2],
    /// It was a level set.
    is_filled: bool,
}

impl Bricks {
    /// From its voxels' coordinates to the grid's own space.
    pub fn transform(&self) -> DAffine3 {
        DAffine3::from_cols_array(&self.transform)
    }

    /// Says what converting the grid `name` changed.
    pub fn report(&self, name: &str, diagnostics: &Diagnostics) {
        for (count, fault) in self.repairs.into_iter().zip(["negative", "not finite"]) {
            match count {
                0 => {}
                1 => diagnostics.warn(name, format!("1 voxel that is {fault} counts as zero")),
                _ => {
                    diagnostics.warn(name, format!("{count} voxels that are {fault} count as zero"))
                }
            }
        }
        if self.is_filled {
            diagnostics.warn(name, "a level set is rendered as a fog that fills it");
        }
    }

    /// The entries of one root table.
    pub fn roots(&self) -> usize {
        UVec3::from(self.nodes).element_product() as usize
    }
}

impl Reading {
    pub fn asset(grid: &Asset<Grid>, is_density: bool) -> Asset<Self> {
        let source = grid.clone();
        let load = move |notes: &Diagnostics| {
            Ok(Self { name: source.name().into(), grid: source.load(notes)?, is_density })
        };
        let key = grid.key().map(|key| format!("{key}, density {is_density}"));
        key.into_iter().fold(Asset::lazy(grid.name(), load).weighing(grid.weight()), Asset::keyed)
    }

    /// The least and the greatest voxel of its leaves and tiles.
    fn span(&self) -> [I64Vec3; 2] {
        let leaves = self.grid.leaves.iter().map(|&origin| (origin, LEAF_SIDE));
        let cubes = leaves.chain(self.grid.tiles.iter().map(|tile| (tile.origin, tile.side)));
        let corners = cubes.map(|(origin, side)| {
            [0, side - 1].map(|step| IVec3::from(origin).as_i64vec3() + i64::from(step))
        });
        corners.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default()
    }
}

impl Convert for Reading {
    const KIND: &str = "grid 1";
    type Summary = Bricks;

    fn room(asset: &Asset<Self>, _: &Store) -> Result<u64> {
        // With the order of the leaves, the tables, the ranges, and their copy in the summary.
        Ok(4 * asset.weight())
    }

    fn digest(&self, hasher: &mut blake3::Hasher) -> Result<()> {
        let Grid { transform, channels, background, is_level_set, leaves, tiles, read } =
            &*self.grid;
        hasher.update(
            format!(
                "{:?}",
                (transform, channels, background, is_level_set, leaves, tiles, self.is_density)
            )
            .as_bytes(),
        );
        let mut values = vec![0.0; channels * LEAF_VOXELS];
        (0..leaves.len()).try_for_each(|leaf| {
            read(leaf, &mut values).map(|()| _ = hasher.update(bytemuck::cast_slice(&values)))
        })
    }

    fn write(&self, writer: &mut Writer, _: &Diagnostics) -> Result<Bricks> {
        let (grid, [low, high]) = (&*self.grid, self.span());
        let side = I64Vec3::splat(NODE_SIDE.into());
        let origin = (low - 1).div_euclid(side) * side;
        let nodes = (high + 1 - origin) / side + 1;
        if (nodes * side).as_dvec3().element_product() > limits::GRID_BOX as f64
            || (nodes * side).max_element() > 1 << 22
        {
            let cause =
                format!("the grid spans {} voxels, which is over the limit", high - low + 1);
            return Err(Error::at(&self.name, cause));
        }
        let (transform, channels) = (grid.transform.to_cols_array(), grid.channels);
        let bricks = Bricks {
            transform,
            origin: origin.into(),
            nodes: nodes.as_uvec3().into(),
            channels,
            ..Bricks::default()
        };
        let mut mason = Mason::new(self, writer, bricks)?;
        mason.tally = self.is_density.then(|| Tally::new([low, high], grid.leaves.len()));
        for tile in &grid.tiles {
            mason.lay_tile(IVec3::from(tile.origin).as_i64vec3(), tile.side.into(), tile.value)?;
        }
        let corner = |leaf: usize| IVec3::from(grid.leaves[leaf]).as_i64vec3();
        let (mut order, mut values) =
            (Vec::from_iter(0..grid.leaves.len()), vec![0.0; channels * LEAF_VOXELS]);
        order.sort_by_cached_key(|&leaf| z_order((corner(leaf) - origin) / i64::from(LEAF_SIDE)));
        for leaf in order {
            (grid.read)(leaf, &mut values)?;
            mason.lay_leaf(corner(leaf), &mut values)?;
        }
        mason.finish()
    }
}

/// A key that keeps neighbours together, and so in one page.
fn z_order(at: I64Vec3) -> u64 {
    (0..21i64)
        .map(|bit| (((at >> bit) & 1i64).dot(I64Vec3::new(4, 2, 1)) as u64) << (3 * bit))
        .sum()
}

/// A conversion in progress.
struct Mason<'a> {
    reading: &'a Reading,
    writer: &'a mut Writer,
    bricks: Bricks,
    /// The page that is being filled, and the bricks so far.
    page: Vec<i16>,
    count: usize,
    /// For the bits of a value: that value as it is stored, its entry, and a node full of that.
    plain: HashMap<u32, (f32, u32, Option<u32>)>,
    /// The nodes before this offset may be shared.
    shared: usize,
    background: [f32; 3],
    tally: Option<Tally>,
    /// The voxels that were negative, and those that were not finite.
    repairs: [u64; 2],
}

impl<'a> Mason<'a> {
    fn new(reading: &'a Reading, writer: &'a mut Writer, mut bricks: Bricks) -> Result<Self> {
        let roots = bricks.roots();
        bricks.tables = vec![0; roots * bricks.channels];
        let (page, plain, background, repairs) = (Vec::new(), HashMap::new(), [0.0; 3], [0; 2]);
        let mut mason = Self {
            reading,
            writer,
            bricks,
            page,
            count: 0,
            plain,
            shared: 0,
            background,
            tally: None,
            repairs,
        };
        for channel in 0..mason.bricks.channels {
            let value = mason.repaired(reading.grid.background[channel], 1);
            let node = mason.plain_node(value)?;
            mason.bricks.tables[channel * roots..][..roots].fill(node);
            mason.background[channel] = mason.plain_brick(value)?.0;
        }
        for tile in reading.grid.tiles.iter().filter(|tile| tile.side >= NODE_SIDE) {
            for &value in &tile.value[..mason.bricks.channels] {
                let value = mason.repaired(value, 0);
                mason.plain_node(value)?;
            }
        }
        mason.shared = mason.bricks.tables.len();
        Ok(mason)
    }

    /// What is stored for so many `voxels` of this value.
    fn repaired(&mut self, value: f32, voxels: u64) -> f32 {
        let Reading { grid, is_density, .. } = self.reading;
        let fault = match value {
            _ if !value.is_finite() => 1,
            // A fog that fills the surface, and whose edge is one voxel wide.
            _ if *is_density && grid.is_level_set => {
                return (0.5 - value / grid.transform.matrix3.determinant().abs().cbrt() as f32)
                    .clamp(0.0, 1.0);
            }
            ..0.0 if *is_density => 0,
            _ => return value,
        };
        self.repairs[fault] += voxels;
        0.0
    }

    /// Stores a brick, rounds `values` to what is stored, and returns its entry.
    fn brick(&mut self, values: &mut [f32]) -> Result<u32> {
        let peak = values.iter().fold(0.0, |peak, value| value.abs().max(peak));
        // A voxel is read as the upper half of an `i32`, in which the peak takes up 31 bits.
        let Some(exponent @ 1..) = (peak.to_bits() >> 23).checked_sub(30) else {
            values.fill(0.0);
            return Ok(0);
        };
        let step = f32::from_bits((exponent + 16) << 23);
        for value in values {
            let steps = (*value / step).round_ties_even() as i16;
            self.page.push(steps);
            *value = f32::from(steps) * step;
        }
        if self.count >= limits::GRID_LEAVES {
            return Err(Error::at(
                &self.reading.name,
                format!("the grid is over the limit of {} leaves", limits::GRID_LEAVES),
            ));
        }
        self.count += 1;
        if self.count.is_multiple_of(PAGE_BRICKS as usize) {
            self.end_page()?;
        }
        Ok((self.count as u32 - 1) << 8 | exponent)
    }

    fn end_page(&mut self) -> Result<()> {
        self.writer.push(bytemuck::cast_slice(&self.page)).map(|_| self.page.clear())
    }

    /// A value as it is stored, and the entry of a brick full of it.
    fn plain_brick(&mut self, value: f32) -> Result<(f32, u32)> {
        if !self.plain.contains_key(&value.to_bits()) {
            let mut values = [value; LEAF_VOXELS];
            let entry = self.brick(&mut values)?;
            self.plain.insert(value.to_bits(), (values[0], entry, None));
        }
        let (stored, entry, _) = self.plain[&value.to_bits()];
        Ok((stored, entry))
    }

    fn plain_node(&mut self, value: f32) -> Result<u32> {
        let ((_, entry), tables) = (self.plain_brick(value)?, &mut self.bricks.tables);
        let known = &mut self.plain.get_mut(&value.to_bits()).expect("it has a brick").2;
        Ok(*known.get_or_insert_with(|| {
            tables.extend([entry; NODE_ENTRIES]);
            (tables.len() - NODE_ENTRIES) as u32
        }))
    }

    /// Where the root table of a channel has the node of a voxel.
    fn root(&self, voxel: I64Vec3, channel: usize) -> usize {
        let (at, [_, down, deep]) = (
            (voxel - I64Vec3::from(self.bricks.origin)) / i64::from(NODE_SIDE),
            self.bricks.nodes.map(i64::from),
        );
        channel * self.bricks.roots() + ((at.x * down + at.y) * deep + at.z) as usize
    }

    fn set(&mut self, voxel: I64Vec3, channel: usize, entry: u32) {
        let (root, tables) = (self.root(voxel, channel), &mut self.bricks.tables);
        let mut node = tables[root] as usize;
        if node < self.shared {
            tables.extend_from_within(node..node + NODE_ENTRIES);
            node = tables.len() - NODE_ENTRIES;
            tables[root] = node as u32;
        }
        tables[node + ((voxel >> 3i64) & 7i64).dot(I64Vec3::new(64, 8, 1)) as usize] = entry;
    }

    /// Notes that the voxels between these corners have this value in a channel.
    fn note(&mut self, [low, high]: [I64Vec3; 2], channel: usize, value: f32) {
        self.bricks.peak[channel] = self.bricks.peak[channel].max(value.abs());
        if value != self.background[channel] {
            let [least, most] =
                self.bricks.extent.map_or([low, high], |extent| extent.map(I64Vec3::from));
            self.bricks.extent = Some([least.min(low).into(), most.max(high).into()]);
        }
    }

    fn lay_tile(&mut self, corner: I64Vec3, side: i64, values: [f32; 3]) -> Result<()> {
        let step = i64::from(if side >= NODE_SIDE.into() { NODE_SIDE } else { LEAF_SIDE });
        for (channel, &value) in values[..self.bricks.channels].iter().enumerate() {
            let value = self.repaired(value, side.pow(3) as u64);
            let (stored, entry) = self.plain_brick(value)?;
            let node = (step == NODE_SIDE.into()).then(|| self.plain_node(value)).transpose()?;
            for voxel in
                points(I64Vec3::ZERO, I64Vec3::splat(side / step - 1)).map(|at| corner + at * step)
            {
                match (node, self.root(voxel, channel)) {
                    (Some(node), root) => self.bricks.tables[root] = node,
                    (None, _) => self.set(voxel, channel, entry),
                }
            }
            self.note([corner, corner + side - 1], channel, stored);
            self.tally.iter_mut().for_each(|tally| tally.add(corner, side, |_| [stored; 2]));
        }
        Ok(())
    }

    fn lay_leaf(&mut self, corner: I64Vec3, values: &mut [f32]) -> Result<()> {
        for (channel, values) in values.as_chunks_mut::<LEAF_VOXELS>().0.iter_mut().enumerate() {
            values.iter_mut().for_each(|value| *value = self.repaired(*value, 1));
            let entry = if values.iter().all(|value| *value == values[0]) {
                let (stored, entry) = self.plain_brick(values[0])?;
                values.fill(stored);
                entry
            } else {
                self.brick(values)?
            };
            self.set(corner, channel, entry);
            let (mut occupied, mut peak) = ([0u8; 3], self.background[channel]);
            for (at, &value) in
                values.iter().enumerate().filter(|(_, value)| **value != self.background[channel])
            {
                occupied = [
                    occupied[0] | 1 << (at >> 6),
                    occupied[1] | 1 << (at >> 3 & 7),
                    occupied[2] | 1 << (at & 7),
                ];
                peak = if peak == self.background[channel] || value.abs() > peak.abs() {
                    value
                } else {
                    peak
                };
            }
            let [low, high] =
                [occupied.map(u8::trailing_zeros), occupied.map(|bits| bits.max(1).ilog2())];
            self.note([low, high].map(|at| corner + UVec3::from(at).as_i64vec3()), channel, peak);
            self.tally.iter_mut().for_each(|tally| tally.add_leaf(corner, values));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Bricks> {
        if !self.page.is_empty() {
            self.end_page()?;
        }
        let is_filled = self.reading.is_density && self.reading.grid.is_level_set;
        let peak = std::array::from_fn(|channel| {
            self.bricks.peak[channel].max(self.background[channel].abs())
        });
        let ranges = self.tally.map(|tally| tally.finish(self.background[0])).unwrap_or_default();
        Ok(Bricks { peak, ranges, repairs: self.repairs, is_filled, ..self.bricks })
    }
}
