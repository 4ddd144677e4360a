//! Shapes (pbrt-v4's shapes.cpp).
//!
//! Invariant: every index is checked here, and a PLY file is one shape however often it is named.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use glam::DAffine3;
use sheaf_scene::{Asset, Mesh, Quadric, Result, Scene, Shape, ShapeId, limits};

use super::files::Files;
use super::parameters::{Kind, Parameters};
use super::patch;
use super::texture::Input;
use crate::assets;
use crate::shapes::{self, Faces, Origin, Origins};

/// The shapes read so far. Each joins the scene only when an object places it.
#[derive(Default)]
pub(super) struct Shapes {
    /// A groom has no shape until the file ends, nor then if nothing is left of it.
    entries: Vec<(Option<Shape>, Origin, Option<ShapeId>)>,
    by_file: HashMap<PathBuf, usize>,
    /// Whether the file has Ptex textures.
    pub has_ptex: bool,
}

impl Shapes {
    pub fn id(
        &mut self,
        index: usize,
        scene: &mut Scene,
        origins: &mut Origins,
    ) -> Option<ShapeId> {
        let (shape, origin, id) = &mut self.entries[index];
        let shape = shape.as_ref()?;
        Some(*id.get_or_insert_with(|| {
            origins.add(
                scene,
                shape.clone(),
                Origin { is_one_face: self.has_ptex, ..origin.clone() },
            )
        }))
    }

    /// Gives a groom its shape.
    pub fn fill(&mut self, index: usize, shape: Option<Shape>) {
        self.entries[index].0 = shape;
    }

    pub fn push(&mut self, shape: impl Into<Option<Shape>>, origin: Origin) -> usize {
        self.entries.push((shape.into(), origin, None));
        self.entries.len() - 1
    }
}

/// The geometry of one `Shape` statement.
pub(super) struct Geometry {
    pub name: Arc<str>,
    pub shape: Shape,
    /// Its place in [`Shapes`].
    pub index: usize,
    /// How many triangles here make one of pbrt's primitives.
    triangles_per_primitive: f64,
}

/// `None` if the shape is left out.
pub(super) fn read(
    list: &Parameters,
    files: &mut Files,
    shapes: &mut Shapes,
) -> Result<Option<Geometry>> {
    let asset = |files: &Files, mesh| files.context.spool.hold(list.place.to_string(), mesh);
    let mut origin = Origin::default();
    let mut triangles_per_primitive = 1.0;
    let shape = match &*list.class {
        "plymesh" => return ply(list, files, shapes),

        "trianglemesh" => {
            let vertices = vertices(list, files)?;
            let triangles = faces(list, vertices.positions.len())?;
            if list.find("S", &[Kind::Vector3]).is_some() {
                files.warn(&list.place, "the tangents \"S\" are ignored: shading follows u");
            }
            origin.lacks_uvs = vertices.uvs.is_empty();
            origin.face_ids = face_ids(list, triangles.len(), files)?;
            Shape::Mesh(asset(files, Mesh { triangles, ..vertices }))
        }
        "bilinearmesh" => {
            // It only guides pbrt's sampling.
            list.accept(&["emissionfilename"]);
            let vertices = vertices(list, files)?;
            let patches = faces(list, vertices.positions.len())?;
            let rate = patch::rate(&vertices.positions, &patches);
            triangles_per_primitive = (2 * rate * rate) as f64;
            let control = asset(files, Mesh { polygons: patch::polygons(&patches), ..vertices });
            origin.face_ids = face_ids(list, patches.len(), files)?;
            origin.faces = Faces::Cut { cage: shapes::welded(&control).into(), is_bilinear: true };
            let growth = ((rate + 1) * (rate + 1)) as u64;
            Shape::Mesh(assets::derived(&control, "diced", growth, move |it, _| {
                Ok(patch::dice(&it, rate))
            }))
        }
        "loopsubdiv" => {
            list.accept(&["scheme"]);
            let positions = positions(list)?;
            let triangles = faces(list, positions.len())?;
            let levels = list.count("levels", 3)?;
            triangles_per_primitive = 0.25_f64.powf(levels.into());
            if triangles.len() as f64 / triangles_per_primitive > limits::MESH_ELEMENTS as f64 {
                let limit = limits::MESH_ELEMENTS;
                return Err(
                    list.error(format!("{levels} levels pass the limit of {limit} triangles"))
                );
            }
            origin.lacks_uvs = true;
            Shape::Loop {
                cage: asset(files, Mesh { positions, triangles, ..Mesh::default() }),
                levels,
            }
        }
        "sphere" | "cylinder" | "disk" => {
            let quadric = quadric(list)?;
            if area(quadric) <= 0.0 {
                files.warn(&list.place, format_args!("a {} with no area is left out", list.class));
                return Ok(None);
            }
            Shape::Quadric(quadric)
        }
        _ => return Err(list.unknown("shape")),
    };
    let index = shapes.push(shape.clone(), origin);
    Ok(Some(Geometry { name: list.place.short_name(), shape, index, triangles_per_primitive }))
}

