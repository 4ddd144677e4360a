//! The tallies as named rows, with the dearest first.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use serde::Serialize;
use sheaf_geometry::Item;
use sheaf_store::lock;

use super::{OFTEN, Tallies, Tally};
use crate::prepared::Prepared;

/// An object is a candidate for culling if it has no more than this share of all hits.
const RARE: f64 = 1e-5;

/// What each thing has cost. Seconds are those of all workers together.
#[derive(Serialize)]
pub struct Tables<'a> {
    objects: Vec<Object<'a>>,
    materials: Vec<Material<'a>>,
    textures: Vec<Texture<'a>>,
    lights: Vec<Light<'a>>,
    nodes: Vec<Node<'a>>,
    culling: Vec<Candidate<'a>>,
}

#[derive(Serialize)]
struct Object<'a> {
    name: &'a str,
    material: &'a str,
    instances: u64,
    primitives: u64,
    bytes: u64,
    building_seconds: f64,
    seconds: f64,
    camera_hits: u64,
    scattered_hits: u64,
    shadow_hits: u64,
}

#[derive(Serialize)]
struct Material<'a> {
    name: &'a str,
    bytes: u64,
    program_seconds: f64,
    seconds: f64,
    hits: u64,
}

#[derive(Serialize)]
struct Texture<'a> {
    name: &'a str,
    bytes: u64,
    resident_bytes: u64,
    seconds: f64,
    hits: u64,
}

#[derive(Default, Serialize)]
struct Light<'a> {
    name: &'a str,
    bytes: u64,
    seconds: f64,
    samples: u64,
    hits: u64,
}

#[derive(Serialize)]
struct Node<'a> {
    material: &'a str,
    node: &'a str,
    file: Option<&'a str>,
    /// How many alike the material has.
    count: u64,
    seconds: f64,
}

#[derive(Serialize)]
struct Candidate<'a> {
    name: &'a str,
    bytes: u64,
    hits: u8,
}

impl<'a> Tables<'a> {
    /// The memory that making a row takes.
    pub(crate) const ROW_BYTES: u64 = (size_of::<Item>() + 2 * size_of::<Object>()) as u64;

    /// Each has the first so many `rows` by its own measure, and as many by its other one.
    pub(crate) fn new(prepared: &'a Prepared, rows: usize) -> Self {
        let (tallies, items) = (&*lock(&prepared.profile.tallies), &prepared.world.inventory());
        let materials = materials(prepared, tallies, items);
        Self {
            objects: dearest(
                objects(prepared, tallies, items),
                rows,
                [|it| it.bytes as f64, |it| it.seconds],
            ),
            textures: dearest(
                textures(prepared, tallies, &materials),
                rows,
                [|it| it.bytes as f64, |it| it.seconds],
            ),
            materials: dearest(
                materials.into_values().collect(),
                rows,
                [|it| it.program_seconds, |it| it.seconds],
            ),
            lights: dearest(
                lights(prepared, tallies),
                rows,
                [|it| it.seconds, |it| it.bytes as f64],
            ),
            nodes: dearest(nodes(prepared, tallies), rows, [|it| it.seconds; 2]),
            culling: dearest(candidates(prepared, tallies, items), rows, [|it| it.bytes as f64; 2]),
        }
    }
}

/// Those that are among so many `rows` by either of two `measures`, in the order of the first.
fn dearest<T>(mut all: Vec<T>, rows: usize, [first, second]: [fn(&T) -> f64; 2]) -> Vec<T> {
    let by = |measure: fn(&T) -> f64| move |a: &T, b: &T| measure(b).total_cmp(&measure(a));
    if all.len() > 2 * rows {
        all.select_nth_unstable_by(rows, by(first));
        all[rows..].select_nth_unstable_by(rows, by(second));
        all.truncate(2 * rows);
    }
    all.sort_by(|a, b| by(first)(a, b).then(by(second)(a, b)));
    all
}

fn objects<'a>(
    Prepared { world, profile, .. }: &'a Prepared,
    tallies: &Tallies,
    items: &[Item],
) -> Vec<Object<'a>> {
    let row = |item: &Item| {
        let Tally { rays: [camera_hits, scattered_hits, shadow_hits], seconds } =
            tallies.objects[item.object as usize];
        Object {
            name: world.name(item.object),
            material: &profile.catalogue.materials[item.material as usize],
            instances: item.instances,
            primitives: item.primitives,
            bytes: item.bytes,
            building_seconds: item.seconds,
            seconds,
            camera_hits,
            scattered_hits,
            shadow_hits,
        }
    };
    items.iter().map(row).collect()
}

