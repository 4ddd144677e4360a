//! Wavefront OBJ models.
//!
//! Invariant: faces with the same object, group and material form one mesh, wherever they are in
//! the file. Its name is the path `object/group/material`, without the parts that it lacks.

mod maps;
mod mesh;
mod mtl;
mod statement;

use std::collections::HashMap;

use glam::DAffine3;
use sheaf_scene::{Object, Result, Scene, Shape, limits};

use self::mesh::{Corner, Faces, Mesher, Normal, Pools};
use self::statement::{Statement, statements};
use crate::shapes::{Family, Origin};
use crate::source::Source;
use crate::{Context, defaults, polygon};

/// Statements of the format that describe nothing that is rendered.
const IGNORED: &str = "p l vp cstype deg bmat step curv curv2 surf parm trim hole scrv sp end con \
    mg bevel c_interp d_interp lod usemap maplib shadow_obj trace_obj ctech stech call csh";

/// Appends the model in `source` to `scene`.
pub fn read(source: &Source, scene: &mut Scene, context: &mut Context) -> Result<()> {
    let mut model = Model::default();
    let mut libraries = Vec::new();
    let mut library_paths = std::collections::HashSet::new();
    for statement in statements(source) {
        if is_cut(statement) {
            let cause = "the last statement is incomplete; the file seems truncated";
            return Err(statement.error(statement.keyword, cause));
        }
        if statement.keyword != "mtllib" {
            model.apply(statement, context)?;
            continue;
        }
        for name in library_names(statement.name()) {
            let path = context.resolve(&source.path, name, statement.place());
            if let Some(path) = path.filter(|path| library_paths.insert(path.clone())) {
                libraries.push(Source::read(&path, context.diagnostics)?);
            }
        }
    }
    if model.parts.is_empty() {
        context.diagnostics.warn(source.path.display(), "the model has no faces");
    }

    let mut library = mtl::Library::new(&libraries, model.pools.extent())?;
    let mesher = Mesher::new(&model.pools, model.parts.iter().map(|part| &part.faces));
    let mut families = HashMap::<_, Vec<_>>::new();
    for part in model.parts {
        let warn = |message: &str| context.diagnostics.warn(part.first.place(), message);
        let corners = &part.faces.corners;
        if corners.iter().any(|corner| corner.uv.is_some() != corners[0].uv.is_some()) {
            warn("faces without texture coordinates, among faces with them, get (0, 0)");
        }
        let [_, _, material_name] = part.names;
        let material = library.material(material_name, scene, context)?.unwrap_or_else(|| {
            if !material_name.is_empty() {
                warn(&format!("material \"{material_name}\" is not defined, and becomes grey"));
            }
            scene.add_material(defaults::material())
        });
        let mut names: Vec<_> = part.names.into_iter().filter(|name| !name.is_empty()).collect();
        names.dedup();
        let mesh = mesher.mesh(&part.faces);
        let origin = Origin { lacks_uvs: mesh.uvs.is_empty(), ..Origin::default() };
        let mesh = context.spool.hold(part.first.place().to_string(), mesh);
        let shape = context.origins.add(scene, Shape::Mesh(mesh), origin);
        families.entry(part.names[0]).or_default().push(shape);
        scene.objects.push(Object::surface(names.join("/"), DAffine3::IDENTITY, shape, material));
    }
    families.values().for_each(|shapes| Family::found(shapes, scene, &mut context.origins));
    Ok(())
}

/// Whether the file ends within `statement`, in a way that would otherwise pass for a whole one.
fn is_cut(mut statement: Statement) -> bool {
    if !statement.is_unended() {
        return false;
    }
    let keyword = statement.keyword;
    let is_open = statement.name().ends_with('\\');
    let words: Vec<_> = std::iter::from_fn(|| statement.word()).collect();
    let is_short = match (keyword, &words[..]) {
        ("f" | "fo", [first, _, .., last]) => {
            let slashes = |corner: &str| corner.matches('/').count();
            slashes(last) < slashes(first) || last.ends_with(['/', '-'])
        }
        ("f" | "fo", _) | ("usemtl" | "mtllib", []) => true,
        _ => false,
    };
    is_open || is_short
}

/// Spaces both separate the files of `mtllib` and occur in their names, so a name ends at `.mtl`.
fn library_names(list: &str) -> Vec<&str> {
    let lower = list.to_ascii_lowercase();
    let ends = lower.match_indices(".mtl ").map(|(index, found)| index + found.len());
    let mut start = 0;
    let names =
        ends.chain([list.len()]).map(|end| list[std::mem::replace(&mut start, end)..end].trim());
    names.filter(|name| !name.is_empty()).collect()
}

/// The faces that form one mesh.
struct Part<'a> {
    names: [&'a str; 3],
    first: Statement<'a>,
    faces: Faces,
}

