//! The layers of what is being shown, as linear numbers.

use std::io;
use std::sync::Arc;

use sheaf_denoise::{Features, Job, share_out};
use sheaf_engine::Journal;
use sheaf_film::{Film, PICTURE, Sheets};
use sheaf_math::Isa;
use sheaf_scene::{LightLayer, Outputs, View, WorkingSpace};

/// The layers that every render has, beside its picture and its light; and whether each is a colour.
const EXTRAS: [(&str, bool); 7] = [
    ("diffuse", true),
    ("specular", true),
    ("albedo", true),
    ("alpha", false),
    ("normal", false),
    ("depth", false),
    ("error", false),
];

/// One layer, or several of one size.
#[derive(Clone, Default)]
pub struct Planes {
    pub size: [usize; 2],
    /// The pixels of the frame along a side of one of its own.
    pub step: usize,
    /// Each layer of each pixel.
    pub pixels: Vec<[f32; 3]>,
    pub is_colour: bool,
}

impl Planes {
    /// The layers of the pixel in this column and row of the frame.
    pub fn at(&self, [x, y]: [usize; 2]) -> &[[f32; 3]] {
        let count = self.pixels.len() / (self.size[0] * self.size[1]).max(1);
        &self.pixels[((y / self.step).min(self.size[1] - 1) * self.size[0]
            + (x / self.step).min(self.size[0] - 1))
            * count..][..count]
    }
}

/// What is wanted of a source.
#[derive(Clone, PartialEq)]
pub enum Wanted {
    Layer(String),
    Categories,
}

#[derive(Clone, Default)]
pub enum Source {
    #[default]
    Nothing,
    File(Arc<Sheets>),
    Render(Live),
}

/// A render's films.
#[derive(Clone)]
pub struct Live {
    pub outputs: Arc<Outputs>,
    pub colour: (WorkingSpace, View),
    pub resolution: [u32; 2],
    /// The finest preview so far, with its step. It shows wherever the picture has no samples.
    pub preview: (Arc<Film>, u32),
    pub journal: Arc<Journal>,
    /// The picture's region as it was last denoised: the whole, and then each layer of light.
    pub denoised: Option<Arc<Vec<[f32; 3]>>>,
}

/// The names of the layers of a render with these `outputs`.
pub fn names(outputs: &Outputs) -> Vec<String> {
    [PICTURE.into()]
        .into_iter()
        .chain(outputs.light_layers().into_iter().map(|layer| layer.name))
        .chain(EXTRAS.map(|(name, _)| name.into()))
        .collect()
}

impl Source {
    /// The space of its colours, and the view that it asks for.
    pub fn colour(&self) -> (WorkingSpace, View) {
        match self {
            Self::Nothing => Default::default(),
            Self::File(sheets) => (sheets.space, View::default()),
            Self::Render(live) => live.colour.clone(),
        }
    }

    /// What is `wanted` of it, if it has that.
    pub fn planes(&self, wanted: &Wanted, is_denoised: bool) -> io::Result<Option<Planes>> {
        match (self, wanted) {
            (Self::Nothing, _) => Ok(None),
            (Self::File(sheets), Wanted::Layer(name)) => {
                Ok(of_file(sheets, std::slice::from_ref(name)))
            }
            (Self::File(sheets), Wanted::Categories) => Ok(of_file(sheets, &sheets.categories)),
            (Self::Render(live), _) => live.planes(wanted, is_denoised),
        }
    }
}

fn of_file(sheets: &Sheets, names: &[String]) -> Option<Planes> {
    let own = names
        .iter()
        .map(|name| sheets.all.iter().find(|sheet| sheet.name == *name))
        .collect::<Option<Vec<_>>>()?;
    let first = own.first().filter(|first| own.iter().all(|sheet| sheet.size == first.size))?;
    let colours = |pixel: usize| {
        own.iter().map(move |sheet| {
            match sheet.numbers[pixel * sheet.channels.len()..][..sheet.channels.len()] {
                [grey] => [grey; 3],
                [u, v] => [u, v, 0.0],
                ref more => [more[0], more[1], more[2]],
            }
        })
    };
    let is_colour = first.channels[0] == "R" && first.name != "faults" || first.name == PICTURE;
    Some(Planes {
        size: first.size,
        step: 1,
        pixels: (0..first.size[0] * first.size[1]).flat_map(colours).collect(),
        is_colour,
    })
}

