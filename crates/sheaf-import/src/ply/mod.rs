//! PLY meshes, read straight into the mesh's arrays with no allocation for a record.
//!
//! Invariant: memory follows the size of the file, whatever its header claims.

mod header;
mod numbers;
mod particles;
mod pieces;
mod points;

use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use sheaf_scene::{Asset, Diagnostics, Error, Mesh, Result, limits};

use self::header::{Element, Format, Header, Property};
use self::numbers::{Binary, Numbers, Text};
pub(crate) use self::particles::{holds_particles, read_particles};
pub use self::pieces::pieces;
pub use self::points::cloud;
use crate::file::File;
use crate::shapes::{Faces, Origin};
use crate::source::{Source, is_packed, read_bytes};
use crate::{assets, polygon};

/// What is said of a file that goes on after its last element.
const SURPLUS: &str = "data beyond the counts in the PLY header is ignored";

const UV_NAMES: [[&str; 2]; 4] =
    [["u", "v"], ["s", "t"], ["texture_u", "texture_v"], ["texture_s", "texture_t"]];

/// The property of a face that pbrt takes for its number in a Ptex file.
const FACE_IDS: &str = "face_indices";
/// The bytes within which a header is looked for, when the rest of the file is not read.
const HEADER: u64 = 1 << 14;

/// The mesh in the file `path`, read when it is needed.
pub fn asset(path: impl Into<PathBuf>) -> Asset<Mesh> {
    let path = path.into();
    let (file, weight) = (File::from(&*path), weight(&path));
    let read = move |_: &File, notes: &Diagnostics| parse(&path, &read_bytes(&path)?, notes);
    assets::of_file(file, "a mesh", read).weighing(weight)
}

/// That of the mesh in the file `path`.
pub(crate) fn origin(path: &Path) -> Origin {
    Origin { faces: Faces::Ply(path.into()), ..Origin::default() }
}

/// The file, and arrays of up to twice its size. Meshes unpack to about three times theirs.
fn weight(path: &Path) -> u64 {
    File::from(path).size() * if is_packed(path) { 9 } else { 3 }
}

/// The header of the file `path`. A fault is reported when the mesh is read.
fn header(path: &Path) -> Option<Header> {
    let file = File::from(path);
    if !is_packed(path) {
        return Header::parse_start(&file.start(HEADER), file.size()).ok();
    }
    let (mut start, stream) = (Vec::new(), std::fs::File::open(path).ok()?);
    MultiGzDecoder::new(stream).take(HEADER).read_to_end(&mut start).ok()?;
    Header::parse_start(&start, u64::MAX).ok()
}

/// Whether the header of the file `path` shows that it has no texture coordinates.
pub(crate) fn lacks_uvs(path: &Path) -> bool {
    let elements = header(path).map_or(Vec::new(), |header| header.elements);
    elements.iter().find(|it| it.name == "vertex").is_some_and(|it| it.uv_columns().is_none())
}

/// The Ptex face of each face in the file `path`, if its header has them.
pub(crate) fn face_ids(path: &Path) -> Option<Asset<Vec<u32>>> {
    header(path)?.elements.iter().find(|it| it.name == "face")?.column(FACE_IDS)?;
    let (file, weight, path) = (File::from(path), weight(path), path.to_owned());
    let read = move |_: &File, _: &Diagnostics| {
        // The mesh has the same diagnostics.
        let unheard = Diagnostics::default();
        let mut reader = Reader { face_ids: Some(Vec::new()), ..Reader::new(&path, &unheard) };
        read(&mut reader, &read_bytes(&path)?)?;
        Ok(reader.face_ids.unwrap_or_default())
    };
    Some(assets::of_file(file, FACE_IDS, read).weighing(weight))
}

/// The mesh in `bytes`, which are the contents of `path`.
pub fn parse(path: &Path, bytes: &[u8], diagnostics: &Diagnostics) -> Result<Mesh> {
    let mut reader = Reader::new(path, diagnostics);
    read(&mut reader, bytes)?;
    reader.finish()
}