/// What has been read so far.
#[derive(Default)]
struct Model<'a> {
    pools: Pools,
    parts: Vec<Part<'a>>,
    part_by_names: HashMap<[&'a str; 3], usize>,
    /// The current object, group and material, and their part once it has been looked up.
    names: [&'a str; 3],
    part: Option<usize>,
    /// The current smoothing group. Zero is none.
    smoothing: u32,
    /// The face being read, kept for its allocation.
    corners: Vec<Corner>,
}

impl<'a> Model<'a> {
    fn apply(&mut self, mut statement: Statement<'a>, context: &Context) -> Result<()> {
        let place = statement.place();
        let warn = |message: &str| context.diagnostics.warn(&place, message);
        let s = &mut statement;
        match s.keyword {
            "v" => {
                self.pools.positions.push([s.number()?, s.number()?, s.number()?]);
                // A fourth number alone is a weight, which only curves use.
                if s.word().and(s.word()).is_some() {
                    warn("vertex colours are ignored");
                }
            }
            "vt" => self.pools.uvs.push([s.number()?, s.number_or(0.0)?]),
            "vn" => self.pools.normals.push([s.number()?, s.number()?, s.number()?]),
            "f" | "fo" => {
                self.read_corners(statement)?;
                let position = |corner: &Corner| self.pools.positions[corner.position as usize];
                if self.corners.len() < 3 {
                    warn("faces with fewer than three corners are ignored");
                } else if !self.corners.iter().flat_map(position).all(f32::is_finite) {
                    warn("faces with a vertex that is not finite are left out");
                } else {
                    self.add_face(statement)?;
                }
            }
            "o" => (self.names, self.part) = ([s.name(), "", self.names[2]], None),
            "g" => (self.names[1], self.part) = (s.name(), None),
            "usemtl" => (self.names[2], self.part) = (s.name(), None),
            "s" => {
                self.smoothing = match s.word().unwrap_or("off") {
                    "off" => 0,
                    "on" => 1,
                    word => {
                        word.parse().map_err(|_| s.malformed(word, "expected a number or `off`"))?
                    }
                }
            }
            keyword if IGNORED.split(' ').any(|known| known == keyword) => {
                warn(&format!("OBJ `{keyword}` statements are ignored"));
            }
            keyword => return Err(s.malformed(keyword, "not an OBJ statement")),
        }
        Ok(())
    }

    fn read_corners(&mut self, mut statement: Statement) -> Result<()> {
        self.corners.clear();
        let pools = &self.pools;
        while let Some(word) = statement.word() {
            let mut fields = word.splitn(3, '/');
            let mut index = |count: usize, what: &str| {
                let field = fields.next().filter(|field| !field.is_empty());
                let index = field.map(|field| resolve_index(field, count, what));
                index.transpose().map_err(|cause| statement.error(word, cause))
            };
            let position = index(pools.positions.len(), "positions")?;
            let uv = index(pools.uvs.len(), "texture coordinates")?;
            let normal = match index(pools.normals.len(), "normals")? {
                Some(normal) => Normal::Given(normal),
                None if self.smoothing == 0 => Normal::Flat,
                None => Normal::Smooth(self.smoothing),
            };
            let position = position.ok_or_else(|| statement.error(word, "expected an index"))?;
            self.corners.push(Corner { position, uv, normal });
            polygon::check_corners(self.corners.len())
                .map_err(|cause| statement.error(word, cause))?;
        }
        Ok(())
    }

    fn add_face(&mut self, statement: Statement<'a>) -> Result<()> {
        let part = *self.part.get_or_insert_with(|| {
            *self.part_by_names.entry(self.names).or_insert_with(|| {
                self.parts.push(Part {
                    names: self.names,
                    first: statement,
                    faces: Faces::default(),
                });
                self.parts.len() - 1
            })
        });
        let Faces { sizes, corners } = &mut self.parts[part].faces;
        sizes.push(self.corners.len() as u32);
        corners.extend_from_slice(&self.corners);
        if (corners.len() - 2 * sizes.len()).max(self.pools.positions.len()) > limits::MESH_ELEMENTS
        {
            let cause =
                format!("over the limit of {} vertices or triangles", limits::MESH_ELEMENTS);
            return Err(statement.error(statement.keyword, cause));
        }
        Ok(())
    }
}

/// An index counts from 1 or, if negative, back from the `count` elements read so far.
fn resolve_index(field: &str, count: usize, what: &str) -> Result<u32, String> {
    let written: i64 = field.parse().map_err(|_| "expected an index")?;
    let index = if written < 0 { count as i64 + written } else { written - 1 };
    u32::try_from(index)
        .ok()
        .filter(|&index| (index as usize) < count)
        .ok_or_else(|| format!("index {written} is out of range for the {count} {what} so far"))
}
