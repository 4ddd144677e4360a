//! Finished pixels, and their files.
//!
//! Invariant: an EXR holds the pixels bit for bit, and a PNG shows them through the view.

use std::io::{self, Write};
use std::path::Path;

use glam::{DVec4, Vec4};
use rayon::prelude::*;
use sheaf_scene::{Error, Result};

use crate::{Extras, Stamp, Viewer, flat, openexr, write_atomically};

pub(crate) const SOFTWARE: &str = concat!("Sheaf ", env!("CARGO_PKG_VERSION"));

/// Pixels that one thread puts through a view at a time, and that all threads do between writes.
const RUN: usize = 1 << 10;
const WAVE: usize = 32 * RUN;

/// A kind of image file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// OpenEXR: linear RGBA in 32-bit floats. A crop keeps its place in the frame.
    Exr,
    /// 8 bits a channel, for a display. It is opaque, because the colour where alpha is 0 holds the dome.
    Png,
}

impl Format {
    /// The format that the extension of `path` names, in either letter case.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("exr") => Ok(Self::Exr),
            Some(extension) if extension.eq_ignore_ascii_case("png") => Ok(Self::Png),
            _ => Err(Error::at(path.display(), "an image's name must end in .exr or .png")),
        }
    }
}

/// A region of a frame, in the working space.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    /// Width and height of the whole frame.
    pub resolution: [u32; 2],
    /// The pixels held, as `[x0, y0, x1, y1]`, without `x1` and `y1`.
    pub region: [u32; 4],
    /// Premultiplied RGBA, in rows from the top of the region.
    pub pixels: Vec<[f32; 4]>,
}

impl Picture {
    pub(crate) fn black(resolution: [u32; 2], region: [u32; 4]) -> Self {
        let mut picture = Self { resolution, region, pixels: Vec::new() };
        let [width, height] = picture.size();
        picture.pixels = vec![[0.0; 4]; width as usize * height as usize];
        picture
    }

    /// The most memory that a picture of this size takes while it is made and written.
    pub(crate) fn bytes([width, height]: [u32; 2]) -> u64 {
        /// The file's buffer, the encoder's, and headers.
        const FIXED: u64 = 1 << 18;
        let pixels = u64::from(width) * u64::from(height);
        let gaps = pixels;
        // A view holds a few copies of each pixel in a wave, and the encoder a few rows.
        let png = 64 * pixels.min(WAVE as u64) + 16 * u64::from(width);
        let exr = openexr::bytes([width, height]);
        pixels * size_of::<[f32; 4]>() as u64 + gaps.max(png).max(exr) + FIXED
    }

    /// Width and height of the region.
    pub fn size(&self) -> [u32; 2] {
        let [x0, y0, x1, y1] = self.region;
        [x1 - x0, y1 - y0]
    }

    /// Makes it what a plate has to be multiplied by, given the same picture of the `bare` surfaces that the plate shows. Few
    /// samples reach a pixel of the plate that is mostly hidden, so its neighbours make up for the rest.
    pub fn divide(&mut self, bare: &Self) {
        let [width, height] = self.size().map(|side| side as usize);
        // The light on what is seen of the plate; the same without the other objects; and the share that is seen.
        let terms = |at: usize| {
            let (own, bare) = (Vec4::from(self.pixels[at]), Vec4::from(bare.pixels[at]));
            let seen = if bare.w > 0.0 { (own.w / bare.w).max(0.0) } else { 0.0 };
            (own, bare * seen, seen)
        };
        let ratio = |index: usize| {
            let (mut lit, mut unshadowed, seen) = terms(index);
            let span = |at: usize, end: usize| at.saturating_sub(1)..end.min(at + 2);
            for (more, bare, _) in span(index / width, height)
                .flat_map(|y| span(index % width, width).map(move |x| y * width + x))
                .map(terms)
            {
                let say = (1.0 - seen).max(0.0) / 4.0;
                (lit, unshadowed) = (lit + more * say, unshadowed + bare * say);
            }
            let ratio = Vec4::select(unshadowed.cmpgt(Vec4::ZERO), lit / unshadowed, Vec4::ONE);
            Vec4::ONE
                .lerp(ratio, bare.pixels[index][3].clamp(0.0, 1.0))
                .with_w(self.pixels[index][3])
                .to_array()
        };
        self.pixels = (0..width * height).into_par_iter().map(ratio).collect();
    }