impl Geometry {
    /// The area over which a light's `power` is spread. pbrt gives the whole power to each
    /// triangle or patch, so this is their mean area; and it measures a quadric before scaling it.
    pub fn emitting_area(
        &self,
        transform: DAffine3,
        list: &Parameters,
        files: &Files,
    ) -> Result<f32> {
        if let Shape::Quadric(quadric) = self.shape {
            return Ok(area(quadric));
        }
        let areas = shapes::areas(&self.shape, transform.matrix3, files.diagnostics())?;
        let mean = areas.iter().sum::<f64>() / areas.len() as f64;
        if areas.iter().any(|area| (area - mean).abs() > 0.01 * mean) {
            let message = "pbrt gives a light's \"power\" to each face, so small ones are \
                           brighter; here their total is spread evenly";
            files.warn(&list.place, message);
        }
        Ok((mean * self.triangles_per_primitive) as f32)
    }
}

fn ply(list: &Parameters, files: &mut Files, shapes: &mut Shapes) -> Result<Option<Geometry>> {
    let Some(path) = files.find(list.required("filename")?, &list.place) else { return Ok(None) };
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let name = file.trim_end_matches(".gz");
    let name = name.rsplit_once('.').map_or(name, |(stem, _)| stem).into();
    let index = match shapes.by_file.get(&path) {
        Some(&index) => index,
        None => shapes.push(Shape::Mesh(crate::ply::asset(&path)), crate::ply::origin(&path)),
    };
    shapes.by_file.insert(path, index);
    let shape = shapes.entries[index].0.clone().expect("it is a mesh");
    Ok(Some(Geometry { name, shape, index, triangles_per_primitive: 1.0 }))
}

fn floats<const N: usize>(list: &Parameters, name: &str, kind: Kind) -> Result<Vec<[f32; N]>> {
    let groups = list.groups::<N>(name, kind)?;
    Ok(groups.iter().map(|group| group.map(|value| value as f32)).collect())
}

fn positions(list: &Parameters) -> Result<Vec<[f32; 3]>> {
    let positions = floats(list, "P", Kind::Point3)?;
    if positions.is_empty() {
        return Err(list.error("\"point3 P\" is missing"));
    }
    Ok(positions)
}

/// A mesh without its faces.
fn vertices(list: &Parameters, files: &Files) -> Result<Mesh> {
    fn one_each<T>(values: Vec<T>, count: usize, report: impl FnOnce()) -> Vec<T> {
        if values.is_empty() || values.len() == count {
            return values;
        }
        report();
        Vec::new()
    }
    let report = |name: &str| {
        files.warn(&list.place, format_args!("\"{name}\" is ignored: it is not as long as \"P\""));
    };
    let positions = positions(list)?;
    let normals = one_each(floats(list, "N", Kind::Normal)?, positions.len(), || report("N"));
    let uvs = one_each(floats(list, "uv", Kind::Point2)?, positions.len(), || report("uv"));
    Ok(Mesh { positions, normals, uvs, ..Mesh::default() })
}

