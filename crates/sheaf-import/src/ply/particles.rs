//! PLY files that have no faces, as particles.
//!
//! Invariant: every property of a vertex is its place, its size, its velocity, its id or a primvar.

use std::path::Path;

use glam::{DAffine3, Vec3};
use sheaf_scene::{Basis, Error, Form, Material, Object, Result, Scene, Surface};

use super::header::{Element, Format, Header};
use super::numbers::{Binary, Numbers, Text};
use super::points::{columns, decoded, to_vertices};
use crate::Context;
use crate::defaults::{self, COLOUR};
use crate::groom::{Ends, Groomer};
use crate::source::read_bytes;

/// The properties that give a size, and the radius that a unit of each is.
const SIZES: [(&str, f32); 5] =
    [("radius", 1.0), ("pscale", 1.0), ("width", 0.5), ("widths", 0.5), ("diameter", 0.5)];

/// Whether the header of the file `path` shows vertices, and no faces.
pub fn holds_particles(path: &Path) -> bool {
    let elements = super::header(path).map_or(Vec::new(), |header| header.elements);
    let has = |name| elements.iter().any(|element| element.name == name && element.count > 0);
    // A frame of a simulation may have none.
    elements.iter().any(|element| element.name == "vertex") && !has("face") && !has("tristrips")
}

/// Appends the particles of that file to `scene`.
pub fn read_particles(path: &Path, scene: &mut Scene, context: &mut Context) -> Result<()> {
    let (bytes, fault) = (read_bytes(path)?, |cause| Error::at(path.display(), cause));
    let header = Header::parse(&bytes).map_err(|(_, cause)| fault(cause))?;
    let body = &bytes[header.body..];
    let (groomer, is_coloured) = match header.format {
        Format::Ascii => read(path, &header, || Text(body), context),
        Format::LittleEndian => read(path, &header, || Binary::<false>(body), context),
        Format::BigEndian => read(path, &header, || Binary::<true>(body), context),
    }
    .map_err(fault)?;
    if let Some(shape) = groomer.finish(context)? {
        let surface =
            Surface::diffuse(defaults::shown(scene, (COLOUR, is_coloured), defaults::GREY));
        let (shape, material) =
            (scene.add_shape(shape), scene.add_material(Material::new(COLOUR, surface)));
        scene.objects.push(Object::surface("", DAffine3::IDENTITY, shape, material));
    }
    Ok(())
}

/// The particles in a `body`, and whether they have colours.
fn read<N: Numbers>(
    path: &Path,
    header: &Header,
    body: impl Fn() -> N,
    context: &mut Context,
) -> Result<(Groomer, bool), String> {
    let mut numbers = body();
    let element = to_vertices(header, &mut numbers)?;
    let position = element.triple(["x", "y", "z"]).ok_or("the points need `x`, `y` and `z`")?;
    for other in header.elements.iter().filter(|other| other.name != "vertex" && other.count > 0) {
        context
            .diagnostics
            .warn(path.display(), format!("PLY `{}` elements are ignored", other.name));
    }
    let triple = |names: &[&str]| {
        names.iter().filter_map(|name| columns(element, name).ok()).find(|[x, y, _]| x != y)
    };
    let (colour, velocity, id) = (
        triple(&["colour", "Cd", "color"]),
        triple(&["v", "velocity", "vel"]),
        element.column("id"),
    );
    let size = SIZES.iter().find_map(|&(name, unit)| Some((element.column(name)?, unit)));
    let mut guess = 0.0;
    if size.is_none() && element.count > 0 {
        let mut again = body();
        guess = guessed_radius(to_vertices(header, &mut again)?, position, again)?;
        context.diagnostics.warn(
            path.display(),
            format!(
                "the points have no `radius`, so it is {guess:.2e} unless the object gives one"
            ),
        );
    }
    let shutter = velocity
        .and_then(|_| context.shutter(None))
        .map(|ends| ends.map(|end| (end / context.request.fps) as f32));
    let times = shutter.as_ref().map_or(&[0.0][..], |ends| ends);

    let taken: Vec<_> = [Some(position), colour, velocity]
        .into_iter()
        .flatten()
        .flatten()
        .chain(size.map(|size| size.0))
        .collect();
    let others: Vec<_> = (0..element.properties.len())
        .filter(|at| !taken.contains(at) && element.properties[*at].length.is_none())
        .collect();
    let named = [(COLOUR, colour), ("velocity", velocity)]
        .into_iter()
        .filter_map(|(name, columns)| Some((name, columns?.to_vec())));
    let primvars: Vec<_> = named
        .chain(others.into_iter().map(|at| (&*element.properties[at].name, vec![at])))
        .collect();
    let at_strands =
        primvars.iter().map(|(name, columns)| ((*name).into(), columns.len())).collect();
    let mut groomer = Groomer::new(
        path.display().to_string(),
        Form { poses: times.len(), at_strands, ..Form::new(Basis::Point) },
        Ends::Free,
    );

    let (mut row, mut point, mut values) =
        (vec![0.0; element.properties.len()], Vec::new(), Vec::new());
    for _ in 0..element.count {
        element.read_row(&mut numbers, &mut row)?;
        let vector = |columns: [usize; 3]| Vec3::from(columns.map(|column| row[column]));
        let speed = velocity.filter(|_| shutter.is_some()).map_or(Vec3::ZERO, vector);
        point.extend(times.iter().flat_map(|&time| (vector(position) + speed * time).to_array()));
        point.push(size.map_or(guess, |(column, unit)| row[column] * unit));
        values.extend(
            primvars
                .iter()
                .flat_map(|(_, columns)| columns)
                .map(|&column| decoded(&element.properties[column], row[column])),
        );
        groomer.push(
            [&mut point, &mut values],
            id.map(|column| row[column] as u32),
            &context.spool,
        );
    }
    let is_last =
        header.elements.iter().skip_while(|it| it.name != "vertex").skip(1).all(|it| it.count == 0);
    if is_last && !numbers.rest().trim_ascii().is_empty() {
        context.diagnostics.warn(path.display(), super::SURPLUS);
    }
    Ok((groomer, colour.is_some()))
}

/// A radius with which points that were scanned from a surface about cover it.
fn guessed_radius(
    element: &Element,
    position: [usize; 3],
    mut numbers: impl Numbers,
) -> Result<f32, String> {
    let (mut row, mut low, mut high) = (vec![0.0; element.properties.len()], Vec3::MAX, Vec3::MIN);
    for _ in 0..element.count {
        element.read_row(&mut numbers, &mut row)?;
        let place = Vec3::from(position.map(|column| row[column]));
        if place.is_finite() {
            (low, high) = (low.min(place), high.max(place));
        }
    }
    let radius = 0.5 * (high - low).max_element() / (element.count.max(1000) as f32).sqrt();
    Ok(if radius > 0.0 { radius } else { 0.5 })
}
