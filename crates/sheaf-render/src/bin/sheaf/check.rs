//! `sheaf check`.
//!
//! Invariant: it takes every step that `sheaf render` takes before its first ray, and writes only to the cache.

use indicatif::{BinaryBytes, HumanCount};
use serde::Deserialize;
use sheaf_render::{Options, Render, Scene};

use crate::arguments::SceneArguments;
use crate::reader::{Warnings, each_render};
use crate::{Result, print_table};

/// The part of the statistics that describes the scene.
#[derive(Deserialize)]
struct Statistics {
    engine: Contents,
}

#[derive(Deserialize)]
struct Contents {
    objects: u64,
    declared_triangles: u64,
    declared_segments: u64,
    declared_particles: u64,
    volumes: u64,
    lights: u64,
    geometry_bytes: u64,
}

pub fn run(arguments: &SceneArguments) -> Result {
    let warnings = &mut Warnings::default();
    report(arguments, arguments.options(), warnings).inspect_err(|_| {
        // Missing textures fail the check, but need not hide what else there is to say.
        let _ = report(arguments, arguments.options().set("allow_missing=true"), warnings);
    })
}

/// Prints the warnings of all passes and frames, and a table about the last.
fn report(arguments: &SceneArguments, options: Options, warnings: &mut Warnings) -> Result {
    let (mut table, mut passes) = (Vec::new(), Vec::new());
    let plan = |scene: &Scene, pass: Option<&str>| {
        passes.extend(pass.map(|name| ("pass", name.to_owned())));
        let only = scene.frame().filter(|_| arguments.frames.is_none());
        let note = only
            .map_or(String::new(), |frame| format!(" (only {frame} is checked without --frames)"));
        let frames =
            scene.frame_range().map(|[first, last]| ("frames", format!("{first}-{last}{note}")));
        Ok(Some(scene.cameras().map(|name| ("camera", name.to_owned())).chain(frames).collect()))
    };
    let work = |rows: Vec<_>, render: &mut Render, _: &mut Warnings| {
        let Statistics { engine: contents } = serde_json::from_str(&render.statistics())?;
        let [width, height] = render.size();
        table = rows;
        table.extend([
            ("image", format!("{width}x{height}, {} spp", render.spp())),
            ("objects", HumanCount(contents.objects).to_string()),
            ("triangles", HumanCount(contents.declared_triangles).to_string()),
            ("lights", HumanCount(contents.lights).to_string()),
            ("geometry", BinaryBytes(contents.geometry_bytes).to_string()),
        ]);
        let rare = [
            ("curve segments", contents.declared_segments),
            ("particles", contents.declared_particles),
            ("volumes", contents.volumes),
        ];
        table.extend(
            rare.into_iter()
                .filter(|row| row.1 > 0)
                .map(|(name, count)| (name, HumanCount(count).to_string())),
        );
        Ok(())
    };
    each_render((arguments, options), warnings, plan, work)?;
    passes.dedup();
    table.extend(passes);
    table.push(("warnings", warnings.count().to_string()));
    print_table(&table)
}
