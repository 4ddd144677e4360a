//! Ptex files.
//!
//! Invariant: opening one reads only its list of faces, and every texel that comes out is finite.

mod blocks;
mod layout;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use exr::prelude::f16;
use sheaf_scene::{Asset, Diagnostics, Encoding, Error, Pixels, Ptex, Result};

use crate::assets;
use crate::file::File;
use blocks::{Bytes, Fault, Piece, Sample, number};
use layout::{Header, Layout};

/// The bytes that opening a file takes for each face, beside its mean.
const FACE_WEIGHT: usize = 128;

/// The Ptex file at `path`, read when it is needed. As for an image, without an `encoding` or with
/// sRGB, integers are sRGB and floats are linear.
pub fn asset(path: impl Into<PathBuf>, encoding: Option<Encoding>) -> Asset<Ptex> {
    in_file(File::Disk(path.into()), encoding)
}

/// The same, for a file that may be in a package.
pub fn in_file(file: File, encoding: Option<Encoding>) -> Asset<Ptex> {
    let weight = weight(&file).unwrap_or(0);
    let read = move |file: &File, diagnostics: &Diagnostics| {
        open(file, encoding, diagnostics).map_err(|cause| refusal(&file.name(), &cause))
    };
    assets::of_file(file, format_args!("Ptex in {encoding:?}"), read).weighing(weight)
}

/// One that is in a package is held whole, and is not unpacked only to be weighed.
fn weight(file: &File) -> Option<u64> {
    let File::Disk(_) = file else { return Some(file.on_disk()?.metadata().ok()?.len()) };
    let header = Header::read(&mut Bytes::open(file).ok()?).ok()?;
    Some((header.faces * (FACE_WEIGHT + header.texel())) as u64)
}

fn refusal(name: &str, cause: &dyn std::fmt::Display) -> Error {
    Error::at(name, format!("cannot read the Ptex file: {cause}"))
}

fn open(file: &File, encoding: Option<Encoding>, diagnostics: &Diagnostics) -> Result<Ptex, Fault> {
    let mut bytes = Bytes::open(file)?;
    let (layout, faces) = Layout::read(&mut bytes)?;
    let Header { triangles, sample, channels, alpha, .. } = layout.header;
    let colours: Vec<_> = (0..channels).filter(|&channel| Some(channel) != alpha).collect();
    if colours.len() > 3 {
        diagnostics.warn(file.name(), "channels past the first three and alpha are ignored");
    }
    let [red, green, blue] = match colours[..] {
        [] => [alpha; 3],
        [grey] => [Some(grey); 3],
        _ => [0, 1, 2].map(|channel| colours.get(channel).copied()),
    };
    let encoding = match encoding.unwrap_or(Encoding::Srgb) {
        Encoding::Srgb if matches!(sample, Sample::Half | Sample::Float) => Encoding::Linear,
        encoding => encoding,
    };
    let (borders, has_tangents) = (layout.borders, layout.has_tangents && colours.len() > 1);
    let reader = Reader {
        name: file.name(),
        bytes: Mutex::new(bytes),
        layout,
        sizes: faces.iter().map(|face| face.size_log2).collect(),
        sources: [red, green, blue, alpha],
        encoding,
    };
    let texels = Box::new(move |face: u32, diagnostics: &Diagnostics| {
        let pixels = reader.pixels(face as usize, diagnostics);
        pixels.map_err(|cause| refusal(&reader.name, &format_args!("face {face}: {cause}")))
    });
    Ok(Ptex { triangles, has_alpha: alpha.is_some(), has_tangents, borders, faces, texels })
}

/// Reads the faces of an open file.
struct Reader {
    name: String,
    bytes: Mutex<Bytes>,
    layout: Layout,
    sizes: Vec<[u8; 2]>,
    /// The file's channel for red, green, blue and alpha.
    sources: [Option<usize>; 4],
    encoding: Encoding,
}

impl Reader {
    fn pixels(&self, face: usize, diagnostics: &Diagnostics) -> Result<Pixels, Fault> {
        let decode: fn(&[u8]) -> f32 = match self.layout.header.sample {
            Sample::Byte => {
                let pixels = self.texels(face, [0, 0, 0, u8::MAX], |bytes| bytes[0])?;
                return Ok(Pixels::Bytes(pixels, self.encoding));
            }
            Sample::Short => |bytes| number(bytes, 0..2) as f32 / 65_535.0,
            Sample::Half => |bytes| f16::from_bits(number(bytes, 0..2) as u16).to_f32(),
            Sample::Float => |bytes| f32::from_bits(number(bytes, 0..4) as u32),
        };
        let (mut pixels, mut is_repaired) =
            (self.texels(face, [0.0, 0.0, 0.0, 1.0], decode)?, false);
        for pixel in &mut pixels {
            for value in &mut pixel[..3] {
                *value = self.encoding.decode(value.abs()).copysign(*value);
            }
            for value in pixel.iter_mut().filter(|value| !value.is_finite()) {
                (*value, is_repaired) = (0.0, true);
            }
        }
        if is_repaired {
            diagnostics.warn(&self.name, "a face has texels that are not finite, which become 0");
        }
        Ok(Pixels::Floats(pixels))
    }

    /// A face's texels, or one if it is constant. Channels that the file lacks are as in `blank`.
    fn texels<T: Copy>(
        &self,
        face: usize,
        blank: [T; 4],
        decode: impl Fn(&[u8]) -> T,
    ) -> Result<Vec<[T; 4]>, Fault> {
        let (header, block) = (&self.layout.header, self.layout.blocks[face]);
        let logs = if block.is_some() { self.sizes[face] } else { [0, 0] };
        let (mut texels, sample) = (Vec::new(), header.sample.size());
        let mut take = |Piece { corner: [left, bottom], size: [width, height], samples }: Piece| {
            // Memory is touched only as pieces prove sound.
            texels.reserve_exact((1 << (logs[0] + logs[1])) - texels.len());
            texels.resize(texels.len().max((bottom + height) << logs[0]), blank);
            let (plane, step) = (
                samples.len() / header.channels,
                sample * usize::from(samples.len() > header.texel()),
            );
            for (channel, source) in self.sources.into_iter().enumerate() {
                let Some(source) = source else { continue };
                for y in 0..height {
                    let row = &mut texels[((bottom + y) << logs[0]) + left..][..width];
                    for (x, texel) in row.iter_mut().enumerate() {
                        texel[channel] =
                            decode(&samples[source * plane + (y * width + x) * step..]);
                    }
                }
            }
        };
        match block {
            Some(block) => {
                let bytes = &mut self.bytes.lock().unwrap_or_else(PoisonError::into_inner);
                block.read(bytes, logs, (header.sample, header.channels), take)?;
            }
            None => {
                let samples = &self.layout.constants[face * header.texel()..][..header.texel()];
                take(Piece { corner: [0, 0], size: [1, 1], samples });
            }
        }
        Ok(texels)
    }
}