/// Those that any object has, by their numbers.
fn materials<'a>(
    prepared: &'a Prepared,
    tallies: &Tallies,
    items: &[Item],
) -> BTreeMap<u32, Material<'a>> {
    let mut rows = BTreeMap::new();
    for &Item { object, material, .. } in items {
        let name = &prepared.profile.catalogue.materials[material as usize];
        let row = rows.entry(material).or_insert_with(|| Material {
            name,
            bytes: prepared.materials.bytes_of(material as usize),
            program_seconds: 0.0,
            seconds: 0.0,
            hits: 0,
        });
        let Tally { rays: [camera, scattered, _], seconds } = tallies.objects[object as usize];
        (row.seconds, row.hits) = (row.seconds + seconds, row.hits + camera + scattered);
    }
    for (&(material, _), seconds) in &tallies.nodes {
        rows.entry(material).and_modify(|row| row.program_seconds += seconds);
    }
    rows
}

/// The tiles of one node share its time and its hits evenly.
fn textures<'a>(
    prepared: &'a Prepared,
    tallies: &Tallies,
    materials: &BTreeMap<u32, Material>,
) -> Vec<Texture<'a>> {
    let catalogue = &prepared.profile.catalogue;
    let row = |(name, [bytes, resident_bytes]): (&'a String, [u64; 2])| Texture {
        name,
        bytes,
        resident_bytes,
        seconds: 0.0,
        hits: 0,
    };
    let mut rows: Vec<_> = catalogue.files.iter().zip(prepared.images.sizes()).map(row).collect();
    for (&number, material) in materials {
        let mut nodes = Vec::from_iter(
            prepared.materials.runs()[number as usize].iter().filter_map(|run| run.origin),
        );
        nodes.sort_unstable();
        nodes.dedup();
        for node in nodes {
            let (files, seconds) = (
                &catalogue.nodes[&node].files,
                tallies.nodes.get(&(number, Some(node))).copied().unwrap_or(0.0),
            );
            for &file in files {
                rows[file].seconds += seconds / files.len() as f64;
                rows[file].hits += material.hits / files.len() as u64;
            }
        }
    }
    rows.retain(|row| row.bytes > 0 || row.hits > 0);
    rows
}

/// The emitters of an object are one row, and so are all glowing media.
fn lights<'a>(
    Prepared { world, lights, profile, .. }: &'a Prepared,
    tallies: &Tallies,
) -> Vec<Light<'a>> {
    let (own, emitters) = (&profile.catalogue.lights, world.emitter_count() as usize);
    let each = lights.bytes().saturating_sub(
        (emitters..emitters + own.len()).map(|light| lights.map_bytes(light)).sum(),
    ) / lights.len().max(1) as u64;
    let mut rows = BTreeMap::<_, Light>::new();
    for (number, &Tally { rays: [samples, hits, _], seconds }) in tallies.lights.iter().enumerate()
    {
        let (key, name, bytes) = match number.checked_sub(emitters).map(|number| own.get(number)) {
            None => {
                let object = world.owner_of(number as u32);
                ((0, object as usize), world.name(object), each)
            }
            Some(Some(name)) => ((1, number), &**name, each + lights.map_bytes(number)),
            Some(None) => ((2, 0), "glowing media", each),
        };
        let row = rows.entry(key).or_default();
        *row = Light {
            name,
            bytes: row.bytes + bytes,
            seconds: row.seconds + seconds,
            samples: row.samples + samples,
            hits: row.hits + hits,
        };
    }
    rows.into_values().collect()
}

/// The nodes of a material that do the same are one row.
fn nodes<'a>(Prepared { profile, .. }: &'a Prepared, tallies: &Tallies) -> Vec<Node<'a>> {
    let (catalogue, mut rows) = (&profile.catalogue, BTreeMap::new());
    for (&(number, id), seconds) in &tallies.nodes {
        let Some(id) = id.filter(|_| profile.is_deep) else { continue };
        let (material, node) = (&catalogue.materials[number as usize], &catalogue.nodes[&id]);
        let file = node.files.first().map(|&file| &*catalogue.files[file]);
        let row = rows.entry((number, &node.kind, file)).or_insert(Node {
            material,
            node: &node.kind,
            file,
            count: 0,
            seconds: 0.0,
        });
        (row.count, row.seconds) = (row.count + 1, row.seconds + seconds);
    }
    rows.into_values().collect()
}

/// The objects that give no light, that the camera does not see, and that almost no other ray has reached.
fn candidates<'a>(
    Prepared { world, profile, .. }: &'a Prepared,
    tallies: &Tallies,
    items: &[Item],
) -> Vec<Candidate<'a>> {
    let all: u64 = tallies.objects.iter().flat_map(|tally| tally.rays).sum();
    let candidate = |item: &Item| {
        let hits = profile.reached[item.object as usize].load(Relaxed);
        let is_rare =
            all > 0 && !profile.is_partial && hits < OFTEN && f64::from(hits) <= RARE * all as f64;
        (is_rare && !item.emits).then(|| Candidate {
            name: world.name(item.object),
            bytes: item.bytes,
            hits,
        })
    };
    items.iter().filter_map(candidate).collect()
}