impl Live {
    fn planes(&self, wanted: &Wanted, is_denoised: bool) -> io::Result<Option<Planes>> {
        // Light is told by its place in what has been denoised.
        let layers = self.outputs.light_layers();
        let is_wanted = |layer: &LightLayer| match wanted {
            Wanted::Layer(name) => layer.name == *name,
            Wanted::Categories => layer.class.is_none(),
        };
        let (mut places, light): (Vec<_>, Vec<_>) =
            (1..).zip(layers.iter().cloned()).filter(|(_, layer)| is_wanted(layer)).unzip();
        let extra = match wanted {
            Wanted::Layer(name) if name == PICTURE => {
                places.push(0);
                (PICTURE, true)
            }
            Wanted::Layer(name) if light.is_empty() => {
                match EXTRAS.into_iter().find(|(own, _)| own == name) {
                    Some(extra) => extra,
                    None => return Ok(None),
                }
            }
            _ => ("", true),
        };
        let read = |film: &Film| {
            if light.is_empty() {
                of_film(film, extra.0)
            } else {
                film.light(&film.picture(), &light)
            }
        };

        let ((preview, step), film) = (&self.preview, self.journal.film());
        let [.., width, height] = preview.region().map(|edge| edge as usize);
        let coarse = Planes {
            size: [width, height],
            step: *step as usize,
            pixels: read(preview)?,
            is_colour: extra.1,
        };
        if self.journal.revision() == 0 {
            return Ok(Some(coarse));
        }
        let (samples, count) = (film.samples(), light.len().max(1));
        let fine = match self.denoised.as_ref().filter(|_| is_denoised && !places.is_empty()) {
            Some(all) => all
                .chunks(1 + layers.len())
                .flat_map(|pixel| places.iter().map(|&place| pixel[place]))
                .collect(),
            None => read(film)?,
        };
        let ([x0, y0, x1, y1], size) =
            (film.region().map(|edge| edge as usize), self.resolution.map(|side| side as usize));
        let mut pixels = Vec::with_capacity(size[0] * size[1] * count);
        for [x, y] in (0..size[1]).flat_map(|y| (0..size[0]).map(move |x| [x, y])) {
            let own = ((x0..x1).contains(&x) && (y0..y1).contains(&y))
                .then(|| (y - y0) * (x1 - x0) + x - x0)
                .filter(|&at| samples[at] > 0);
            pixels.extend_from_slice(
                own.map_or_else(|| coarse.at([x, y]), |at| &fine[at * count..][..count]),
            );
        }
        Ok(Some(Planes { size, step: 1, pixels, ..coarse }))
    }

    /// What [`Self::denoised`] is to hold now. It gives up once it `is_stale`.
    pub fn denoise(&self, is_stale: impl Fn() -> bool + Sync) -> io::Result<Vec<[f32; 3]>> {
        let (film, layers) = (self.journal.film(), self.outputs.light_layers());
        let mut picture = film.picture();
        let (light, size) =
            (film.light(&picture, &layers)?, picture.size().map(|side| side as usize));
        let job =
            Job::new(picture.size(), &picture.pixels, Isa::best(), rayon::current_num_threads());
        job.denoise(
            |rect| {
                if is_stale() {
                    Err(io::ErrorKind::Interrupted.into())
                } else {
                    film.features(rect)
                }
            },
            &mut picture.pixels,
        )?;
        let shared = share_out(&picture.pixels, size[0], &light, 0..size[1]);
        Ok(picture
            .pixels
            .iter()
            .zip(shared.chunks(layers.len()))
            .flat_map(|(&[r, g, b, _], own)| [[r, g, b]].into_iter().chain(own.iter().copied()))
            .collect())
    }
}

/// The picture of a `film`, or one of its [`EXTRAS`].
fn of_film(film: &Film, name: &str) -> io::Result<Vec<[f32; 3]>> {
    let feature: fn(&Features) -> [f32; 3] = match name {
        "diffuse" => |pixel| pixel.diffuse.mean,
        "specular" => |pixel| pixel.specular.mean,
        "albedo" => |pixel| pixel.albedo.mean,
        "normal" => |pixel| pixel.normal.mean,
        "depth" => |pixel| [pixel.depth[0]; 3],
        "error" => {
            return Ok(film
                .variances()
                .into_iter()
                .map(|variance| variance.map(f32::sqrt))
                .collect());
        }
        "alpha" => {
            return Ok(film.picture().pixels.into_iter().map(|[.., alpha]| [alpha; 3]).collect());
        }
        _ => return Ok(film.picture().pixels.into_iter().map(|[r, g, b, _]| [r, g, b]).collect()),
    };
    let [x0, y0, x1, y1] = film.region().map(|edge| edge as usize);
    Ok(film.features([0, 0, x1 - x0, y1 - y0])?.iter().map(feature).collect())
}
