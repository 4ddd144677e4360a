//! Lays out a frame's picture and its layers as a flat EXR file.
//!
//! Invariant: the picture is the first part, as `R`, `G`, `B` and `A`. Layers of light are never all in memory at once.

use std::collections::BTreeMap;
use std::io::{self, Seek, Write};
use std::ops::Range;

use exr::meta::attribute::SampleType;
use sheaf_denoise::{LAYER_REACH, Motion, share_out};
use sheaf_scene::Output;

use crate::stamp::{note, text};
use crate::{Cells, Film, Layers, Picture, Sightings, Stamp, cryptomatte, names, openexr};

/// Where the numbers of a channel come from.
#[derive(Clone)]
enum Source {
    /// This channel of the picture.
    Picture(usize),
    /// The same, before it was denoised.
    Noisy(usize),
    /// This number of a pixel's features, or of its motion.
    Feature(usize),
    Motion(usize),
    /// Its samples.
    Samples,
    /// This channel of its variance.
    Variance(usize),
    /// One of its costs.
    Cost(usize),
    /// The mark of a fault.
    Mark,
    /// This channel of the sum of some cells.
    Light(Vec<usize>, usize),
    /// This channel of one of a pixel's [means](Sightings::means).
    Mean(usize, usize),
    /// A flat matte.
    Matte(usize),
    /// One of the Cryptomattes, a rank of that, and its id or its coverage.
    Rank(usize, usize, usize),
}

/// A layer, or all of them.
struct Part {
    name: String,
    channels: Vec<(String, SampleType, Source)>,
    is_colour: bool,
    /// What its header says, beside the usual.
    notes: Vec<(String, String)>,
}

impl Part {
    /// A layer that has a channel for each of some `letters`.
    fn new(
        name: &str,
        letters: &str,
        (kind, is_colour): (SampleType, bool),
        source: impl Fn(usize) -> Source,
    ) -> Self {
        let channel = |(at, letter)| (format!("{name}.{letter}"), kind, source(at));
        Self {
            name: name.into(),
            channels: letters.chars().enumerate().map(channel).collect(),
            is_colour,
            notes: Vec::new(),
        }
    }
}

/// What a frame has beside its picture.
#[derive(Clone, Copy)]
pub struct Extras<'a> {
    /// The sums of its layers.
    pub film: &'a Film,
    /// What camera rays have seen, if any output needs that. Its values are those of `normal` and `uv`, if they are asked for, and then the expressions.
    pub sightings: Option<&'a Sightings>,
    /// The picture as it was sampled, if it has been denoised.
    pub noisy: Option<&'a Picture>,
    /// That of each pixel; or none, if nothing moves.
    pub motion: &'a [Motion],
    /// The pixels in which shading has met a fault.
    pub faulty: &'a [[u32; 2]],
}

