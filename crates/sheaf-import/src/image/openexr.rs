//! OpenEXR files: the data window of the first part, at its finest level.
//!
//! Invariant: the result is Rec. 709, whatever the file's primaries. Colours are not divided by
//! alpha: where it is small or zero, as under a dome or a glow, that would change them.

use std::io::{Read, Seek};

use exr::block::reader::ChunksReader;
use exr::meta::attribute::{ChannelList, Chromaticities, SampleType};
use exr::prelude::{Vec2, f16};
use glam::{Mat3, Vec3};
use sheaf_scene::{Image, Pixels};

use super::{Fault, check_size, repair};

const REC_709: Chromaticities = Chromaticities {
    red: Vec2(0.64, 0.33),
    green: Vec2(0.3, 0.6),
    blue: Vec2(0.15, 0.06),
    white: Vec2(0.3127, 0.329),
};

/// From XYZ to the cone responses of the Bradford transform, by rows.
const BRADFORD: [[f32; 3]; 3] =
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]];

pub fn decode(file: impl Read + Seek, warn: &dyn Fn(&str)) -> Result<Image, Fault> {
    let reader = exr::block::read(file, false)?;
    let header = reader.headers().first().ok_or("it has no parts")?.clone();
    if reader.headers().len() > 1 {
        warn("only the first part of a multi-part image is read");
    }
    let Vec2(width, height) = header.layer_size;
    check_size(width, height)?;
    if header.data_window() != header.shared_attributes.display_window {
        warn("the image is its data window; its display window is ignored");
    }
    let sources = choose_channels(&header.channels)?;

    // Zeroed memory is not touched until a block arrives, so a false size costs nothing.
    let mut pixels = vec![[0.0; 4]; width * height];
    let mut samples = Vec::new();
    let blocks =
        reader.filter_chunks(false, |_, _, block| block.layer == 0 && block.level == Vec2(0, 0))?;
    blocks.decompress_sequential(false, |_, block| {
        for line in block.lines(&header.channels) {
            let (channel, Vec2(x, y)) = (line.location.channel, line.location.position);
            if !sources.contains(&Some(channel)) {
                continue;
            }
            samples.clear();
            append_samples(&line, header.channels.list[channel].sample_type, &mut samples)?;
            let row = pixels.get_mut(y * width + x..y * width + x + samples.len());
            let row = row.ok_or(exr::error::Error::Invalid("block position".into()))?;
            for slot in (0..4).filter(|&slot| sources[slot] == Some(channel)) {
                row.iter_mut().zip(&samples).for_each(|(pixel, &sample)| pixel[slot] = sample);
            }
        }
        Ok(())
    })?;
    repair(&mut pixels, warn);

    let has_alpha = sources[3].is_some();
    let is_grey = sources[0] == sources[1];
    let matrix = match header.shared_attributes.chromaticities {
        Some(space) if space != REC_709 && !is_grey => to_rec_709(space)?,
        _ => Mat3::IDENTITY,
    };
    for pixel in &mut pixels {
        let alpha = if has_alpha { pixel[3] } else { 1.0 };
        *pixel = (matrix * Vec3::from_slice(pixel)).extend(alpha).to_array();
    }
    // The matrix can overflow.
    repair(&mut pixels, warn);
    let pixels = Pixels::Floats(pixels);
    Ok(Image { width: width as u32, height: height as u32, has_alpha, pixels })
}

/// Appends the samples of `line` as floats.
fn append_samples(
    line: &exr::block::lines::LineRef,
    kind: SampleType,
    samples: &mut Vec<f32>,
) -> exr::error::UnitResult {
    match kind {
        SampleType::F16 => {
            line.read_samples::<f16>().try_for_each(|v| v.map(|v| samples.push(v.into())))
        }
        SampleType::F32 => line.read_samples::<f32>().try_for_each(|v| v.map(|v| samples.push(v))),
        SampleType::U32 => {
            line.read_samples::<u32>().try_for_each(|v| v.map(|v| samples.push(v as f32)))
        }
    }
}

/// The channels that give red, green, blue and alpha.
fn choose_channels(channels: &ChannelList) -> Result<[Option<usize>; 4], Fault> {
    let names: Vec<_> = channels.list.iter().map(|channel| channel.name.to_string()).collect();
    let find = |name: &str| names.iter().position(|other| other.eq_ignore_ascii_case(name));
    let layer = |prefix: &str| ["R", "G", "B", "A"].map(|name| find(&format!("{prefix}{name}")));
    let grey = |channel| [Some(channel), Some(channel), Some(channel), find("A")];
    if names.len() == 1 {
        return Ok(grey(0));
    }
    if layer("")[..3].iter().any(Option::is_some) {
        return Ok(layer(""));
    }
    if find("RY").is_some() {
        return Err("luminance and chroma channels are not supported: save it as RGB".into());
    }
    let first_layer = || names.iter().find(|name| name.ends_with(".R"));
    find("Y")
        .map(grey)
        .or_else(|| first_layer().map(|red| layer(&red[..red.len() - 1])))
        .ok_or_else(|| "it has no R, G, B or Y channel".into())
}

/// The matrix that takes colours of `space` to Rec. 709.
fn to_rec_709(space: Chromaticities) -> Result<Mat3, Fault> {
    let xyz = |Vec2(x, y): Vec2<f32>| Vec3::new(x, y, 1.0 - x - y);
    let white = |space: Chromaticities| xyz(space.white) / space.white.1;
    let primaries = |s: Chromaticities| Mat3::from_cols(xyz(s.red), xyz(s.green), xyz(s.blue));
    let to_xyz = |s| primaries(s) * Mat3::from_diagonal(primaries(s).inverse() * white(s));
    // White stays white, except in a file of CIE XYZ, whose values are absolute.
    let adaptation = if primaries(space) == Mat3::IDENTITY {
        Mat3::IDENTITY
    } else {
        let cones = Mat3::from_cols_array_2d(&BRADFORD).transpose();
        let gains = (cones * white(REC_709)) / (cones * white(space));
        cones.inverse() * Mat3::from_diagonal(gains) * cones
    };
    let matrix = to_xyz(REC_709).inverse() * adaptation * to_xyz(space);
    if matrix.is_finite() { Ok(matrix) } else { Err("its chromaticities are degenerate".into()) }
}
