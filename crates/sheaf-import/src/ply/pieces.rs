//! Large binary PLY files, read a run of faces at a time.
//!
//! Invariant: where a file is cut depends only on the file, and reading a piece takes memory in
//! proportion to the piece.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use sheaf_scene::{Asset, Diagnostics, Error, Mesh, Result};
use sheaf_store::lock;

use super::header::{Element, Format, Header};
use super::numbers::{Binary, Numbers, TRUNCATED};
use super::{Reader, skip};
use crate::assets;
use crate::file::File;
use crate::source::is_packed;

/// A mesh with no more faces than this stays whole.
const WHOLE: usize = 1 << 20;
/// The most faces in a piece.
const PIECE: usize = 1 << 18;
/// About how many bytes a face takes while it is read, if it is a quad that shares its vertices.
const FACE_BYTES: u64 = 160;
/// Bytes that are read at once.
const BLOCK: usize = 1 << 20;
/// Between two vertices, so many bytes are read and dropped rather than passed over.
const GAP: usize = 1 << 10;

/// The pieces of the mesh in `path`, if it is large and its vertices can be found without a search.
pub fn pieces(path: &Path) -> Option<Arc<[Asset<Mesh>]>> {
    cut(path, WHOLE, PIECE)
}

fn cut(path: &Path, whole: usize, most: usize) -> Option<Arc<[Asset<Mesh>]>> {
    // A face takes four bytes at least, so a small file is not opened.
    if is_packed(path) || File::from(path).size() <= 4 * whole as u64 {
        return None;
    }
    let layout = Layout::new(path, super::header(path)?).filter(|it| it.faces.count > whole)?;
    let (total, layout) = (layout.faces.count, Arc::new(layout));
    let each = total.div_ceil(total.div_ceil(most));
    let piece = |index: usize| {
        let layout = layout.clone();
        let reading = format!("piece {index} of {each} faces");
        let read = move |_: &File, notes: &Diagnostics| match layout.header.format {
            Format::BigEndian => layout.read::<true>(index, each, notes),
            _ => layout.read::<false>(index, each, notes),
        };
        assets::of_file(path.into(), reading, read).weighing(each as u64 * FACE_BYTES)
    };
    Some((0..total.div_ceil(each)).map(piece).collect())
}

/// Where things are in a file.
struct Layout {
    path: PathBuf,
    header: Header,
    vertices: Element,
    faces: Element,
    /// The offset of the first vertex, and the bytes of each.
    first_vertex: u64,
    stride: usize,
    /// The offset of each piece, as far as they have been found. Faces differ in length.
    starts: Mutex<Vec<u64>>,
}

impl Layout {
    fn new(path: &Path, header: Header) -> Option<Self> {
        let faces = header.elements.iter().position(|element| element.name == "face")?;
        let (mut offset, mut vertices) = (header.body as u64, None);
        for element in &header.elements[..faces] {
            let sizes = element.properties.iter().map(|property| {
                property.length.is_none().then(|| property.scalar.least_size(header.format))
            });
            let stride = sizes.sum::<Option<u64>>()?;
            if element.name == "vertex" {
                vertices.get_or_insert((element.clone(), offset, stride as usize));
            }
            offset += stride * element.count as u64;
        }
        let (vertices, first_vertex, stride) =
            vertices.filter(|_| header.format != Format::Ascii)?;
        let (faces, starts) = (header.elements[faces].clone(), vec![offset].into());
        Some(Self { path: path.into(), header, vertices, faces, first_vertex, stride, starts })
    }

    /// The piece at `index`, among pieces of `each` faces.
    fn read<const BIG: bool>(
        &self,
        index: usize,
        each: usize,
        notes: &Diagnostics,
    ) -> Result<Mesh> {
        let mut reader = Reader { first_face: index * each, ..Reader::new(&self.path, notes) };
        let mut read = || -> io::Result<()> {
            let mut file = fs::File::open(&self.path)?;
            let range = self.find::<BIG>(&mut file, index, each)?;
            let faces = Element { count: self.count(index, each), ..self.faces.clone() };
            let bytes = read_at(&mut file, range.clone())?;
            reader
                .faces(&faces, self.vertices.count, &mut Binary::<BIG>(&bytes))
                .map_err(io::Error::other)?;
            let used = renumber(&mut reader.mesh);
            let vertices = Element { count: used.len(), ..self.vertices.clone() };
            let bytes = self.gather(&mut file, &used)?;
            reader.vertices(&vertices, &mut Binary::<BIG>(&bytes)).map_err(io::Error::other)?;
            if self.count(index + 1, each) == 0 {
                self.report_rest(&mut file, range.end, &reader)?;
            }
            Ok(())
        };
        read().map_err(|cause| Error::at(self.path.display(), cause))?;
        reader.finish()
    }

    fn count(&self, index: usize, each: usize) -> usize {
        self.faces.count.saturating_sub(index * each).min(each)
    }

    /// Reports what is in the file besides the mesh, whose faces `end` here.
    fn report_rest(&self, file: &mut fs::File, end: u64, reader: &Reader) -> io::Result<()> {
        let elements = &self.header.elements;
        for other in elements.iter().filter(|it| !matches!(&*it.name, "vertex" | "face")) {
            reader.ignore(other);
        }
        if elements.last().is_some_and(|last| last.name == "face") {
            let size = file.metadata()?.len();
            reader.check_rest(&read_at(file, end..size.clamp(end, end + GAP as u64))?);
        }
        Ok(())
    }

