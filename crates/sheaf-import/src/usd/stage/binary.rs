//! A look at the counts in a binary layer, before the crate allocates by them.
//!
//! Invariant: no count of a section or of a field's value is more than the file could hold. A
//! failed allocation, unlike a panic, would end the process with no word of which file did it.

use std::io::Cursor;

use openusd::usdc::{self, CrateFile};

/// How a binary layer starts.
pub const MAGIC: &[u8] = b"PXR-USDC";

/// The most elements that a byte can stand for: four in the integer code, times LZ4's best ratio.
const DENSITY: u64 = 4 * 256;

/// The types, as `crateDataTypes.h` numbers them, that start with a count without being arrays:
/// dictionaries, variant selections, and lists of paths, tokens, doubles, offsets and strings.
const COUNTED: [u8; 7] = [31, 45, 40, 41, 48, 49, 50];

/// What a section holds, in order.
enum Item {
    Count,
    /// A size, then so many bytes.
    Block,
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    bytes: &'a [u8],
    at: u64,
}

impl<'a> Reader<'a> {
    fn take(&mut self, size: u64) -> Option<&'a [u8]> {
        let rest = self.bytes.get(usize::try_from(self.at).ok()?..)?;
        let taken = rest.get(..usize::try_from(size).ok()?)?;
        self.at += size;
        Some(taken)
    }

    fn number(&mut self) -> Option<u64> {
        self.take(8)?.try_into().ok().map(u64::from_le_bytes)
    }

    fn count(&mut self) -> Option<u64> {
        self.number().filter(|count| count / DENSITY <= self.bytes.len() as u64)
    }

    fn block(&mut self) -> Option<()> {
        let size = self.number()?;
        self.take(size).map(|_| ())
    }
}

/// Whether the counts of the layer `bytes` are possible. Other faults are left to the crate.
pub fn is_plausible(bytes: &[u8]) -> bool {
    sections(bytes).and_then(|()| values(bytes)).is_some()
}

fn sections(bytes: &[u8]) -> Option<()> {
    use Item::{Block, Count};
    let mut table = Reader { bytes, at: Reader { bytes, at: 16 }.number()? };
    for _ in 0..table.number()? {
        let name = table.take(16)?.split(|&byte| byte == 0).next()?;
        let (mut section, _size) = (Reader { bytes, at: table.number()? }, table.number()?);
        let items: &[Item] = match name {
            b"TOKENS" => &[Count, Count, Block],
            b"STRINGS" => &[Count],
            b"FIELDS" => &[Count, Block, Block],
            b"FIELDSETS" => &[Count, Block],
            b"PATHS" => &[Count, Count, Block, Block, Block],
            b"SPECS" => &[Count, Block, Block, Block],
            _ => &[],
        };
        items.iter().try_for_each(|item| match item {
            Count => section.count().map(|_| ()),
            Block => section.block(),
        })?;
    }
    Some(())
}

fn values(bytes: &[u8]) -> Option<()> {
    let Ok(layer) = CrateFile::open(Cursor::new(bytes)) else { return Some(()) };
    let has_long_counts = layer.version() >= usdc::version(0, 7, 0);
    for value in layer.fields.iter().map(|field| field.value_rep) {
        let kind = value.0.to_le_bytes()[6];
        let is_counted = if value.is_array() { has_long_counts } else { COUNTED.contains(&kind) };
        if is_counted && !value.is_inlined() && value.payload() != 0 {
            Reader { bytes, at: value.payload() }.count()?;
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use openusd::usdc::CrateWriter;

    use super::*;

    #[test]
    fn a_sound_layer_passes_and_one_with_an_impossible_count_does_not() {
        let text = "#usda 1.0\ndef \"A\" { double[] a = [0.125, 7.5, 1e300] }";
        let mut sink = Cursor::new(Vec::new());
        CrateWriter::write(&openusd::usda::parse(text).unwrap(), &mut sink).unwrap();
        let bytes = sink.into_inner();
        assert!(is_plausible(&bytes) && !is_plausible(&bytes[..bytes.len() - 1]));

        let layer = CrateFile::open(Cursor::new(&bytes)).unwrap();
        let values = layer.fields.iter().map(|field| field.value_rep);
        let arrays = values.filter(|value| value.is_array()).map(|value| value.payload());
        let counts: Vec<_> = layer.sections.iter().map(|it| it.start).chain(arrays).collect();
        assert!(counts.len() > layer.sections.len());
        for count in counts {
            let mut damaged = bytes.clone();
            damaged[count as usize + 5] = 1;
            assert!(!is_plausible(&damaged), "at {count}");
        }
    }
}
