//! The integrator, as stages over a path record.
//!
//! Invariant: light sampling, MIS, roulette and path classes live here and nowhere else. A stage
//! takes records and returns records; it never traces a ray, writes a pixel or waits. A path's
//! records depend only on its own, so they may be processed in any order and any company.
//!
//! Internal to Sheaf: this interface may change in any release.

#![no_std]

mod art;
pub mod class;
mod departure;
mod direct;
mod features;
mod glimpse;
mod guide;
mod hair;
mod media;
mod meeting;
mod path;
mod photons;
mod refraction;
mod shade;
mod shadows;
mod simplify;
mod spray;
mod stages;
mod subsurface;
pub mod sums;
mod surroundings;
mod waiter;

use sheaf_kernel::art::Art;
use sheaf_kernel::camera::Camera;
use sheaf_kernel::closure::Tables;
use sheaf_kernel::light::Lights;
use sheaf_kernel::medium::Media;
use sheaf_kernel::shader::Shaders;

pub use art::Label;
pub use features::Feature;
pub use glimpse::Glimpsed;
pub use guide::{BEACONS, Beacon, District, Guide, Lesson, SIDES};
pub use media::{Beam, Dimmed, Event, Flight, Flown, Scattered};
pub use path::{Path, Seed, Shadow};
pub use photons::{BUCKET, Photon, Photons, Target, Turn};
pub use refraction::{Audit, Link, Linked, strategy};
pub use shade::{Records, Shaded};
pub use shadows::Attenuated;
pub use subsurface::{Clearing, Dive, Flesh, Met, Probe, Scan, Strode, Walk};
pub use surroundings::Surroundings;
pub use waiter::{Errand, Waiter};

/// All that the stages read. It does not change within an iteration.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Integrator<'a> {
    /// The camera.
    pub camera: Camera<'a>,
    /// The materials.
    pub shaders: Shaders<'a>,
    /// The closures' tables.
    pub tables: Tables<'a>,
    /// The lights.
    pub lights: Lights<'a>,
    /// The media.
    pub media: Media<'a>,
    /// A lighter's controls.
    pub art: Art<'a>,
    /// The photons.
    pub photons: Photons<'a>,
    /// Where scattered rays do best to go.
    pub guide: Guide<'a>,
    /// What the camera is in.
    pub around_camera: Surroundings,
    /// The settings.
    pub rules: Rules,
}

sheaf_kernel::view!(Integrator {
    camera, shaders, tables, lights, media, art, photons, guide; around_camera, rules
});

/// The settings that affect paths.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// Chooses the noise.
    pub seed: u32,
    /// The most scattering events on a path.
    pub max_depth: u32,
    /// Whether those in media count towards that.
    pub counts_collisions: bool,
    /// The most of them in media.
    pub max_collisions: u32,
    /// The most that one contribution may add to a channel; infinite for no limit.
    pub clamp: f32,
    /// A bit for each [`class`] whose light is kept.
    pub classes: u32,
    /// Filters textures by each ray's own cone, not by the camera's.
    pub ray_cones: bool,
    /// Lifts rays that skim a coarse mesh, so that it does not shadow itself along its facets.
    pub rounds_meshes: bool,
    /// Whether anything moves, so that paths need a time.
    pub moves: bool,
    /// Every ray is at the middle of the shutter.
    pub is_frozen: bool,
    /// Paths note their [features](Feature), and tell diffuse light from the rest.
    pub features: bool,
    /// Fades the anisotropy of long walks.
    pub similarity: bool,
    /// Uses decomposition tracking, in a build that has it.
    pub decomposition: bool,
    /// Uses residual ratio tracking, and not plain ratio tracking.
    pub residual: bool,
    /// Samples lights along stretches of thin media.
    pub equiangular: bool,
    /// Whether what media take from a camera ray adds to alpha: there are some, and not all are held out.
    pub media_cover: bool,
    /// Rays only look for where they stop, so media scatter all that they would absorb.
    pub stops_in_media: bool,
    /// Whether a shadow ray can pass a surface at which a medium begins or ends.
    pub has_boundaries: bool,
    /// A bit for each [`strategy`] that connects through refractive boundaries.
    pub connections: u32,
    /// The least density, per steradian, of a light sample that those are tried for.
    pub sharpness: f32,
    /// Lights are chosen by where a point is.
    pub is_local: bool,
    /// Paths are only learned from: light samples are [tallied](Shadow::tally), and photons land even if they have not bounced.
    pub learns: bool,
    /// Beside that: they leave [lessons](Lesson) for the guide instead, and a shadow ray's tally is the depth of its vertex.
    pub teaches: bool,
    /// Wide rays meet simplified surfaces.
    pub simplifies: bool,
    /// The most that their light may add to a channel at once.
    pub indirect_clamp: f32,
    /// Paths gather photons.
    pub gathers: bool,
    /// Paths are photons.
    pub throws: bool,
    /// Walks under a surface cross empty shells in one step.
    pub shells: bool,
    /// Light diffuses under all skin, whatever its material asks.
    pub diffuses: bool,
    /// The corners of a box around the glass that holds media and casts shadows.
    pub vessels: [[f32; 3]; 2],
}
