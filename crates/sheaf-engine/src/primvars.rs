//! Primvars that a material reads and none of its objects has.

use std::collections::{BTreeSet, HashSet};

use sheaf_geometry::World;
use sheaf_scene::{
    ALONG, Diagnostics, PTEX, REST_NORMAL, REST_POSITION, STRAND_RANDOM, Scene, Varying, suggestion,
};
use sheaf_shading::Materials;
use sheaf_trace::{Varyings, Wanted};

/// Names each, with the nearest that there is.
pub fn report_absent(
    world: &World,
    scene: &Scene,
    materials: &Materials,
    diagnostics: &Diagnostics,
) {
    if materials.varyings().iter().all(Vec::is_empty) {
        return;
    }
    let (names, used) = (world.primvar_names(), world.materials().collect::<HashSet<_>>());
    let all: BTreeSet<_> = names.iter().map(|&(_, name)| name).collect();
    for (id, varyings) in (0..).zip(materials.varyings()).filter(|(id, _)| used.contains(id)) {
        let has = |name: &&str| names.contains(&(Some(id), name)) || names.contains(&(None, name));
        for varying in varyings {
            if let Varying::Primvar(name) = varying
                && !has(&&**name)
                && ![REST_POSITION, REST_NORMAL, PTEX, ALONG, STRAND_RANDOM].contains(&&**name)
            {
                let hint = suggestion(name, all.iter().copied().filter(has));
                let message = format!(
                    "none of its objects has the primvar \"{name}\", so a fallback is used{hint}"
                );
                diagnostics.warn(&scene.materials[id as usize].name, message);
            }
        }
    }
}

/// The varyings that each material reads, as kernels ask for them.
pub struct Wishes {
    /// Where those of each material start, and where the last's end.
    starts: Vec<u32>,
    wanted: Vec<Wanted>,
}

impl Wishes {
    pub fn new(materials: &Materials, world: &World) -> Self {
        let (mut starts, mut wanted) = (vec![0], Vec::new());
        for varyings in materials.varyings() {
            wanted.extend(varyings.iter().map(|varying| world.wanted(varying)));
            starts.push(wanted.len() as u32);
        }
        Self { starts, wanted }
    }

    pub fn view(&self) -> Varyings<'_> {
        Varyings { starts: &self.starts, wanted: &self.wanted }
    }
}
