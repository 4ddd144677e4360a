//! Meshes, images and shot files, read from disk as a user would give them.

mod budget;
mod colour;
mod displacement;
mod files;
mod fuzz;
mod gltf;
mod grooms;
mod images;
mod looks;
mod obj;
mod overrides;
mod per_face;
mod ply;
mod ptex;
mod shapes;
mod shot;
mod usd;

use std::path::PathBuf;
use std::sync::Arc;

use glam::Vec3;
use sheaf_scene::{Content, Diagnostics, Material, Mesh, Result, Scene, Shape};

/// A folder of files, and the diagnostics of reading them.
struct Folder {
    root: tempfile::TempDir,
    diagnostics: Diagnostics,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder =
            Self { root: tempfile::tempdir().unwrap(), diagnostics: Diagnostics::default() };
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    fn load(&self, names: &[&str], overrides: &[&str]) -> Result<Scene> {
        let paths: Vec<_> = names.iter().map(|name| self.path(name)).collect();
        let overrides: Vec<_> = overrides.iter().map(ToString::to_string).collect();
        sheaf_import::load(&paths, &overrides, &self.diagnostics)
    }

    fn notes(&self) -> String {
        self.diagnostics.take().iter().map(|note| format!("{note}\n")).collect()
    }
}

/// The mesh and the material of the object at `index`.
fn surface(scene: &Scene, index: usize) -> (Arc<Mesh>, &Material) {
    let Content::Surface { shape, material, .. } = scene.objects[index].content else { panic!() };
    let Shape::Mesh(mesh) = &scene[shape] else { panic!() };
    (mesh.load(&Diagnostics::default()).unwrap(), &scene[material])
}

/// Each triangle's normal, as long as its area.
fn areas(mesh: &Mesh) -> Vec<Vec3> {
    let corners = mesh.triangles.iter().map(|t| t.map(|i| Vec3::from(mesh.positions[i as usize])));
    corners.map(|[a, b, c]| (b - a).cross(c - a) / 2.0).collect()
}

#[track_caller]
fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} not all in:\n{text}");
}