fn read(reader: &mut Reader, bytes: &[u8]) -> Result<()> {
    let path = reader.path;
    let in_text = |offset: usize, cause: String| {
        let start = String::from_utf8_lossy(&bytes[..offset]).len();
        Source::new(path, String::from_utf8_lossy(bytes)).error(start..start + 1, cause)
    };
    let header = Header::parse(bytes).map_err(|(offset, cause)| in_text(offset, cause))?;
    let body = &bytes[header.body..];
    let outcome = match header.format {
        Format::Ascii => reader.body(&header, Text(body)),
        Format::LittleEndian => reader.body(&header, Binary::<false>(body)),
        Format::BigEndian => reader.body(&header, Binary::<true>(body)),
    };
    let remaining = outcome.map_err(|(remaining, cause)| match header.format {
        Format::Ascii => in_text(bytes.len() - remaining, cause),
        _ => Error::at(path.display(), cause),
    })?;
    reader.check_rest(&bytes[bytes.len() - remaining..]);
    Ok(())
}

struct Reader<'a> {
    path: &'a Path,
    diagnostics: &'a Diagnostics,
    mesh: Mesh,
    /// The number in the file of the first face that is read.
    first_face: usize,
    /// The values of [`FACE_IDS`], if they are wanted.
    face_ids: Option<Vec<u32>>,
}

impl<'a> Reader<'a> {
    fn new(path: &'a Path, diagnostics: &'a Diagnostics) -> Self {
        Self { path, diagnostics, mesh: Mesh::default(), first_face: 0, face_ids: None }
    }

    /// Reads every element, and returns the number of bytes left. So does a fault.
    fn body(
        &mut self,
        header: &Header,
        mut numbers: impl Numbers,
    ) -> Result<usize, (usize, String)> {
        let first = |name| header.elements.iter().position(|element| element.name == name);
        let (Some(vertices), Some(faces)) = (first("vertex"), first("face")) else {
            return Err((numbers.remaining(), "a mesh needs `vertex` and `face` elements".into()));
        };
        for (index, element) in header.elements.iter().enumerate() {
            let outcome = if index == vertices {
                self.vertices(element, &mut numbers)
            } else if index == faces {
                self.faces(element, header.elements[vertices].count, &mut numbers)
            } else {
                self.ignore(element);
                element.skip(&mut numbers)
            };
            outcome.map_err(|cause| (numbers.remaining(), cause))?;
        }
        Ok(numbers.remaining())
    }

    fn vertices(&mut self, element: &Element, numbers: &mut impl Numbers) -> Result<(), String> {
        let position =
            element.triple(["x", "y", "z"]).ok_or("the vertices need `x`, `y` and `z`")?;
        let normal = element.triple(["nx", "ny", "nz"]);
        let uv = element.uv_columns();
        if element.column("red").is_some() {
            self.warn("vertex colours are ignored");
        }

        let mesh = &mut self.mesh;
        mesh.positions.reserve_exact(element.count);
        mesh.normals.reserve_exact(normal.map_or(0, |_| element.count));
        mesh.uvs.reserve_exact(uv.map_or(0, |_| element.count));
        let mut row = vec![0.0; element.properties.len()];
        for _ in 0..element.count {
            element.read_row(numbers, &mut row)?;
            mesh.positions.push(position.map(|column| row[column]));
            mesh.normals.extend(normal.map(|columns| columns.map(|column| row[column])));
            mesh.uvs.extend(uv.map(|columns| columns.map(|column| row[column])));
        }
        Ok(())
    }

