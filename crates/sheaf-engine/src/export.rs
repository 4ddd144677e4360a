//! Writes what a render has built as Wavefront OBJ, in the world's coordinates.

use std::io::{self, Write};

use glam::DVec3;
use sheaf_scene::Error;
use sheaf_shading::widen;

use crate::Engine;

/// The most boxes that are written.
const BOXES: usize = 1 << 17;

/// What can be exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Export {
    /// The meshes, as they are diced and displaced.
    Meshes,
    /// The boxes of the BVH, as lines, in an object for each level.
    Boxes,
    /// The cache points of both half-buffers.
    CachePoints,
}

impl Engine {
    /// Writes `what` to a `file`.
    pub fn export(&mut self, what: Export, file: &mut (impl Write + Send)) -> io::Result<()> {
        match what {
            Export::Meshes => self.crew.pool.install(|| self.export_meshes(file)),
            Export::Boxes => self.export_boxes(file),
            Export::CachePoints => {
                self.learn(None).map_err(io::Error::other)?;
                writeln!(file, "o cache_points")?;
                self.learning.cache_points().try_for_each(|point| {
                    put(file, &[widen(point) + self.prepared.anchor], 'p', [[0]])
                })
            }
        }
    }

    fn export_meshes(&self, file: &mut (impl Write + Send)) -> io::Result<()> {
        let (world, mut last) = (&self.prepared.world, None);
        let mut piece = |object: u32, vertices: &[DVec3], faces: &[&[usize]]| {
            if last.replace(object) != Some(object) {
                // A name ends at a space, and a backslash would join the next line to it.
                let name = world.name(object).replace(
                    |letter: char| {
                        letter.is_whitespace() || letter.is_control() || "\\#".contains(letter)
                    },
                    "_",
                );
                writeln!(file, "o {name}")?;
            }
            put(file, vertices, 'f', faces)
        };
        world
            .meshes(|object, vertices, faces| piece(object, vertices, faces).map_err(Error::new))
            .map_err(io::Error::other)
    }

    fn export_boxes(&self, file: &mut impl Write) -> io::Result<()> {
        let ends = (0..8).flat_map(|corner| [1, 2, 4].map(|axis| [corner, corner | axis]));
        let (edges, mut last) = (Vec::from_iter(ends.filter(|[from, to]| from != to)), None);
        for (level, corners) in self.prepared.world.boxes().take(BOXES) {
            if last.replace(level) != Some(level) {
                writeln!(file, "o level_{level}")?;
            }
            put(file, &corners, 'l', &edges)?;
        }
        Ok(())
    }
}

/// Writes some `vertices`, and `elements` of this `kind` over them, whose numbers count back from the last.
fn put(
    file: &mut impl Write,
    vertices: &[DVec3],
    kind: char,
    elements: impl IntoIterator<Item = impl AsRef<[usize]>>,
) -> io::Result<()> {
    vertices.iter().try_for_each(|vertex| {
        writeln!(file, "v {} {} {}", vertex.x as f32, vertex.y as f32, vertex.z as f32)
    })?;
    for element in elements {
        write!(file, "{kind}")?;
        element
            .as_ref()
            .iter()
            .try_for_each(|corner| write!(file, " -{}", vertices.len() - corner))?;
        writeln!(file)?;
    }
    Ok(())
}