/// Writes a `picture`, and all the layers that there are `extras` for.
pub(crate) fn write(
    file: impl Write + Seek,
    picture: &Picture,
    stamp: &Stamp,
    extras: Option<Extras>,
) -> io::Result<()> {
    let channels = ["R", "G", "B", "A"]
        .into_iter()
        .enumerate()
        .map(|(at, name)| (name.into(), stamp.colour_type(), Source::Picture(at)));
    let mut parts = vec![Part {
        name: "rgba".into(),
        channels: channels.collect(),
        is_colour: true,
        notes: stamp
            .statistics
            .iter()
            .map(|json| (names::STATISTICS.into(), json.clone()))
            .collect(),
    }];
    let (sightings, layers) =
        (extras.and_then(|it| it.sightings), extras.and_then(|it| it.film.layers.as_ref()));
    if let Some(layers) = layers {
        parts.extend(stamp.outputs.light_layers().iter().map(|layer| {
            Part::new(&layer.name, "RGB", (stamp.colour_type(), true), |at| {
                Source::Light(crate::layers::of_layer(layers.cells, layer), at)
            })
        }));
    }
    if layers.is_some_and(|layers| layers.cells.light() > 0) {
        parts[0].notes.push((names::LIGHT_SETS.into(), light_sets(stamp)));
    }
    extras.into_iter().for_each(|extras| add_sampled(&mut parts, stamp, extras));
    let hashes =
        sightings.map_or(Vec::new(), |sightings| add_sighted(&mut parts, stamp, sightings));
    if !stamp.outputs.is_multipart {
        for other in parts.split_off(1) {
            parts[0].channels.extend(other.channels);
            parts[0].notes.extend(other.notes);
        }
    }

    parts.iter_mut().for_each(|part| part.channels.sort_by(|a, b| a.0.cmp(&b.0)));
    let header = |part: &Part| {
        let mut header = stamp.header(
            picture,
            part.channels.iter().map(|channel| (channel.0.clone(), channel.1)),
            part.is_colour,
        );
        header.own_attributes.layer_name = (parts.len() > 1).then(|| text(&part.name));
        part.notes.iter().for_each(|(name, value)| note(&mut header, name, value));
        header
    };
    let (width, count) =
        (picture.size()[0] as usize, layers.map_or(0, |layers| layers.cells.light()));
    let (noisy, motion) =
        (extras.and_then(|it| it.noisy).unwrap_or(picture), extras.map_or(&[][..], |it| it.motion));
    let film_for = |outputs: &[Output]| {
        extras.map(|it| it.film).filter(|_| outputs.iter().any(|&output| stamp.outputs.has(output)))
    };
    let samples = film_for(&[Output::Samples, Output::Features]).map_or(Vec::new(), Film::samples);
    let variances = film_for(&[Output::Error]).map_or(Vec::new(), Film::variances);
    let costs = extras.map_or(Ok(Vec::new()), |it| it.film.costs())?;
    let marks = extras
        .filter(|_| stamp.outputs.has(Output::Faults))
        .map_or(Vec::new(), |it| it.film.marks(it.faulty));
    let prepare = |rows: Range<usize>| {
        let cells = extras
            .filter(|_| count > 0)
            .map(|extras| light_cells(extras, picture, rows.clone()))
            .transpose()?;
        let features = film_for(&[Output::Features])
            .map(|film| film.features([0, rows.start, width, rows.end]));
        let ranks = |hashes: &Vec<u32>| {
            sightings.map_or(Vec::new(), |it| {
                (rows.start * width..rows.end * width)
                    .map(|pixel| cryptomatte::ranks(it.shares(pixel), hashes))
                    .collect()
            })
        };
        Ok((
            rows.start * width,
            cells.unwrap_or_default(),
            hashes.iter().map(ranks).collect::<Vec<_>>(),
            features.transpose()?.unwrap_or_default(),
        ))
    };
    openexr::write(
        file,
        (parts.iter().map(header).collect(), extras.is_none()),
        prepare,
        |(first, cells, ranks, features), [part, channel], row, numbers| {
            let pixels = numbers.iter_mut().zip(row * width..);
            match (&parts[part].channels[channel].2, sightings) {
                (&Source::Picture(at), _) => {
                    pixels.for_each(|(number, pixel)| *number = picture.pixels[pixel][at])
                }
                (&Source::Noisy(at), _) => {
                    pixels.for_each(|(number, pixel)| *number = noisy.pixels[pixel][at])
                }
                (&Source::Feature(at), _) => pixels
                    .for_each(|(number, pixel)| *number = features[pixel - first].numbers()[at]),
                (&Source::Motion(at), _) => pixels.for_each(|(number, pixel)| {
                    *number =
                        motion.get(pixel).map_or(0.0, |it| bytemuck::cast::<_, [f32; 7]>(*it)[at])
                }),
                (Source::Samples, _) => {
                    pixels.for_each(|(number, pixel)| *number = samples[pixel] as f32)
                }
                (&Source::Variance(at), _) => {
                    pixels.for_each(|(number, pixel)| *number = variances[pixel][at])
                }
                (&Source::Cost(at), _) => {
                    pixels.for_each(|(number, pixel)| *number = costs[pixel][at])
                }
                (Source::Mark, _) => pixels
                    .for_each(|(number, pixel)| *number = if marks[pixel] { -1.0 } else { 0.0 }),
                (Source::Light(own, at), _) => pixels.for_each(|(number, pixel)| {
                    *number =
                        own.iter().map(|cell| cells[(pixel - first) * count + cell][*at]).sum()
                }),
                (&Source::Rank(kind, rank, at), _) => pixels
                    .for_each(|(number, pixel)| *number = ranks[kind][pixel - first][rank][at]),
                (&Source::Mean(mean, at), Some(seen)) => {
                    pixels.for_each(|(number, pixel)| *number = seen.means(pixel)[mean][at])
                }
                (&Source::Matte(matte), Some(seen)) => pixels.for_each(|(number, pixel)| {
                    *number = seen
                        .shares(pixel)
                        .iter()
                        .filter(|share| seen.things[share.thing as usize].mattes[matte])
                        .fold(0.0, |sum, share| sum + share.coverage);
                }),
                (_, None) => unreachable!("only sightings add such channels"),
            }
        },
    )
}

