//! Deep files: colour and alpha at each depth, and the names that each pixel shows (Burley et al. 2018, section 5.3.7).
//!
//! Invariant: a pixel's samples are in order of depth, and laid over one another they give the flat pixel.

mod scanlines;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use exr::meta::attribute::{AttributeValue, SampleType};
use sheaf_denoise::FAR;
use sheaf_scene::{Error, Result, suggestion};
use wildmatch::WildMatch;

use crate::cryptomatte::{self, Naming};
use crate::sightings::Share;
use crate::stamp::{note, text};
use crate::{Extras, Picture, STRATA, Sightings, Stamp, TILE, write_atomically};

/// The channels of a deep matte that hold hashes, in order, each with the name that it stands for.
const NAMES: [(&str, Naming); 3] =
    [("element", |it| &it.asset), ("material", |it| &it.material), ("mesh", |it| &it.mesh)];
/// The channels of deep colour.
const COLOUR: [&str; 6] = ["A", "B", "G", "R", "Z", "ZBack"];
/// What is left of a pixel when nothing behind can show.
const HIDDEN: f32 = 1e-6;

/// Writes the deep colour of a `picture`, as it was before any denoising, at `path`. What lies at infinity is a last sample, with no alpha.
pub fn write_colour(
    path: &Path,
    picture: &Picture,
    stamp: &Stamp,
    Extras { film, sightings, noisy, .. }: Extras,
) -> Result<()> {
    let (Some(sightings), Some(layers)) = (sightings, &film.layers) else { return Ok(()) };
    let picture = noisy.unwrap_or(picture);
    let (count, background) =
        (layers.cells.count(), layers.cells.of_stratum(0).unwrap_or_default());
    let header =
        stamp.header(picture, COLOUR.into_iter().map(|name| (name.into(), SampleType::F32)), true);
    let ([_, top, _, bottom], width) = (picture.region, picture.size()[0] as usize);
    let (mut first, mut cells) = (0, Vec::new());
    write_atomically(path, |file| {
        scanlines::write(file, header, |pixel, samples| {
            let y = top + (pixel / width) as u32;
            if pixel % width == 0 && (y == top || y.is_multiple_of(TILE)) {
                (first, cells) =
                    (pixel, film.cells(picture, y..bottom.min((y + 1).next_multiple_of(TILE)))?);
            }
            let colours = &cells[(pixel - first) * count + background..][..=STRATA];
            stack(sightings.strata(pixel), colours, picture.pixels[pixel][3], samples);
            Ok(())
        })
    })
}

/// The picture in the file at `path`, if [`write_colour`] has written that.
pub(crate) fn flatten(path: &Path) -> Option<Picture> {
    let bytes = std::fs::read(path).ok()?;
    scanlines::header(&bytes)?
        .channels
        .list
        .iter()
        .map(|channel| channel.name.clone())
        .eq(COLOUR.map(text))
        .then_some(())?;
    let file = scanlines::read::<6>(&bytes)?;
    let over = |near: [f32; 4], sample: &[u32; 6]| {
        let [a, b, g, r, ..] = sample.map(f32::from_bits);
        std::array::from_fn(|at| near[at] + (1.0 - near[3]) * [r, g, b, a][at])
    };
    let (resolution, region, _) = file.frame;
    Some(Picture {
        resolution,
        region,
        pixels: file.pixels().map(|samples| samples.iter().fold([0.0; 4], over)).collect(),
    })
}

/// Appends the samples of a pixel with this `alpha`. `colours` has that of its background, and then that of each of its `strata`.
fn stack(strata: &[Share], colours: &[[f32; 3]], alpha: f32, samples: &mut Vec<[u32; 6]>) {
    // The strata come from fewer rays than the picture, whose alpha they share out.
    let (seen, alpha) =
        (strata.iter().map(|it| it.coverage.max(0.0)).sum::<f32>(), alpha.clamp(0.0, 1.0));
    let near = strata
        .iter()
        .zip(&colours[1..])
        .map(|(it, &colour)| (alpha * it.coverage.max(0.0) / seen.max(HIDDEN), colour, it.depths));
    let far = (if seen > 0.0 { 0.0 } else { alpha }, colours[0], [FAR; 2]);
    let (mut left, mut last) = (1.0, None::<(f32, f32, [f32; 3], [f32; 2])>);
    let mut push = |(left, coverage, [r, g, b], [near, far]): (f32, f32, [f32; 3], [f32; 2])| {
        samples.push(
            [(coverage / left).min(1.0), b / left, g / left, r / left, near, far].map(f32::to_bits),
        );
    };
    for (coverage, colour, depths) in
        near.chain([far]).filter(|&(coverage, colour, _)| coverage > 0.0 || colour != [0.0; 3])
    {
        match &mut last {
            Some((_, _, nearer, _)) if left <= HIDDEN => {
                nearer.iter_mut().zip(colour).for_each(|(sum, more)| *sum += more)
            }
            _ => last.replace((left, coverage, colour, depths)).into_iter().for_each(&mut push),
        }
        left -= coverage;
    }
    last.into_iter().for_each(push);
}

