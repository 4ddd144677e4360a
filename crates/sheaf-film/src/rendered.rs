//! A flat EXR file that is read back, to be denoised.
//!
//! Invariant: only its picture and its layers of light change. All else is written again as it was.

use std::path::{Path, PathBuf};

use exr::image::FlatSamples;
use exr::meta::attribute::{AttributeValue, IntegerBounds, LineOrder};
use exr::meta::header::Header;
use exr::meta::{BlockDescription, MetaData};
use sheaf_denoise::{Features, Frame, Motion, share_out};
use sheaf_scene::{Error, Result};

use crate::stamp::text;
use crate::{names, openexr, write_atomically};

const PICTURE: [&str; 4] = ["R", "G", "B", "A"];

/// All the parts of a file.
pub struct Rendered {
    path: PathBuf,
    headers: Vec<Header>,
    /// The numbers of each channel of each part.
    parts: Vec<Vec<Vec<f32>>>,
}

impl Rendered {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let fault = |cause: exr::error::Error| {
            Error::at(path.display(), format!("cannot be read as a flat EXR: {cause}"))
        };
        let headers = MetaData::read_from_file(path, false).map_err(fault)?.headers;
        let scanlines = |header: Header| {
            header.clone().with_encoding(
                header.compression,
                BlockDescription::ScanLines,
                LineOrder::Increasing,
            )
        };
        let headers: Vec<_> = headers.into_iter().map(scanlines).collect();
        if headers.iter().any(|header| header.data_window() != headers[0].data_window()) {
            return Err(Error::at(path.display(), "its parts differ in size"));
        }
        let numbers = |samples| match samples {
            FlatSamples::F32(numbers) => numbers,
            FlatSamples::F16(halves) => halves.into_iter().map(f32::from).collect(),
            FlatSamples::U32(words) => words.into_iter().map(f32::from_bits).collect(),
        };
        let parts = exr::prelude::read_all_flat_layers_from_file(path)
            .map_err(fault)?
            .layer_data
            .into_iter();
        let parts = parts
            .map(|part| {
                part.channel_data
                    .list
                    .into_iter()
                    .map(|channel| numbers(channel.sample_data))
                    .collect()
            })
            .collect();
        Ok(Self { path: path.into(), headers, parts })
    }

    /// Fails unless it has the same pixels of the frame as an `other`.
    pub fn check_alike(&self, other: &Self) -> Result<()> {
        let [own, theirs] = [self, other].map(|file| file.headers[0].data_window());
        let describe = |IntegerBounds { position, size }| {
            format!("{}x{} from {},{}", size.0, size.1, position.0, position.1)
        };
        let cause = format!(
            "its size is {}, and that of {} is {}",
            describe(own),
            other.path.display(),
            describe(theirs)
        );
        if own == theirs { Ok(()) } else { Err(Error::at(self.path.display(), cause)) }
    }

    fn size(&self) -> [usize; 2] {
        [self.headers[0].layer_size.0, self.headers[0].layer_size.1]
    }

    /// The part that has the channel with this `name`, and its place there.
    fn find(&self, name: &str) -> Result<[usize; 2]> {
        let within = |(part, header): (usize, &Header)| {
            Some([
                part,
                header.channels.list.iter().position(|channel| channel.name == text(name))?,
            ])
        };
        let layer =
            name.rsplit_once('.').map_or("picture".into(), |(layer, _)| format!("layer {layer}"));
        let hint = if name.starts_with("feature") || name.starts_with(names::SAMPLES.0) {
            ": render it with `--outputs features`"
        } else {
            ""
        };
        self.headers.iter().enumerate().find_map(within).ok_or_else(|| {
            Error::at(
                self.path.display(),
                format!("the {layer} is missing, or its channel {name}{hint}"),
            )
        })
    }

    /// A record for each pixel, whose numbers are in these `layers`.
    fn gather<T: bytemuck::Pod>(
        &self,
        layers: impl IntoIterator<Item = names::Layer>,
    ) -> Result<Vec<T>> {
        let mut records = vec![T::zeroed(); self.size()[0] * self.size()[1]];
        for (layer, letters, first) in layers {
            for (letter, at) in letters.chars().zip(first..) {
                let [part, channel] = self.find(&format!("{layer}.{letter}"))?;
                let numbers = bytemuck::cast_slice_mut(&mut records)[at..]
                    .iter_mut()
                    .step_by(size_of::<T>() / 4);
                numbers
                    .zip(&self.parts[part][channel])
                    .for_each(|(own, &number): (&mut f32, _)| *own = number);
            }
        }
        Ok(records)
    }

    /// Its features and its motion.
    pub fn frame(&self) -> Result<Frame> {
        let features =
            self.gather::<Features>(names::FEATURES.into_iter().chain([names::SAMPLES]))?;
        Ok(Frame { size: self.size(), features, motion: self.gather::<Motion>(names::MOTION)? })
    }

    /// Takes the colours of these `denoised` pixels as its picture, and shares them out among its layers of light.
    pub fn replace(&mut self, denoised: &[[f32; 4]]) -> Result<()> {
        let [width, height] = self.size();
        if denoised.len() != width * height {
            return Err(Error::at(
                self.path.display(),
                "its size has changed since it was rendered",
            ));
        }
        self.keep_noisy()?;
        for (at, name) in PICTURE[..3].iter().enumerate() {
            let [part, channel] = self.find(name)?;
            self.parts[part][channel] = denoised.iter().map(|pixel| pixel[at]).collect();
        }
        let sets: Vec<Vec<String>> =
            match self.headers[0].own_attributes.other.get(&text(names::LIGHT_SETS)) {
                Some(AttributeValue::Text(json)) => serde_json::from_slice(json.as_slice())
                    .map_err(|_| Error::at(self.path.display(), "its list of layers is damaged"))?,
                _ => Vec::new(),
            };
        for set in sets.iter().filter(|set| !set.is_empty()) {
            let channels = set.iter().flat_map(|layer| {
                PICTURE[..3].iter().map(move |letter| format!("{layer}.{letter}"))
            });
            let channels = channels.map(|name| self.find(&name)).collect::<Result<Vec<_>>>()?;
            let parts = &self.parts;
            let noisy: Vec<_> = (0..denoised.len())
                .flat_map(|pixel| {
                    channels.iter().map(move |&[part, channel]| parts[part][channel][pixel])
                })
                .collect();
            let shared = share_out(denoised, width, noisy.as_chunks().0, 0..height);
            for (at, &[part, channel]) in channels.iter().enumerate() {
                self.parts[part][channel] =
                    shared.as_flattened()[at..].iter().step_by(channels.len()).copied().collect();
            }
        }
        Ok(())
    }

    /// Copies its picture to the noisy layer, unless it has one.
    fn keep_noisy(&mut self) -> Result<()> {
        if self.find(&format!("{}.R", names::NOISY)).is_ok() {
            return Ok(());
        }
        let mut channels = Vec::new();
        for letter in PICTURE {
            let [part, channel] = self.find(letter)?;
            let mut description = self.headers[part].channels.list[channel].clone();
            description.name = text(&format!("{}.{letter}", names::NOISY));
            channels.push((description, self.parts[part][channel].clone()));
        }
        if self.headers.len() > 1 {
            let mut header = self.headers[0].clone();
            header.own_attributes.layer_name = Some(text(names::NOISY));
            self.headers.push(header);
            self.parts.push(Vec::new());
        }
        let last = self.headers.len() - 1;
        channels.extend(
            self.headers[last].channels.list.iter().cloned().zip(self.parts[last].drain(..)),
        );
        channels.sort_by(|a, b| a.0.name.bytes().cmp(b.0.name.bytes()));
        let descriptions: Vec<_>;
        (descriptions, self.parts[last]) = channels.into_iter().unzip();
        self.headers[last].channels = exr::meta::attribute::ChannelList::new(descriptions.into());
        Ok(())
    }

    /// Writes it at `path`.
    pub fn write(&self, path: &Path) -> Result<()> {
        let fill = |(): &(), [part, channel]: [usize; 2], row: usize, numbers: &mut [f32]| {
            numbers.copy_from_slice(
                &self.parts[part][channel][row * numbers.len()..][..numbers.len()],
            );
        };
        write_atomically(path, |file| {
            openexr::write(file, (self.headers.clone(), false), |_| Ok(()), fill)
        })
    }
}
