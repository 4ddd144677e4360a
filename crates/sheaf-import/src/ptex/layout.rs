//! A Ptex file's header and its list of faces, with its edits applied (Ptex's `PtexIO.h`).
//!
//! Only the finest level is read: the file's others average stored values, and not linear ones.

use sheaf_scene::{PtexFace, Wrap, limits};

use super::blocks::{Block, Bytes, Fault, Sample, number};

const HEADER: usize = 64;
const EXTENSION: usize = 40;
const FACE: usize = 20;

/// In a face's flags.
const CONSTANT: u8 = 1;
const SUBFACE: u8 = 8;

/// What the first bytes of a file say.
pub struct Header {
    pub triangles: bool,
    pub sample: Sample,
    pub channels: usize,
    pub alpha: Option<usize>,
    pub faces: usize,
    bytes: Vec<u8>,
}

impl Header {
    pub fn read(file: &mut Bytes) -> Result<Self, Fault> {
        if !file.read(0, 4).is_ok_and(|magic| magic == b"Ptex") {
            return Err("it is not a Ptex file".into());
        }
        let bytes = file.read(0, HEADER)?;
        let [version, mesh, sample, alpha, faces] =
            [4, 8, 12, 16, 24].map(|at| number(&bytes, at..at + 4) as usize);
        let channels = number(&bytes, 20..22) as usize;
        if version != 1 {
            return Err(format!("version {version} is not supported").into());
        }
        let samples = [Sample::Byte, Sample::Short, Sample::Half, Sample::Float];
        let Some(&sample) = samples.get(sample).filter(|_| mesh < 2) else {
            return Err("its type of mesh or of data is unknown".into());
        };
        for (count, most, what) in
            [(faces, limits::PTEX_FACES, "faces"), (channels, limits::PTEX_CHANNELS, "channels")]
        {
            if !(1..=most).contains(&count) {
                return Err(format!("it has {count} {what}, and may have 1 to {most}").into());
            }
        }
        let alpha = Some(alpha).filter(|&alpha| alpha < channels);
        Ok(Self { triangles: mesh == 0, sample, channels, alpha, faces, bytes })
    }

    /// The bytes in a texel.
    pub fn texel(&self) -> usize {
        self.sample.size() * self.channels
    }
}

/// Where the texels of a file's faces are.
pub struct Layout {
    pub header: Header,
    pub borders: [Wrap; 2],
    pub has_tangents: bool,
    /// For each face, unless it is constant.
    pub blocks: Vec<Option<Block>>,
    /// Each face's mean.
    pub constants: Vec<u8>,
}

impl Layout {
    /// The layout of `file`, and its faces.
    pub fn read(file: &mut Bytes) -> Result<(Self, Vec<PtexFace>), Fault> {
        let header = Header::read(file)?;
        let [extended, listed, constant, levels, metadata] =
            [28, 32, 36, 40, 56].map(|at| number(&header.bytes, at..at + 4));
        let mut extension = file.read(HEADER as u64, EXTENSION.min(extended as usize))?;
        extension.resize(EXTENSION, 0);
        let border = |at: usize| match number(&extension, at..at + 2) {
            1 => Wrap::Black,
            2 => Wrap::Repeat,
            _ => Wrap::Clamp,
        };

        let (start, count) = (HEADER as u64 + extended, header.faces);
        let mut records = file.inflate(start, listed as u32, FACE * count)?;
        let mut constants =
            file.inflate(start + listed, constant as u32, header.texel() * count)?;
        let start = start + listed + constant;
        let finest = file.read(start, 16)?;
        if levels < 16 || number(&finest, 12..16) != count as u64 {
            return Err("its finest level lacks faces".into());
        }
        let mut blocks = file.blocks(start + levels, number(&finest, 8..12) as u32, count)?;

        // An old file does not say where its edits are: they follow the metadata.
        let (mut next, end) = match number(&extension, 32..40) {
            0 => {
                (number(&header.bytes, 48..56).saturating_add(start + levels + metadata), file.len)
            }
            first => (first, first.saturating_add(number(&extension, 24..32))),
        };
        file.holds(end)?;
        while next.saturating_add(5) <= end {
            let edit = file.read(next, 5)?;
            let (start, len) = (next + 5, number(&edit, 1..5));
            if len == 0 {
                break;
            }
            if edit[0] == 0 {
                let edit = file.read(start, 8 + FACE + header.texel())?;
                let face = Some(number(&edit, 0..4) as usize).filter(|&face| face < count);
                let face = face.ok_or("an edit is of a face that it lacks")?;
                records[FACE * face..][..FACE].copy_from_slice(&edit[4..][..FACE]);
                constants[header.texel() * face..][..header.texel()].copy_from_slice(&edit[28..]);
                blocks[face] = Block::new(start + edit.len() as u64, number(&edit, 24..28) as u32);
            }
            next = start + len;
        }

        let faces = (records.chunks(FACE).enumerate()).map(|(index, record)| {
            face(record, &header).map_err(|it| format!("face {index} {it}"))
        });
        let faces = faces.collect::<Result<Vec<_>, _>>()?;
        let is_constant = |record: &[u8]| record[3] & CONSTANT != 0 || record[..2] == [0, 0];
        let blocks = (blocks.into_iter().zip(records.chunks(FACE)))
            .map(|(block, record)| (!is_constant(record)).then_some(block))
            .collect();
        let (borders, has_tangents) = ([0, 4].map(border), number(&extension, 6..8) == 1);
        Ok((Self { header, borders, has_tangents, blocks, constants }, faces))
    }
}

fn face(record: &[u8], header: &Header) -> Result<PtexFace, String> {
    let (size_log2, edges) = ([record[0], record[1]], if header.triangles { 3 } else { 4 });
    if size_log2.iter().any(|&log| u32::from(log) > limits::PTEX_SIDE.ilog2()) {
        return Err(format!("is over the limit of {} texels a side", limits::PTEX_SIDE));
    }
    if header.triangles && size_log2[0] != size_log2[1] {
        return Err("is a triangle whose sides differ".to_owned());
    }
    let mut neighbours = [None; 4];
    for (edge, neighbour) in neighbours[..edges].iter_mut().enumerate() {
        let (face, theirs) =
            (number(record, 4 + 4 * edge..8 + 4 * edge) as i32, record[2] >> (2 * edge) & 3);
        let Ok(face) = u32::try_from(face) else { continue };
        if face as usize >= header.faces || usize::from(theirs) >= edges {
            return Err("has a neighbour that does not exist".to_owned());
        }
        *neighbour = Some((face, theirs));
    }
    Ok(PtexFace { size_log2, neighbours, is_subface: record[3] & SUBFACE != 0 })
}