/// Writes the deep matte of a `picture` at `path`: a sample for each different set of names in a pixel.
pub fn write_mattes(
    path: &Path,
    picture: &Picture,
    stamp: &Stamp,
    sightings: &Sightings,
) -> Result<()> {
    let numbers = ["A", "Z", "coverage"].map(|name| (name, SampleType::F32));
    let channels = numbers.into_iter().chain(NAMES.map(|(name, _)| (name, SampleType::U32)));
    let mut header = stamp.header(picture, channels.map(|(name, kind)| (name.into(), kind)), false);
    let hashes = NAMES.map(|(name, naming)| {
        let (hashes, manifest) = cryptomatte::index(&sightings.things, naming);
        note(&mut header, &format!("manifest/{name}"), &manifest);
        hashes
    });
    write_atomically(path, |file| {
        scanlines::write(file, header, |pixel, samples| {
            let mut sets = BTreeMap::new();
            for share in sightings.shares(pixel) {
                let (depth, coverage) = sets
                    .entry(hashes.each_ref().map(|hashes| hashes[share.thing as usize]))
                    .or_insert((FAR, 0.0));
                (*depth, *coverage) = (share.depths[0].min(*depth), *coverage + share.coverage);
            }
            let (mut sets, mut left) = (Vec::from_iter(sets), 1.0);
            sets.sort_by(|a, b| a.1.0.total_cmp(&b.1.0));
            for ([element, material, mesh], (depth, coverage)) in sets {
                let alpha = (coverage / f32::max(left, HIDDEN)).clamp(0.0, 1.0);
                samples.push([
                    alpha.to_bits(),
                    depth.to_bits(),
                    coverage.to_bits(),
                    element,
                    material,
                    mesh,
                ]);
                left -= coverage;
            }
            Ok(())
        })
    })
}

/// A deep matte that has been read.
pub struct DeepMatte {
    file: scanlines::Deep<6>,
    /// For elements, materials and meshes: each name, and its hash.
    manifests: [BTreeMap<String, String>; 3],
}

impl DeepMatte {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let fault = |cause: &str| Error::at(path.display(), cause);
        let bytes = std::fs::read(path).map_err(|cause| fault(&cause.to_string()))?;
        let foreign = "it is not a deep matte: render one with `--outputs deep_mattes`, and give the file that ends in .mattes.exr";
        let header = scanlines::header(&bytes).ok_or_else(|| fault(foreign))?;
        let manifest = |name: &str| match header
            .own_attributes
            .other
            .get(&text(&format!("manifest/{name}")))
        {
            Some(AttributeValue::Text(json)) => serde_json::from_slice(json.as_slice())
                .map_err(|_| fault("its manifest is damaged")),
            _ => Err(fault(foreign)),
        };
        let manifests = [manifest(NAMES[0].0)?, manifest(NAMES[1].0)?, manifest(NAMES[2].0)?];
        Ok(Self {
            file: scanlines::read(&bytes)
                .ok_or_else(|| fault("it is damaged, or another program has changed its layout"))?,
            manifests,
        })
    }

    /// Each kind of name, with one that is in the picture.
    pub fn names(&self) -> impl Iterator<Item = (&'static str, &str)> {
        NAMES
            .iter()
            .zip(&self.manifests)
            .flat_map(|((kind, _), names)| names.keys().map(move |name| (*kind, name.as_str())))
    }

    /// The matte, in all four channels, of what matches one of the `patterns` for elements, one for materials and one for meshes.
    /// A kind that has none is not looked at. Also returns the overscan of its frame.
    pub fn extract(&self, patterns: [&[String]; 3]) -> Result<(Picture, u32)> {
        let mut chosen = [None, None, None];
        for (((chosen, patterns), names), (kind, _)) in
            chosen.iter_mut().zip(patterns).zip(&self.manifests).zip(NAMES)
        {
            for pattern in patterns {
                let matcher = WildMatch::new(pattern);
                let own: Vec<_> = names
                    .keys()
                    .filter(|name| *name == pattern || matcher.matches(name))
                    .map(|name| cryptomatte::hash(name))
                    .collect();
                if own.is_empty() {
                    return Err(Error::new(format_args!(
                        "no {kind} in the picture matches \"{pattern}\"{}",
                        suggestion(pattern, names.keys().map(String::as_str))
                    )));
                }
                chosen.get_or_insert_with(HashSet::new).extend(own);
            }
        }
        let is_chosen = |sample: &&[u32; 6]| {
            chosen
                .iter()
                .zip(&sample[3..])
                .all(|(chosen, hash)| chosen.as_ref().is_none_or(|chosen| chosen.contains(hash)))
        };
        let pixels = self
            .file
            .pixels()
            .map(|samples| {
                [samples
                    .iter()
                    .filter(is_chosen)
                    .fold(0.0, |sum, sample| sum + f32::from_bits(sample[2])); 4]
            })
            .collect();
        let (resolution, region, margin) = self.file.frame;
        Ok((Picture { resolution, region, pixels }, margin))
    }
}
