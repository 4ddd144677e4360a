//! The layers of any flat EXR file, or of deep colour, as arrays.

use std::collections::BTreeMap;
use std::path::Path;

use exr::meta::attribute::AttributeValue;
use sheaf_scene::{Error, Result, WorkingSpace, limits};

use crate::stamp::text;
use crate::{Picture, deep, names};

/// The name of the layer whose channels have none.
pub const PICTURE: &str = "rgba";
/// The order of channels that have these names, before any others.
const ORDER: [&str; 9] = ["R", "G", "B", "A", "X", "Y", "Z", "U", "V"];

/// The channels that share the start of their names.
#[derive(Clone, Debug)]
pub struct Sheet {
    /// That start.
    pub name: String,
    /// The ends.
    pub channels: Vec<String>,
    /// Its width and its height.
    pub size: [usize; 2],
    /// Each channel of each pixel, in rows from the top.
    pub numbers: Vec<f32>,
}

impl Sheet {
    /// One that lies at a corner within a frame is padded to that, so that its pixels keep their places.
    fn framed(self, (x, y): (i32, i32), (width, height): (usize, usize)) -> Self {
        let (Ok(x), Ok(y), count) = (usize::try_from(x), usize::try_from(y), self.channels.len())
        else {
            return self;
        };
        if self.numbers.is_empty()
            || x + self.size[0] > width
            || y + self.size[1] > height
            || width as u64 * height as u64 > limits::IMAGE_PIXELS
        {
            return self;
        }
        let mut numbers = vec![0.0; width * height * count];
        for (row, own) in (y..).zip(self.numbers.chunks(self.size[0] * count)) {
            numbers[(row * width + x) * count..][..own.len()].copy_from_slice(own);
        }
        Self { size: [width, height], numbers, ..self }
    }
}

/// All that a file has.
#[derive(Clone, Debug, Default)]
pub struct Sheets {
    /// Its layers, in the order of its parts.
    pub all: Vec<Sheet>,
    /// The space of its colours, as far as it is one of Sheaf's.
    pub space: WorkingSpace,
    /// The layers of its emission categories, if Sheaf has written any.
    pub categories: Vec<String>,
    /// Its statistics in JSON, likewise.
    pub statistics: Option<String>,
}

impl Sheets {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let image = match exr::prelude::read_all_flat_layers_from_file(path) {
            Ok(image) => image,
            Err(cause) => {
                let unread = || {
                    Error::at(
                        path.display(),
                        format!("it is neither a flat EXR nor Sheaf's deep colour: {cause}"),
                    )
                };
                return deep::flatten(path).map(Self::of_picture).ok_or_else(unread);
            }
        };
        let note = |name: &str| match image.layer_data[0].attributes.other.get(&text(name)) {
            Some(AttributeValue::Text(text)) => {
                Some(String::from_utf8_lossy(text.as_slice()).into_owned())
            }
            _ => None,
        };
        let sets: Vec<Vec<String>> = note(names::LIGHT_SETS)
            .and_then(|json| serde_json::from_str(&json).ok())
            .unwrap_or_default();
        let red = image.attributes.chromaticities.map(|all| f64::from(all.red.0));
        let is_wide =
            red.is_some_and(|red| (red - WorkingSpace::AcesCg.primaries().rgb[0][0]).abs() < 1e-3);
        let mut sheets = Self {
            space: if is_wide { WorkingSpace::AcesCg } else { WorkingSpace::default() },
            categories: sets
                .into_iter()
                .find(|set| set.iter().any(|name| name == "default"))
                .unwrap_or_default(),
            statistics: note(names::STATISTICS),
            all: Vec::new(),
        };

        let frame = image.attributes.display_window;
        for part in &image.layer_data {
            let own = part
                .attributes
                .layer_name
                .as_ref()
                .filter(|name| !name.as_slice().is_empty())
                .map_or(PICTURE.into(), |name| String::from_utf8_lossy(name.as_slice()));
            let mut layers = BTreeMap::<_, Vec<_>>::new();
            for channel in &part.channel_data.list {
                let whole = String::from_utf8_lossy(channel.name.as_slice());
                let (layer, end) = whole.rsplit_once('.').unwrap_or((&own, &whole));
                // A depth beside the colours is a layer of its own.
                let is_apart = !whole.contains('.')
                    && !ORDER[..4].contains(&end)
                    && part.channel_data.list.iter().any(|other| other.name == text("R"));
                let layer = if is_apart { end } else { layer };
                let rank = ORDER
                    .iter()
                    .position(|known| known.eq_ignore_ascii_case(end))
                    .unwrap_or(ORDER.len());
                layers.entry((layer != own, layer.to_owned())).or_default().push((
                    rank,
                    end.to_owned(),
                    &channel.sample_data,
                ));
            }
            for ((_, mut name), mut channels) in layers {
                channels.sort_by_key(|&(rank, ..)| rank);
                if sheets.all.iter().any(|sheet| sheet.name == name) {
                    name = format!("{own}/{name}");
                }
                let numbers = (0..part.size.area())
                    .flat_map(|pixel| {
                        channels
                            .iter()
                            .map(move |(.., samples)| samples.value_by_flat_index(pixel).to_f32())
                    })
                    .collect();
                sheets.all.push(
                    Sheet {
                        name,
                        channels: channels.into_iter().map(|(_, end, _)| end).collect(),
                        size: [part.size.0, part.size.1],
                        numbers,
                    }
                    .framed(
                        (part.attributes.layer_position - frame.position).into(),
                        frame.size.into(),
                    ),
                );
            }
        }
        Ok(sheets)
    }

    fn of_picture(picture: Picture) -> Self {
        let sheet = Sheet {
            name: PICTURE.into(),
            channels: ORDER[..4].iter().map(|&name| name.into()).collect(),
            size: picture.size().map(|side| side as usize),
            numbers: picture.pixels.as_flattened().into(),
        };
        let ([x, y, ..], [width, height]) = (picture.region, picture.resolution);
        Self {
            all: vec![sheet.framed((x as i32, y as i32), (width as usize, height as usize))],
            ..Self::default()
        }
    }
}