    /// The bytes of the faces of a piece. Each face before them is passed over once in all.
    fn find<const BIG: bool>(
        &self,
        file: &mut fs::File,
        index: usize,
        each: usize,
    ) -> io::Result<Range<u64>> {
        let (mut starts, size) = (lock(&self.starts), file.metadata()?.len());
        while starts.len() < index + 2 {
            let (mut offset, mut left) =
                (starts[starts.len() - 1], self.count(starts.len() - 1, each));
            while left > 0 {
                let block = read_at(file, offset..size.clamp(offset, offset + BLOCK as u64))?;
                let (mut numbers, mut passed) = (Binary::<BIG>(&block), 0);
                while left > 0 && skip(&self.faces.properties, &mut numbers).is_ok() {
                    (left, passed) = (left - 1, block.len() - numbers.remaining());
                }
                if passed == 0 {
                    let cause = if block.len() < BLOCK {
                        TRUNCATED
                    } else {
                        "a face has no sensible length"
                    };
                    return Err(io::Error::other(cause));
                }
                offset += passed as u64;
            }
            starts.push(offset);
        }
        Ok(starts[index]..starts[index + 1])
    }

    /// The records of the vertices `used`, which are in order.
    fn gather(&self, file: &mut fs::File, used: &[u32]) -> io::Result<Vec<u8>> {
        let mut records = Vec::with_capacity(used.len() * self.stride);
        let at = |vertex: u32| vertex as usize * self.stride;
        for run in used.chunk_by(|&a, &b| at(b) - at(a) <= GAP && at(a) / BLOCK == at(b) / BLOCK) {
            let (first, end) = (at(run[0]), at(run[run.len() - 1]) + self.stride);
            let bytes =
                read_at(file, self.first_vertex + first as u64..self.first_vertex + end as u64)?;
            for &vertex in run {
                records.extend_from_slice(&bytes[at(vertex) - first..][..self.stride]);
            }
        }
        Ok(records)
    }
}

fn read_at(file: &mut fs::File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.seek(SeekFrom::Start(range.start))?;
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// Numbers the vertices that the faces of `mesh` use from 0, and returns their old numbers.
fn renumber(Mesh { triangles, polygons, .. }: &mut Mesh) -> Vec<u32> {
    let corners = match polygons.sizes.is_empty() {
        true => triangles.as_flattened_mut(),
        false => &mut polygons.corners,
    };
    let keys = corners.iter().zip(0..).map(|(&vertex, corner)| u64::from(vertex) << 32 | corner);
    let (mut keys, mut used) = (keys.collect::<Vec<_>>(), Vec::new());
    keys.sort_unstable();
    for alike in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
        alike.iter().for_each(|&key| corners[key as u32 as usize] = used.len() as u32);
        used.push((alike[0] >> 32) as u32);
    }
    used
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Triangles and quads over scattered vertices, with a property on each side of the list.
    fn file(is_big: bool) -> Vec<u8> {
        let order = if is_big { "big" } else { "little" };
        let mut bytes = format!(
            "ply\nformat binary_{order}_endian 1.0\nelement vertex 1000\nproperty int x\n\
             property int y\nproperty int z\nproperty int u\nproperty int v\nelement face 50\n\
             property int a\nproperty list int int vertex_indices\nproperty int b\nend_header\n"
        )
        .into_bytes();
        let vertices = (0..1000_i32).flat_map(|at| [at, at * at % 31, at % 7, -at, 1]);
        let faces = (0..50).flat_map(|face| {
            let size = if face % 9 == 8 { 4 } else { 3 };
            [7, size]
                .into_iter()
                .chain((0..size).map(move |at| (face * 37 + at * 111) % 1000))
                .chain([9])
        });
        let encode = if is_big { i32::to_be_bytes } else { i32::to_le_bytes };
        bytes.extend(vertices.chain(faces).flat_map(encode));
        bytes
    }

    fn triangles(assets: &[Asset<Mesh>]) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for asset in assets {
            let mesh = asset.load(&Diagnostics::default())?;
            let corner = |at: u32| (mesh.positions[at as usize], mesh.uvs[at as usize]);
            all.extend(mesh.triangles.iter().map(|it| format!("{:?}", it.map(corner))));
        }
        all.sort();
        Ok(all)
    }

    #[test]
    fn pieces_read_in_any_order_hold_the_whole_mesh() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.ply");
        for is_big in [false, true] {
            fs::write(&path, file(is_big)).unwrap();
            assert!(cut(&path, 50, 8).is_none());
            let mut pieces = cut(&path, 49, 8).unwrap().to_vec();
            pieces.rotate_left(3);
            assert_eq!(pieces.len(), 7);
            assert!(pieces[0].load(&Diagnostics::default()).unwrap().positions.len() <= 32);
            assert_eq!(
                triangles(&pieces).unwrap(),
                triangles(&[super::super::asset(&path)]).unwrap()
            );
        }
        fs::write(&path, &file(false)[..file(false).len() - 9]).unwrap();
        let error = triangles(&cut(&path, 49, 8).unwrap()).unwrap_err().to_string();
        assert!(error.contains("a.ply") && error.contains("truncated"), "{error}");
    }
}