/// The Ptex face of each of `count` faces, if they are given.
fn face_ids(
    list: &Parameters,
    count: usize,
    files: &Files,
) -> Result<Option<Arc<Asset<Vec<u32>>>>> {
    let ids = list.groups::<1>("faceIndices", Kind::Integer)?.as_flattened();
    if ids.len() != count {
        if !ids.is_empty() {
            files.warn(&list.place, "\"faceIndices\" is ignored: it is not as long as the faces");
        }
        return Ok(None);
    }
    if ids.iter().any(|&id| id < 0.0) {
        return Err(list.error("\"faceIndices\" holds a negative index"));
    }
    let ids: Vec<_> = ids.iter().map(|&id| id as u32).collect();
    Ok(Some(files.context.spool.hold(list.place.to_string(), ids).into()))
}

/// The texture that displaces the shape of `list`, and the longest edge in the shape's own space.
/// pbrt measures edges after `transform`, and displaces only PLY files (`Shape::Create`).
pub(super) fn displacement(list: &Parameters, transform: DAffine3) -> Result<Option<(Input, f32)>> {
    if &*list.class != "plymesh" {
        return Ok(None);
    }
    let length = list.float("edgelength", 1.0)?;
    let Some(texture) = list.find("displacement", &[Kind::Texture]) else { return Ok(None) };
    if length <= 0.0 {
        return Err(list.error("\"edgelength\" must be more than 0"));
    }
    let scale = (0..3).map(|axis| transform.matrix3.col(axis).length()).fold(0.0, f64::max);
    Ok(Some((Input::number(list, texture)?, length / scale as f32)))
}

/// Faces of `N` corners. A single one needs no indices.
fn faces<const N: usize>(list: &Parameters, vertices: usize) -> Result<Vec<[u32; N]>> {
    let faces = list.groups::<N>("indices", Kind::Integer)?;
    if faces.is_empty() && vertices == N {
        return Ok(vec![std::array::from_fn(|corner| corner as u32)]);
    }
    if faces.is_empty() {
        return Err(list.error("\"integer indices\" is missing"));
    }
    if vertices.max(faces.as_flattened().len() * (N - 2) / N) > limits::MESH_ELEMENTS {
        let limit = limits::MESH_ELEMENTS;
        return Err(list.error(format!("the mesh is over the limit of {limit} elements")));
    }
    let range = 0.0..vertices as f64;
    if let Some(index) = faces.as_flattened().iter().find(|index| !range.contains(*index)) {
        return Err(
            list.error(format!("index {index} is out of range: \"P\" has {vertices} points"))
        );
    }
    Ok(faces.iter().map(|face| face.map(|index| index as u32)).collect())
}

fn quadric(list: &Parameters) -> Result<Quadric> {
    let radius = list.float("radius", 1.0)?;
    if radius < 0.0 {
        return Err(list.error("the radius is negative"));
    }
    let sweep = list.float("phimax", 360.0)?.clamp(0.0, 360.0).to_radians();
    let heights = |reach: f32| -> Result<[f32; 2]> {
        let (a, b) = (list.float("zmin", -reach)?, list.float("zmax", reach)?);
        Ok([a.min(b), a.max(b)])
    };
    Ok(match &*list.class {
        "sphere" => {
            let [z_min, z_max] = heights(radius)?.map(|z| z.clamp(-radius, radius));
            Quadric::Sphere { radius, z_min, z_max, sweep }
        }
        "cylinder" => {
            let [z_min, z_max] = heights(1.0)?;
            Quadric::Cylinder { radius, z_min, z_max, sweep }
        }
        _ => {
            let inner_radius = list.float("innerradius", 0.0)?.clamp(0.0, radius);
            Quadric::Disk { radius, inner_radius, height: list.float("height", 0.0)?, sweep }
        }
    })
}

fn area(quadric: Quadric) -> f32 {
    match quadric {
        Quadric::Sphere { radius, z_min, z_max, sweep }
        | Quadric::Cylinder { radius, z_min, z_max, sweep } => sweep * radius * (z_max - z_min),
        Quadric::Disk { radius, inner_radius, sweep, .. } => {
            0.5 * sweep * (radius - inner_radius) * (radius + inner_radius)
        }
    }
}
