//! Grids for tests to write.
//!
//! Invariant: the values of [`Model::sample`] are exact in every type that holds fractions.

use std::collections::BTreeMap;

use glam::{DAffine3, DQuat, DVec3};
use sheaf_scene::GridTile;

pub type Value = [f32; 3];

#[derive(Clone)]
pub struct Model {
    pub name: String,
    pub channels: usize,
    /// OpenVDB's name for it.
    pub class: &'static str,
    pub transform: DAffine3,
    pub background: Value,
    /// Each voxel's value, and whether it is active.
    pub leaves: BTreeMap<[i32; 3], Vec<(Value, bool)>>,
    /// Their sides are 8, 128 or 4096.
    pub tiles: Vec<GridTile>,
}

/// An entry of a node.
pub enum Slot {
    Child([i32; 3]),
    Tile(Value),
}

impl Model {
    /// No leaves or tiles, a background of 0 and voxels of size 1.
    pub fn empty(name: &str, channels: usize) -> Self {
        Self {
            name: name.into(),
            channels,
            class: "fog volume",
            transform: DAffine3::IDENTITY,
            background: [0.0; 3],
            leaves: BTreeMap::new(),
            tiles: Vec::new(),
        }
    }

    /// Has `value` from `least` up to but not at `most`, which are multiples of 8. A leaf of only
    /// zeros is left out.
    pub fn filled(
        mut self,
        [least, most]: [[i32; 3]; 2],
        value: &dyn Fn([i32; 3]) -> Value,
    ) -> Self {
        let along = |axis: usize| (least[axis]..most[axis]).step_by(8);
        let rows = along(0).flat_map(|x| along(1).map(move |y| (x, y)));
        for origin in rows.flat_map(|(x, y)| along(2).map(move |z| [x, y, z])) {
            let values = cube(origin, 8, 1).map(|voxel| self.spread(value(voxel)));
            let leaf: Vec<_> = values.map(|value| (value, value != [0.0; 3])).collect();
            if leaf.iter().any(|&(_, is_active)| is_active) {
                self.leaves.insert(origin, leaf);
            }
        }
        self
    }

    /// A turned grid with tiles of each size, and a leaf for each way to store inactive values.
    pub fn sample(name: &str, channels: usize) -> Self {
        let mut model = Self::empty(name, channels);
        let value = |x: f32| Self::empty("", channels).spread([x, 2.0 * x, -x]);
        let (scale, turn) = (DVec3::new(1.0, 2.0, 0.5), DQuat::from_rotation_y(0.7));
        model.transform = DAffine3::from_scale_rotation_translation(scale, turn, DVec3::X);
        model.background = value(3.0);
        let inactive: [&[f32]; 8] = [
            &[3.0],
            &[-3.0],
            &[7.0],
            &[-3.0, 3.0],
            &[7.0, 3.0],
            &[7.0, 8.0],
            &[1.0, 2.0, 4.0],
            &[-3.0],
        ];
        for (case, inactive) in inactive.into_iter().enumerate() {
            let voxel = |index: usize| match case < 7 && index % 7 < 4 {
                true => (value((index % 23) as f32 / 4.0 - 1.0), true),
                false => (value(inactive[index % inactive.len()]), false),
            };
            let origin = [8 * case as i32 - 128, 4096 + 16, 128 * (case as i32 / 4)];
            model.leaves.insert(origin, (0..512).map(voxel).collect());
        }
        let tiles = [([-8, 4096, 24], 8, -3.0), ([-256, 4096, 128], 128, 5.0), ([0; 3], 4096, 6.0)];
        model.tiles =
            tiles.map(|(origin, side, x)| GridTile { origin, side, value: value(x) }).into();
        model
    }

    fn spread(&self, value: Value) -> Value {
        if self.channels == 1 { [value[0]; 3] } else { value }
    }

    /// The entries of `side` voxels that are not the background's.
    fn occupied(&self, side: i32) -> BTreeMap<[i32; 3], Slot> {
        let leaves = self.leaves.keys().map(|&origin| (origin, None));
        let tiles = self.tiles.iter().filter(|tile| tile.side <= side);
        let tiles = tiles.map(|tile| (tile.origin, (tile.side == side).then_some(tile.value)));
        let entry = |(origin, value): ([i32; 3], Option<Value>)| {
            let origin = origin.map(|coordinate| coordinate & -side);
            (origin, value.map_or(Slot::Child(origin), Slot::Tile))
        };
        leaves.chain(tiles).map(entry).collect()
    }

    pub fn root(&self) -> BTreeMap<[i32; 3], Slot> {
        self.occupied(4096)
    }

    /// The entries of the node at `origin`, which have `side` voxels.
    pub fn node(&self, origin: [i32; 3], side: i32) -> Vec<Slot> {
        let mut occupied = self.occupied(side);
        let places = cube(origin, if side == 8 { 16 } else { 32 }, side);
        places.map(|place| occupied.remove(&place).unwrap_or(Slot::Tile(self.background))).collect()
    }
}

/// `count` places along each axis, in the order of a node's entries.
fn cube([x, y, z]: [i32; 3], count: i32, step: i32) -> impl Iterator<Item = [i32; 3]> {
    let place = move |n| [n / count / count, n / count % count, n % count].map(|n| n * step);
    (0..count.pow(3)).map(place).map(move |[i, j, k]| [x + i, y + j, z + k])
}

/// A file in the making.
#[derive(Default)]
pub struct Out(pub Vec<u8>);

impl Out {
    pub fn put(&mut self, number: impl bytemuck::Pod) {
        self.0.extend(bytemuck::bytes_of(&number));
    }

    pub fn put_at(&mut self, at: usize, number: impl bytemuck::Pod) {
        self.0[at..][..size_of_val(&number)].copy_from_slice(bytemuck::bytes_of(&number));
    }

    pub fn mask(&mut self, bits: impl Iterator<Item = bool>) {
        let byte =
            |bits: &[bool]| bits.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit));
        self.0.extend(bits.collect::<Vec<_>>().chunks(8).map(byte));
    }
}
