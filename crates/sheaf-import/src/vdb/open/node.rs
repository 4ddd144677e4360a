//! The values of one node (OpenVDB's `io::readCompressedValues`).
//!
//! Invariant: skipping a node's values passes the same bytes as reading them, and unpacks none.

use crate::vdb::bytes::{Bytes, Fault, count_on, is_on};
use crate::vdb::codec::{Codec, check_packed_size};
use crate::vdb::value::{Scalar, Type};

/// The case of a node whose values are all stored.
const ALL_VALUES: u8 = 6;

/// How the nodes of a tree store their values.
#[derive(Clone, Copy)]
pub struct Packing {
    pub value: Type,
    /// Lists of values are of halves. Single values keep their type.
    pub is_narrowed: bool,
    pub codec: Option<Codec>,
    /// A node with up to two different inactive values lists only its active ones.
    pub is_masked: bool,
    /// The file is older than that, and its nodes do not say which case they are.
    pub is_old: bool,
}

/// Reads nodes of one tree.
pub struct Nodes {
    packing: Packing,
    background: [f32; 3],
    /// Which of two values each inactive entry has.
    choices: Vec<u8>,
    packed: Vec<u8>,
    list: Vec<u8>,
}

/// What precedes the list of a node's values.
struct Preamble {
    /// The values to choose from, if only the active ones are listed.
    inactive: Option<[[f32; 3]; 2]>,
    /// The bytes of the list.
    len: usize,
    /// The bytes that it takes in the file.
    stored: u64,
    codec: Option<Codec>,
}

impl Nodes {
    pub fn new(packing: Packing, background: [f32; 3]) -> Self {
        Self { packing, background, choices: Vec::new(), packed: Vec::new(), list: Vec::new() }
    }

    /// Passes the `count` values of a node with the mask `active`.
    pub fn skip(&mut self, bytes: &mut Bytes, active: &[u8], count: usize) -> Result<(), Fault> {
        let preamble = self.preamble(bytes, active, count)?;
        bytes.skip(preamble.stored)
    }

    /// Fills `out` with them, channel after channel.
    pub fn read(&mut self, bytes: &mut Bytes, active: &[u8], out: &mut [f32]) -> Result<(), Fault> {
        let listed = self.listed();
        let count = out.len() / listed.channels;
        let Preamble { inactive, len, stored, codec } = self.preamble(bytes, active, count)?;
        if let Some(codec) = codec {
            bytes.read(stored, &mut self.packed)?;
            self.list.clear();
            codec.unpack(&self.packed, len, &mut self.list)?;
        } else {
            bytes.read(stored, &mut self.list)?;
        }
        for (channel, plane) in out.chunks_exact_mut(count.max(1)).enumerate() {
            let mut values = listed.channel(&self.list, channel);
            for (index, slot) in plane.iter_mut().enumerate() {
                *slot = match &inactive {
                    Some(pair) if !is_on(active, index) => {
                        pair[usize::from(is_on(&self.choices, index))][channel]
                    }
                    _ => values.next().expect("the list's size was checked"),
                };
            }
        }
        Ok(())
    }

    fn listed(&self) -> Type {
        let Packing { value, is_narrowed, .. } = self.packing;
        if is_narrowed { Type { scalar: Scalar::Half, ..value } } else { value }
    }

    fn preamble(
        &mut self,
        bytes: &mut Bytes,
        active: &[u8],
        count: usize,
    ) -> Result<Preamble, Fault> {
        let inactive = self.inactive(bytes, active.len())?.filter(|_| self.packing.is_masked);
        let len = self.listed().size() * if inactive.is_some() { count_on(active) } else { count };
        let plain = Preamble { inactive, len, stored: len as u64, codec: None };
        // An empty list of halves has no size before it, unlike other empty lists.
        if self.packing.codec.is_none() || (len == 0 && self.packing.is_narrowed) {
            return Ok(plain);
        }
        match bytes.number::<i64>()? {
            size @ 1.. => {
                check_packed_size(size as u64, len)?;
                Ok(Preamble { stored: size as u64, codec: self.packing.codec, ..plain })
            }
            size if size.unsigned_abs() == plain.stored => Ok(plain),
            _ => Err("a node has the wrong number of values".into()),
        }
    }

    /// Reads a node's inactive values, and its choices between them.
    fn inactive(&mut self, bytes: &mut Bytes, mask: usize) -> Result<Option<[[f32; 3]; 2]>, Fault> {
        let (value, background) = (self.packing.value, self.background);
        let opposite = background.map(|x| if value.scalar == Scalar::Bool { 1.0 - x } else { -x });
        let case = if self.packing.is_old { ALL_VALUES } else { bytes.number()? };
        let pair = match case {
            0 => [background; 2],
            1 | 3 => [opposite, background],
            2 | 4 => [value.read(bytes)?, background],
            5 => [value.read(bytes)?, value.read(bytes)?],
            ALL_VALUES => return Ok(None),
            _ => return Err("a node is damaged".into()),
        };
        self.choices.clear();
        self.choices.resize(mask, 0);
        if case >= 3 {
            bytes.fill(&mut self.choices)?;
        }
        Ok(Some(pair))
    }
}