    fn faces(
        &mut self,
        element: &Element,
        vertices: usize,
        numbers: &mut impl Numbers,
    ) -> Result<(), String> {
        let properties = &element.properties;
        let is_corners = |p: &Property| {
            p.length.is_some() && matches!(&*p.name, "vertex_indices" | "vertex_index")
        };
        let column = properties.iter().position(is_corners);
        let column = column.ok_or("the faces need a list called `vertex_indices`")?;
        let (before, list, after) =
            (&properties[..column], &properties[column], &properties[column + 1..]);
        if properties.iter().any(|property| property.name == "texcoord") {
            self.warn("texture coordinates on PLY faces are ignored");
        }

        let Mesh { triangles, polygons, .. } = &mut self.mesh;
        triangles.reserve_exact(element.count);
        for face in self.first_face..self.first_face + element.count {
            pass(before, numbers, &mut self.face_ids)?;
            let count = length(list, numbers)?;
            let mut corner = || -> Result<u32, String> {
                let value = numbers.next(list.scalar)?;
                whole(value).filter(|&index| (index as usize) < vertices).ok_or_else(|| {
                    format!("face {face} has index {value}, out of range for {vertices} vertices")
                })
            };
            if count == 3 && polygons.sizes.is_empty() {
                triangles.push([corner()?, corner()?, corner()?]);
            } else {
                // From the first other face on, all wait for the positions, which may come later.
                if polygons.sizes.is_empty() {
                    *polygons = polygon::of_triangles(&std::mem::take(triangles));
                }
                polygon::check_corners(count as usize)?;
                polygons.sizes.push(count);
                for _ in 0..count {
                    polygons.corners.push(corner()?);
                }
            }
            pass(after, numbers, &mut self.face_ids)?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Mesh> {
        if self.mesh.polygons.sizes.iter().any(|&size| size < 3) {
            self.warn("faces with fewer than three corners are ignored");
        }
        let Mesh { positions, triangles, polygons, .. } = &mut self.mesh;
        triangles.reserve_exact(polygons.corners.len().saturating_sub(2 * polygons.sizes.len()));
        // Those that were triangles come first.
        for wanted in [true, false] {
            for range in polygon::ranges(polygons).filter(|range| (range.len() == 3) == wanted) {
                let position = |index: u32| positions[index as usize];
                polygon::triangulate(&polygons.corners[range], position, triangles);
            }
        }
        if self.mesh.triangles.len() > limits::MESH_ELEMENTS {
            let cause = format!("over the limit of {} triangles", limits::MESH_ELEMENTS);
            return Err(Error::at(self.path.display(), cause));
        }
        Ok(self.mesh)
    }

    fn ignore(&self, element: &Element) {
        self.warn(format!("PLY `{}` elements are ignored", element.name));
    }

    /// Reports the `rest` of the file, after its last element.
    fn check_rest(&self, rest: &[u8]) {
        if !rest.trim_ascii().is_empty() {
            self.warn(SURPLUS);
        }
    }

    fn warn(&self, message: impl std::fmt::Display) {
        self.diagnostics.warn(self.path.display(), message);
    }
}

impl Element {
    /// The index of the property `name`, unless it is a list.
    fn column(&self, name: &str) -> Option<usize> {
        self.properties.iter().position(|p| p.name == name && p.length.is_none())
    }

    fn uv_columns(&self) -> Option<[usize; 2]> {
        UV_NAMES.iter().find_map(|[u, v]| Some([self.column(u)?, self.column(v)?]))
    }

    fn triple(&self, [x, y, z]: [&str; 3]) -> Option<[usize; 3]> {
        Some([self.column(x)?, self.column(y)?, self.column(z)?])
    }

    /// Reads the next record, but for its lists.
    #[inline(always)]
    fn read_row(&self, numbers: &mut impl Numbers, row: &mut [f32]) -> Result<(), String> {
        for (value, property) in row.iter_mut().zip(&self.properties) {
            match property.length {
                None => *value = numbers.next(property.scalar)? as f32,
                Some(_) => skip(std::slice::from_ref(property), numbers)?,
            }
        }
        Ok(())
    }

    /// Passes over every record.
    fn skip(&self, numbers: &mut impl Numbers) -> Result<(), String> {
        let records = if self.properties.is_empty() { 0 } else { self.count };
        (0..records).try_for_each(|_| skip(&self.properties, numbers))
    }
}

/// How many numbers of `property` come next.
#[inline(always)]
fn length(property: &Property, numbers: &mut impl Numbers) -> Result<u32, &'static str> {
    let Some(scalar) = property.length else { return Ok(1) };
    whole(numbers.next(scalar)?).ok_or("the length of a list is not a count")
}

#[inline(always)]
fn skip(properties: &[Property], numbers: &mut impl Numbers) -> Result<(), String> {
    for property in properties {
        for _ in 0..length(property, numbers)? {
            numbers.next(property.scalar)?;
        }
    }
    Ok(())
}

/// [`skip`], except that a face's number joins the `ids`, if there are any.
#[inline(always)]
fn pass(
    properties: &[Property],
    numbers: &mut impl Numbers,
    ids: &mut Option<Vec<u32>>,
) -> Result<(), String> {
    let Some(ids) = ids else { return skip(properties, numbers) };
    for property in properties {
        if property.name == FACE_IDS && property.length.is_none() {
            ids.push(
                whole(numbers.next(property.scalar)?)
                    .ok_or("`face_indices` holds what is no index")?,
            );
        } else {
            skip(std::slice::from_ref(property), numbers)?;
        }
    }
    Ok(())
}

#[inline(always)]
fn whole(value: f64) -> Option<u32> {
    Some(value as u32).filter(|&whole| f64::from(whole) == value)
}
