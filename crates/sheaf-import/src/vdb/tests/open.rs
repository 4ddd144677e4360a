//! Writes OpenVDB files for tests.

use half::f16;

use super::model::{Model, Out, Slot, Value};
use super::pack::pack;
use crate::vdb::codec::Codec;

/// How a file is written.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub version: u32,
    /// The type of numbers: `float`, `double` or `half`. Vectors are of the first two.
    pub scalar: &'static str,
    pub is_saved_as_half: bool,
    pub codec: Option<Codec>,
    pub is_masked: bool,
    pub has_offsets: bool,
}

impl Style {
    /// As OpenVDB writes unless it is told otherwise.
    pub const USUAL: Self = Self {
        version: 224,
        scalar: "float",
        is_saved_as_half: false,
        codec: Some(Codec::Blosc),
        is_masked: true,
        has_offsets: true,
    };

    /// A grid with the leaves and tiles of an earlier one shares its tree.
    pub fn write(self, models: &[Model]) -> Vec<u8> {
        let mut out = Out(b" BDV\0\0\0\0".to_vec());
        out.put([self.version, 10, 0]);
        out.put(u8::from(self.has_offsets));
        if self.version < 222 {
            out.put(u8::from(self.codec.is_some()));
        }
        out.put([b'0'; 36]);
        out.put([0, models.len() as u32]);
        let unique = |index: usize| format!("{}\x1e{index}", models[index].name);
        for (index, model) in models.iter().enumerate() {
            let parent = models[..index].iter().position(|other| {
                (other.channels, other.background, &other.leaves, &other.tiles)
                    == (model.channels, model.background, &model.leaves, &model.tiles)
            });
            Writer { style: self, model, out: &mut out }.grid(&unique(index), parent.map(unique));
        }
        out.0
    }
}

struct Writer<'a> {
    style: Style,
    model: &'a Model,
    out: &'a mut Out,
}

