//! `sheaf check`.
//!
//! Invariant: it takes every step that `sheaf render` takes before its first ray, and writes no file.

use indicatif::{BinaryBytes, HumanCount};
use serde::Deserialize;
use sheaf_render::Scene;

use crate::arguments::SceneArguments;
use crate::{Result, print_table, render};

/// The part of the statistics that describes the scene.
#[derive(Deserialize)]
struct Statistics {
    engine: Contents,
}

#[derive(Deserialize)]
struct Contents {
    objects: u64,
    triangles: u64,
    lights: u64,
    geometry_bytes: u64,
}

pub fn run(arguments: &SceneArguments) -> Result {
    let render = render::build(Scene::load(&arguments.files, &arguments.options())?)?;
    let Statistics { engine: contents } = serde_json::from_str(&render.statistics())?;
    let [width, height] = render.size();
    print_table(&[
        ("image", format!("{width}x{height}, {} spp", render.spp())),
        ("objects", HumanCount(contents.objects).to_string()),
        ("triangles", HumanCount(contents.triangles).to_string()),
        ("lights", HumanCount(contents.lights).to_string()),
        ("geometry", BinaryBytes(contents.geometry_bytes).to_string()),
        ("warnings", render.diagnostics().len().to_string()),
    ])
}
