//! Small scenes, read from files as a user's would be. Expected values are worked out from
//! pbrt-v4's source.

mod bad_input;
mod geometry;
mod header;
mod lights;
mod looks;
mod motion;

use std::fs;

use sheaf_scene::{Content, Diagnostics, Material, Object, Result, Scene};
use tempfile::TempDir;

use crate::Context;

/// A PLY file of one triangle.
const PLY: &[u8] = b"ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\n\
    property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n\
    0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n";

/// A grey PFM image of one value.
fn pfm(width: usize, height: usize, value: f32) -> Vec<u8> {
    let header = format!("Pf\n{width} {height}\n-1\n").into_bytes();
    [header, value.to_le_bytes().repeat(width * height)].concat()
}

/// A folder of files.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    /// The scene of these files, and its diagnostics' messages.
    fn load(&self, names: &[&str]) -> Result<(Scene, Vec<String>)> {
        let diagnostics = Diagnostics::default();
        let (mut scene, mut context) = (Scene::default(), Context::new(&diagnostics));
        let outcome = names.iter().try_for_each(|name| {
            let path = self.0.path().join(name);
            context.enter(&path, name)?;
            super::read(&path, &mut scene, &mut context)?;
            context.leave();
            Ok(())
        });
        context.finish(outcome)?;
        Ok((scene, diagnostics.take().into_iter().map(|note| note.message).collect()))
    }

    fn read(&self, text: impl AsRef<[u8]>) -> Result<(Scene, Vec<String>)> {
        fs::write(self.0.path().join("scene.pbrt"), text).unwrap();
        self.load(&["scene.pbrt"])
    }

    /// A scene that must need no diagnostic.
    #[track_caller]
    fn clean(&self, text: &str) -> Scene {
        let (scene, notes) = self.read(text).unwrap();
        assert_eq!(notes, [""; 0]);
        scene
    }
}

#[track_caller]
fn clean(text: &str) -> Scene {
    Folder::new().clean(text)
}

/// A scene that must get one diagnostic, which holds `words`.
#[track_caller]
fn noted(text: &str, words: &str) -> Scene {
    let (scene, notes) = Folder::new().read(text).unwrap();
    assert!(matches!(&notes[..], [note] if note.contains(words)), "{text}: {notes:?}");
    scene
}

fn material<'s>(scene: &'s Scene, object: &Object) -> &'s Material {
    let Content::Surface { material, .. } = object.content else { panic!("{object:?}") };
    &scene[material]
}
