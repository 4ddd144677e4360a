//! What each object, material, texture and light has cost (Burley et al. 2018, section 5.2).
//!
//! Workers observe some of their steps, and each of those stands for several. Only whether rays reach an object at all is counted
//! in every step, since a few camera rays are enough to make it matter.
//!
//! Invariant: no worker waits for the tallies before its shift ends.

mod catalogue;
mod tables;

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

use sheaf_scene::{Scene, TextureId};
use sheaf_shading::{Lights, Materials};
use sheaf_store::lock;

use self::catalogue::Catalogue;
pub use self::tables::Tables;

/// The memory for each object, and for each light.
pub const TALLY_BYTES: u64 = size_of::<Tally>() as u64;
/// The hits up to which those of an object are counted exactly. One by a camera ray counts as all these.
const OFTEN: u8 = u8::MAX;

/// What a ray has done in an observed step.
#[derive(Clone, Copy)]
pub enum Deed {
    /// A camera ray has hit this object, or a scattered ray has, or a shadow ray.
    Seen(u32),
    Hit(u32),
    Shadowed(u32),
    /// A shadow ray has set out for this light, or has brought some of it.
    Cast(u32),
    Arrived(u32),
    /// This material has worked out this texture, or else some other part of its surface's program.
    Node(u32, Option<TextureId>),
}

/// A deed that stands for so many, and the seconds of them all.
#[derive(Clone, Copy)]
pub struct Charge {
    pub deed: Deed,
    pub weight: u32,
    pub seconds: f32,
}

/// An object's rays from the camera, from scattering and towards lights; or a light's that were cast, and that arrived.
#[derive(Clone, Copy, Default)]
struct Tally {
    rays: [u64; 3],
    seconds: f64,
}

#[derive(Default)]
struct Tallies {
    objects: Vec<Tally>,
    lights: Vec<Tally>,
    nodes: HashMap<(u32, Option<TextureId>), f64>,
}

pub struct Profile {
    pub catalogue: Catalogue,
    pub is_kept: bool,
    /// Some of the frame's rays were traced by another process.
    pub is_partial: bool,
    /// Every node is timed.
    pub is_deep: bool,
    reached: Vec<AtomicU8>,
    /// The objects that have yet to be reached often.
    rare: AtomicUsize,
    tallies: Mutex<Tallies>,
}

impl Profile {
    /// For a `scene` that has so many `objects`.
    pub fn new(scene: &Scene, objects: usize, (materials, lights): (&Materials, &Lights)) -> Self {
        let tallies = Tallies {
            objects: vec![Tally::default(); objects],
            lights: vec![Tally::default(); lights.len()],
            nodes: HashMap::new(),
        };
        Self {
            catalogue: Catalogue::new(scene, materials),
            is_kept: scene.settings.debug.statistics.unwrap_or(true),
            is_partial: scene.settings.part.is_some_and(|_| scene.settings.reference),
            is_deep: scene.settings.inspection.profiles,
            reached: (0..objects).map(|_| AtomicU8::new(0)).collect(),
            rare: objects.into(),
            tallies: Mutex::new(tallies),
        }
    }

    /// Whether there is anything left to learn from which objects rays [reach](Self::reach).
    #[inline(always)]
    pub fn is_curious(&self) -> bool {
        self.is_kept && self.rare.load(Relaxed) > 0
    }

    /// Notes that a ray has reached an `object`. Once that has happened often, it only reads.
    #[inline(always)]
    pub fn reach(&self, object: u32, is_camera_ray: impl FnOnce() -> bool) {
        if let Some(count) =
            self.reached.get(object as usize).filter(|count| count.load(Relaxed) < OFTEN)
        {
            let more = if is_camera_ray() { OFTEN } else { 1 };
            let before = count.update(Relaxed, Relaxed, |count| count.saturating_add(more));
            if before < OFTEN && before.saturating_add(more) == OFTEN {
                self.rare.fetch_sub(1, Relaxed);
            }
        }
    }

    /// Takes some `charges`, unless another worker is at that and these `can_wait`.
    pub fn take(&self, charges: &mut Vec<Charge>, can_wait: bool) {
        let Some(mut tallies) =
            (if can_wait { self.tallies.try_lock().ok() } else { Some(lock(&self.tallies)) })
        else {
            return;
        };
        let Tallies { objects, lights, nodes } = &mut *tallies;
        for Charge { deed, weight, seconds } in charges.drain(..) {
            let (table, number, kind) = match deed {
                Deed::Seen(object) => (&mut *objects, object, 0),
                Deed::Hit(object) => (&mut *objects, object, 1),
                Deed::Shadowed(object) => (&mut *objects, object, 2),
                Deed::Cast(light) => (&mut *lights, light, 0),
                Deed::Arrived(light) => (&mut *lights, light, 1),
                Deed::Node(material, texture) => {
                    *nodes.entry((material, texture)).or_default() += f64::from(seconds);
                    continue;
                }
            };
            if let Some(tally) = table.get_mut(number as usize) {
                tally.rays[kind] += u64::from(weight);
                tally.seconds += f64::from(seconds);
            }
        }
    }

    /// The memory of its tallies.
    pub fn bytes(&self) -> u64 {
        let tallies = lock(&self.tallies);
        (tallies.objects.len() + tallies.lights.len()) as u64 * TALLY_BYTES
    }
}