/// The colour of each cell of classes and categories, in some `rows` of a `picture`. They add up to it, denoised or not.
fn light_cells(
    Extras { film, noisy, .. }: Extras,
    picture: &Picture,
    rows: Range<usize>,
) -> io::Result<Vec<[f32; 3]>> {
    let ([width, height], reach) =
        (picture.size().map(|side| side as usize), noisy.map_or(0, |_| LAYER_REACH));
    let (read, top) =
        (rows.start.saturating_sub(reach)..height.min(rows.end + reach), picture.region[1]);
    let all =
        film.cells(noisy.unwrap_or(picture), top + read.start as u32..top + read.end as u32)?;
    let cells = film.layers.as_ref().map_or(Cells::default(), Layers::cells);
    let light: Vec<_> =
        all.chunks(cells.count()).flat_map(|pixel| &pixel[..cells.light()]).copied().collect();
    let denoised = &picture.pixels[read.start * width..read.end * width];
    Ok(if noisy.is_some() {
        share_out(denoised, width, &light, rows.start - read.start..rows.end - read.start)
    } else {
        light
    })
}

/// What [`names::LIGHT_SETS`] says.
fn light_sets(stamp: &Stamp) -> String {
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    for layer in stamp.outputs.light_layers() {
        sets.entry((layer.category.is_some(), layer.class.is_some())).or_default().push(layer.name);
    }
    serde_json::to_string(&Vec::from_iter(sets.into_values())).expect("it is text")
}

/// Adds the layers that say how the picture was sampled.
fn add_sampled(parts: &mut Vec<Part>, stamp: &Stamp, extras: Extras) {
    let (outputs, data) = (&stamp.outputs, (SampleType::F32, false));
    parts.extend(
        extras
            .noisy
            .map(|_| Part::new(names::NOISY, "RGBA", (stamp.colour_type(), true), Source::Noisy)),
    );
    if outputs.has(Output::Features) {
        parts.extend(names::FEATURES.map(|(name, letters, first)| {
            Part::new(name, letters, data, |at| Source::Feature(first + at))
        }));
        parts.extend(names::MOTION.map(|(name, letters, first)| {
            Part::new(name, letters, data, |at| Source::Motion(first + at))
        }));
    }
    let (name, letters, _) = names::SAMPLES;
    parts.extend(
        (outputs.has(Output::Features) || outputs.has(Output::Samples))
            .then(|| Part::new(name, letters, data, |_| Source::Samples)),
    );
    parts.extend(
        outputs.has(Output::Error).then(|| Part::new("error", "RGB", data, Source::Variance)),
    );
    for (at, (output, name)) in Output::COSTS.into_iter().enumerate() {
        parts.extend(outputs.has(output).then(|| Part::new(name, "Y", data, |_| Source::Cost(at))));
    }
    parts.extend(
        outputs.has(Output::Faults).then(|| Part::new("faults", "RGB", data, |_| Source::Mark)),
    );
}

/// Adds the layers that come from `sightings`. Returns each thing's hash in each Cryptomatte.
fn add_sighted(parts: &mut Vec<Part>, stamp: &Stamp, sightings: &Sightings) -> Vec<Vec<u32>> {
    let (outputs, data) = (&stamp.outputs, (SampleType::F32, false));
    let asked = |layers: [(Output, &'static str, &'static str); 2]| {
        layers.map(|(output, name, letters)| outputs.has(output).then_some((name, letters)))
    };
    let places = asked([(Output::Depth, "depth", "Z"), (Output::Position, "position", "XYZ")]);
    let filtered = asked([(Output::Normal, "normal", "XYZ"), (Output::Uv, "uv", "UV")])
        .into_iter()
        .flatten()
        .chain(outputs.values.iter().map(|(name, _)| (&**name, "RGB")));
    for (mean, layer) in places.into_iter().chain(filtered.map(Some)).enumerate() {
        parts
            .extend(layer.map(|(name, letters)| {
                Part::new(name, letters, data, |at| Source::Mean(mean, at))
            }));
    }
    parts.extend(outputs.mattes.iter().enumerate().map(|(matte, name)| {
        Part::new(name, "A", (stamp.colour_type(), false), |_| Source::Matte(matte))
    }));

    let mut all = Vec::new();
    for (kind, (name, naming)) in
        cryptomatte::KINDS.into_iter().enumerate().filter(|_| outputs.has(Output::Cryptomatte))
    {
        let (hashes, manifest) = cryptomatte::index(&sightings.things, naming);
        let first = parts.len();
        parts.extend((0..cryptomatte::LAYERS).map(|layer| {
            Part::new(&format!("{name}{layer:02}"), "rgba", data, |at| {
                Source::Rank(kind, 2 * layer + at / 2, at % 2)
            })
        }));
        // Some readers look in the file's first part, and others in the layer's.
        let notes = cryptomatte::attributes(name, manifest);
        [0, first].into_iter().for_each(|part| parts[part].notes.extend(notes.clone()));
        all.push(hashes);
    }
    all
}
