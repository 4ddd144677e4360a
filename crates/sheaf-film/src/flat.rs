//! Lays out a frame's picture and its layers as a flat EXR file.
//!
//! Invariant: the picture is the first part, as `R`, `G`, `B` and `A`. Layers of light are never all in memory at once.

use std::io::{self, Seek, Write};

use exr::meta::attribute::SampleType;
use sheaf_scene::Output;

use crate::stamp::{note, text};
use crate::{Film, Picture, Sightings, Stamp, cryptomatte, openexr};

/// Where the numbers of a channel come from.
#[derive(Clone)]
enum Source {
    /// This channel of the picture.
    Picture(usize),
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
        notes: Vec::new(),
    }];
    let (sightings, layers) =
        (extras.and_then(|it| it.sightings), extras.and_then(|it| it.film.layers.as_ref()));
    if let Some(layers) = layers {
        parts.extend(stamp.outputs.light_layers().iter().map(|layer| {
            Part::new(&layer.name, "RGB", (stamp.colour_type(), true), |at| {
                Source::Light(layers.cells.of_layer(layer), at)
            })
        }));
    }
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
    let (width, top, count) = (
        picture.size()[0] as usize,
        picture.region[1],
        layers.map_or(0, |layers| layers.cells.count()),
    );
    let prepare = |rows: std::ops::Range<usize>| {
        let cells = extras
            .map(|it| it.film.cells(picture, top + rows.start as u32..top + rows.end as u32))
            .transpose()?;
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
        ))
    };
    openexr::write(
        file,
        (parts.iter().map(header).collect(), extras.is_none()),
        prepare,
        |(first, cells, ranks), [part, channel], row, numbers| {
            let pixels = numbers.iter_mut().zip(row * width..);
            match (&parts[part].channels[channel].2, sightings) {
                (&Source::Picture(at), _) => {
                    pixels.for_each(|(number, pixel)| *number = picture.pixels[pixel][at])
                }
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
