//! OpenEXR files: the data window of the first part, at its finest level.
//!
//! Invariant: colours are not divided by alpha: where it is small or zero, as under a dome or a
//! glow, that would change them.

use std::io::Cursor;

use exr::block::reader::ChunksReader;
use exr::meta::attribute::{AttributeValue, ChannelList, Chromaticities, SampleType};
use exr::meta::header::Header;
use exr::prelude::{Vec2, f16};
use sheaf_scene::Primaries;

use super::stored::{Declared, Samples, Stored};
use super::{Fault, check_size};
use crate::colour::{ColourSpace, Tag};

pub fn decode(bytes: &[u8], warn: &dyn Fn(&str)) -> Result<Stored, Fault> {
    let reader = exr::block::read(Cursor::new(bytes), false)?;
    let header = reader.headers().first().ok_or("it has no parts")?.clone();
    // A part of this name is the picture, and the others are its layers.
    if reader.headers().len() > 1 && header.own_attributes.layer_name != Some("rgba".into()) {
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

    let has_alpha = sources[3].is_some();
    if !has_alpha {
        pixels.iter_mut().for_each(|pixel| pixel[3] = 1.0);
    }
    let is_grey = sources[0].is_some() && sources[0] == sources[1];
    let (size, samples) = ([width, height], Samples::Floats(pixels));
    Ok(Stored { size, samples, has_alpha, is_grey, declared: declared(&header) })
}

/// An interop ID that is known outranks the chromaticities, which cannot tell of a curve or of data.
fn declared(header: &Header) -> Declared {
    let name = match header.own_attributes.other.get(b"colorInteropID".as_slice()) {
        Some(AttributeValue::Text(text)) => Some(text.to_string()).filter(|id| id != "unknown"),
        _ => None,
    };
    // An ID may have a namespace, as in `ocio:lin_awg3_scene`.
    let named = name.as_ref().and_then(|name| Tag::named(name.rsplit(':').next()?));
    let measured = header.shared_attributes.chromaticities.map(|stated| {
        let Chromaticities { red, green, blue, white } = stated;
        let [r, g, b, white] = [red, green, blue, white].map(|Vec2(x, y)| [x.into(), y.into()]);
        Tag::Space(ColourSpace::with_primaries(Primaries { rgb: [r, g, b], white }))
    });
    named
        .or(measured)
        .map(Declared::Known)
        .or(name.map(Declared::Unknown))
        .unwrap_or(Declared::Nothing)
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