impl Writer<'_> {
    fn text(&mut self, text: &str) {
        self.out.put(text.len() as u32);
        self.out.0.extend(text.bytes());
    }

    fn grid(&mut self, name: &str, parent: Option<String>) {
        let Style { scalar, is_saved_as_half, codec, is_masked, .. } = self.style;
        let vector = if scalar == "double" { "vec3d" } else { "vec3s" };
        let kind = if self.model.channels == 3 { vector } else { scalar };
        let suffix = if is_saved_as_half { "_HalfFloat" } else { "" };
        self.text(name);
        self.text(&format!("Tree_{kind}_5_4_3{suffix}"));
        self.text(parent.as_deref().unwrap_or(""));
        self.out.put([0_u64; 3]);
        let (start, mut leaves) = (self.out.0.len(), 0);
        if self.style.version >= 222 {
            let codec = codec.map_or(0, |codec| if codec == Codec::Zip { 1 } else { 4 });
            self.out.put(codec | u32::from(is_masked) << 1);
        }
        self.out.put(3_u32);
        let half = if is_saved_as_half { "\x01" } else { "\0" };
        let metadata = [
            ["class", "string", self.model.class],
            ["is_saved_as_half_float", "bool", half],
            ["note", "unheard of", "ignored"],
        ];
        metadata.as_flattened().iter().for_each(|text| self.text(text));
        self.text("AffineMap");
        self.out.put(glam::DMat4::from(self.model.transform).to_cols_array());
        if parent.is_none() {
            let order = self.root();
            leaves = self.out.0.len();
            order.into_iter().for_each(|origin| self.leaf(origin));
        }
        if self.style.has_offsets {
            self.out.put_at(start - 24, [start, leaves, self.out.0.len()].map(|at| at as u64));
        }
    }

    /// Gives the leaves in the order that they were met.
    fn root(&mut self) -> Vec<[i32; 3]> {
        let (root, mut order) = (self.model.root(), Vec::new());
        let tiles = root.values().filter(|slot| matches!(slot, Slot::Tile(_))).count();
        self.out.put(1_u32);
        self.value(self.model.background);
        self.out.put([tiles as u32, (root.len() - tiles) as u32]);
        for (&origin, slot) in &root {
            let &Slot::Tile(value) = slot else { continue };
            self.out.put(origin);
            self.value(value);
            self.out.put(1_u8);
        }
        for slot in root.values() {
            let &Slot::Child(origin) = slot else { continue };
            self.out.put(origin);
            self.node(origin, 128, &mut order);
        }
        order
    }

    /// Tiles are active if they are above the background.
    fn node(&mut self, origin: [i32; 3], side: i32, order: &mut Vec<[i32; 3]>) {
        let (slots, background) = (self.model.node(origin, side), self.model.background);
        let entry = |slot: &Slot| match *slot {
            Slot::Tile(value) => (value, value[0] > background[0]),
            Slot::Child(_) => (background, false),
        };
        self.out.mask(slots.iter().map(|slot| matches!(slot, Slot::Child(_))));
        self.out.mask(slots.iter().map(|slot| entry(slot).1));
        let is_listed = |slot: &&Slot| self.style.version >= 222 || matches!(slot, Slot::Tile(_));
        self.values(&slots.iter().filter(is_listed).map(entry).collect::<Vec<_>>());
        for slot in slots {
            match slot {
                Slot::Child(origin) if side == 8 => {
                    self.out.mask(self.model.leaves[&origin].iter().map(|voxel| voxel.1));
                    order.push(origin);
                }
                Slot::Child(origin) => self.node(origin, 8, order),
                Slot::Tile(_) => {}
            }
        }
    }

    fn leaf(&mut self, origin: [i32; 3]) {
        let voxels = &self.model.leaves[&origin];
        self.out.mask(voxels.iter().map(|voxel| voxel.1));
        if self.style.version < 222 {
            self.out.put(origin);
            self.out.put(1_u8);
        }
        self.values(voxels);
    }

    fn values(&mut self, entries: &[(Value, bool)]) {
        let is_masked = self.style.version >= 222 && self.inactive(entries);
        let is_narrowed = self.style.is_saved_as_half && self.style.scalar != "half";
        let (scalar, mut list) =
            (if is_narrowed { "half" } else { self.style.scalar }, Out::default());
        for (value, _) in entries.iter().filter(|entry| entry.1 || !is_masked) {
            encode(&value[..self.model.channels], scalar, &mut list);
        }
        if let Some(codec) = self.style.codec.filter(|_| !(is_narrowed && list.0.is_empty())) {
            let packed = pack(codec, &list.0);
            if codec == Codec::Zip && packed.len() >= list.0.len() {
                self.out.put(-(list.0.len() as i64));
            } else {
                self.out.put(packed.len() as i64);
                list.0 = packed;
            }
        }
        self.out.0.extend(list.0);
    }

    /// Says what the inactive values are, and whether that leaves only the others to list.
    fn inactive(&mut self, entries: &[(Value, bool)]) -> bool {
        let (background, mut values) = (self.model.background, Vec::new());
        for &(value, _) in entries.iter().filter(|entry| !entry.1) {
            if values.len() < 3 && !values.contains(&value) {
                values.push(value);
            }
        }
        values.sort_by_key(|&value| value == background);
        let opposite = background.map(|x| -x);
        let (case, named): (u8, _) = match values[..] {
            _ if !self.style.is_masked => (6, 0),
            [] => (0, 0),
            [only] if only == background => (0, 0),
            [only] if only == opposite => (1, 0),
            [_] => (2, 1),
            [first, second] if [first, second] == [opposite, background] => (3, 0),
            [_, second] if second == background => (4, 1),
            [_, _] => (5, 2),
            _ => (6, 0),
        };
        self.out.put(case);
        values[..named].iter().for_each(|&value| self.value(value));
        if (3..6).contains(&case) {
            self.out.mask(entries.iter().map(|entry| entry.0 == values[1]));
        }
        case != 6
    }

    fn value(&mut self, value: Value) {
        encode(&value[..self.model.channels], self.style.scalar, self.out);
    }
}

fn encode(numbers: &[f32], scalar: &str, out: &mut Out) {
    for &number in numbers {
        match scalar {
            "half" => out.put(f16::from_f32(number).to_bits()),
            "double" => out.put(f64::from(number)),
            _ => out.put(number),
        }
    }
}
