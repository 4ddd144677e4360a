//! Point clouds: the vertices of a PLY file, each with one attribute.
//!
//! Invariant: every point that is handed on is finite.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sheaf_scene::{Asset, CloudPoint, Diagnostics, Encoding, Error, Result, suggestion};

use super::header::{Element, Format, Header, Property, Scalar};
use super::numbers::{Binary, Numbers, Text};
use crate::assets;
use crate::file::File;
use crate::source::read_bytes;

/// The attributes that stand for three properties.
const TRIPLES: [(&[&str], [&str; 3]); 3] = [
    (&["P", "position"], ["x", "y", "z"]),
    (&["N", "normal"], ["nx", "ny", "nz"]),
    (&["Cd", "color", "colour"], ["red", "green", "blue"]),
];
/// What follows the name of any other attribute that has three.
const ENDINGS: [[&str; 3]; 5] =
    [["_x", "_y", "_z"], ["x", "y", "z"], ["_r", "_g", "_b"], ["_0", "_1", "_2"], ["1", "2", "3"]];

/// The points of the file `path` with their `attribute`, read when they are needed.
pub fn cloud(path: PathBuf, attribute: &str) -> Asset<Vec<CloudPoint>> {
    let attribute = attribute.to_owned();
    let (name, file) = (format!("`{attribute}` of {}", path.display()), File::from(&*path));
    let (weight, reading) = (super::weight(&path), format!("points with {attribute:?}"));
    let points = assets::of_file(file, reading, move |_, diagnostics| {
        parse(&path, &read_bytes(&path)?, &attribute, diagnostics)
    });
    assets::part_of(&points, &name, "named", 1, |points, _| Ok(Arc::unwrap_or_clone(points)))
        .weighing(weight)
}

fn parse(
    path: &Path,
    bytes: &[u8],
    attribute: &str,
    diagnostics: &Diagnostics,
) -> Result<Vec<CloudPoint>> {
    let fault = |cause| Error::at(path.display(), cause);
    let header = Header::parse(bytes).map_err(|(_, cause)| fault(cause))?;
    let body = &bytes[header.body..];
    let points = match header.format {
        Format::Ascii => read(&header, attribute, Text(body)),
        Format::LittleEndian => read(&header, attribute, Binary::<false>(body)),
        Format::BigEndian => read(&header, attribute, Binary::<true>(body)),
    };
    let mut points = points.map_err(fault)?;
    let count = points.len();
    points.retain(|point| point.position.iter().chain(&point.value).all(|x| x.is_finite()));
    if points.len() < count {
        diagnostics.warn(path.display(), "points that are not finite are left out");
    }
    Ok(points)
}

fn read(
    header: &Header,
    attribute: &str,
    mut numbers: impl Numbers,
) -> Result<Vec<CloudPoint>, String> {
    let element = to_vertices(header, &mut numbers)?;
    vertices(element, attribute, &mut numbers)
}

/// Passes over what comes before the vertices, and returns their element.
pub(super) fn to_vertices<'a>(
    header: &'a Header,
    numbers: &mut impl Numbers,
) -> Result<&'a Element, String> {
    for element in &header.elements {
        if element.name == "vertex" {
            return Ok(element);
        }
        element.skip(numbers)?;
    }
    Err("a point cloud needs a `vertex` element".into())
}

/// What a number that is `stored` in a property means.
pub(super) fn decoded(property: &Property, stored: f32) -> f32 {
    match (&*property.name, property.scalar) {
        ("red" | "green" | "blue", Scalar::U8) => Encoding::Srgb.decode(stored / 255.0),
        ("red" | "green" | "blue", Scalar::U16) => Encoding::Srgb.decode(stored / 65_535.0),
        ("alpha", Scalar::U8) => stored / 255.0,
        ("alpha", Scalar::U16) => stored / 65_535.0,
        _ => stored,
    }
}

fn vertices(
    element: &Element,
    attribute: &str,
    numbers: &mut impl Numbers,
) -> Result<Vec<CloudPoint>, String> {
    let position = element.triple(["x", "y", "z"]).ok_or("the points need `x`, `y` and `z`")?;
    let value = columns(element, attribute)?;
    let mut points = Vec::with_capacity(element.count);
    let mut row = vec![0.0; element.properties.len()];
    for _ in 0..element.count {
        element.read_row(numbers, &mut row)?;
        points.push(CloudPoint {
            position: position.map(|column| row[column]),
            value: value.map(|column| decoded(&element.properties[column], row[column])),
        });
    }
    Ok(points)
}

/// The properties that hold the channels of `attribute`.
pub(super) fn columns(element: &Element, attribute: &str) -> Result<[usize; 3], String> {
    let triples =
        TRIPLES.iter().filter_map(|(names, parts)| Some((*names, element.triple(*parts)?)));
    let named = triples.clone().filter(|(names, _)| names.contains(&attribute));
    let ended = ENDINGS.iter().filter_map(|endings| {
        let names = endings.map(|ending| format!("{attribute}{ending}"));
        element.triple(names.each_ref().map(String::as_str))
    });
    let single = element.triple([attribute; 3]);
    single.into_iter().chain(named.map(|(_, columns)| columns)).chain(ended).next().ok_or_else(
        || {
            let names = element.properties.iter().map(|property| &*property.name);
            let names = names.chain(triples.flat_map(|(names, _)| names.iter().copied()));
            format!("the points have no attribute \"{attribute}\"{}", suggestion(attribute, names))
        },
    )
}