    /// Gives each pixel whose alpha is NaN the mean of the nearest ones that have a value.
    pub(crate) fn fill_gaps(&mut self) {
        /// A gap is so rare that a square of this reach always holds a value, unless it is cut.
        const REACH: usize = 4;
        let [width, height] = self.size().map(|side| side as usize);
        let is_gap: Vec<_> = self.pixels.par_iter().map(|pixel| pixel[3].is_nan()).collect();
        for index in (0..is_gap.len()).filter(|&index| is_gap[index]) {
            let mean_around = |reach: usize| {
                let span =
                    |at: usize, end: usize| at.saturating_sub(reach)..end.min(at + reach + 1);
                let row = |y| span(index % width, width).map(move |x| y * width + x);
                let known = span(index / width, height).flat_map(row).filter(|&at| !is_gap[at]);
                let count = known.clone().count();
                let sum: DVec4 = known.map(|at| Vec4::from(self.pixels[at]).as_dvec4()).sum();
                (count > 0).then(|| (sum / count as f64).as_vec4().to_array())
            };
            self.pixels[index] = (1..=REACH).find_map(mean_around).unwrap_or_default();
        }
    }

    /// Writes a picture in linear Rec. 709, with the sRGB view.
    pub fn write(&self, path: &Path) -> Result<()> {
        self.write_with(path, &Viewer::default())
    }

    /// Writes the picture in the [`Format`] that `path` names.
    pub fn write_with(&self, path: &Path, viewer: &Viewer) -> Result<()> {
        self.write_stamped(path, viewer, &Stamp { space: viewer.space(), ..Stamp::default() }, None)
    }

    /// The same, as a `stamp` says. An EXR also gets the layers that there are `extras` for.
    pub fn write_stamped(
        &self,
        path: &Path,
        viewer: &Viewer,
        stamp: &Stamp,
        extras: Option<Extras>,
    ) -> Result<()> {
        match Format::of(path)? {
            Format::Exr => write_atomically(path, |file| flat::write(file, self, stamp, extras)),
            Format::Png => write_atomically(path, |file| self.write_png(viewer, file)),
        }
    }

    fn write_png(&self, viewer: &Viewer, file: impl Write) -> io::Result<()> {
        let [width, height] = self.size();
        let mut encoder = png::Encoder::new(file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        if viewer.is_srgb() {
            encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
        }
        encoder.set_compression(png::Compression::Fast);
        encoder.add_text_chunk("Software".into(), SOFTWARE.into())?;
        let mut writer = encoder.write_header()?;
        let mut stream = writer.stream_writer_with_size(1 << 16)?;
        for wave in self.pixels.chunks(WAVE) {
            let runs: Vec<_> = wave.par_chunks(RUN).map(|pixels| viewer.bytes(pixels)).collect();
            runs.iter().try_for_each(|run| stream.write_all(run.as_flattened()))?;
        }
        stream.finish()?;
        Ok(writer.finish()?)
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;

    #[test]
    fn a_png_is_tagged_srgb_and_shows_colour_where_alpha_is_zero() {
        let mut picture = Picture::black([2, 1], [0, 0, 2, 1]);
        picture.pixels = vec![[0.18, 0.5, 0.002, 0.0], [-1.0, 1.0, 1e30, 0.5]];
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.png");
        picture.write(&path).unwrap();

        let file = io::BufReader::new(File::open(path).unwrap());
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut bytes).unwrap();
        assert_eq!(bytes, [118, 188, 7, 0, 255, 255]);
        assert!(reader.info().srgb.is_some());
        assert!(picture.write(&folder.path().join("a.jpg")).is_err());
    }
}
