//! Renders the picture's samples on a card.
//!
//! One thread feeds it, beside the workers. Those start no paths: they expand parts, add units to the film, and finish the records
//! that the card hands over.
//!
//! Invariant: it changes no pixel. The card runs the workers' integrator, on the same records and into the same integers.

mod accounts;
mod buffers;
mod feeder;
mod mirror;

use std::sync::atomic::Ordering::Relaxed;

use rayon::ThreadPool;
use sheaf_card::{Card, Packing};
use sheaf_kernel::view::{View, Visitor};
use sheaf_scene::{Device as Asked, Diagnostics, Output, Result, Scene, Settings};
use sheaf_wave::{Job, Key, Queue, Wave};

use self::buffers::Buffers;
use self::feeder::Feeder;
use self::mirror::Mirror;
use crate::depot::Depot;
use crate::prepared::Prepared;
use crate::statistics::Counts;
use crate::worker::Shared;

/// The most of the host's memory that records take on their way to a card and back.
pub const HOST_BYTES: u64 = 48 << 20;

/// A card, and what stays on it between passes.
pub struct Device {
    card: Card,
    buffers: Buffers,
    mirror: Option<Mirror>,
}

/// The card that a `scene` asks for, unless it asks for what that cannot do. A scene and its plate get half each.
pub fn open(scene: &Scene, diagnostics: &Diagnostics) -> Result<Option<Card>> {
    let settings = &scene.settings;
    let card = match (settings.debug.emulated_card, settings.device) {
        (Some(bytes), _) => Card::emulated(bytes),
        (None, Asked::Cuda) => Card::cuda()?,
        (None, Asked::Cpu) => return Ok(None),
    };
    let lacking = [
        (settings.outputs.has(Output::Deep), "deep colour"),
        (settings.outputs.need_costs(), "the layers of costs"),
        (settings.inspection.is_unlit(), "override shaders that need no lights"),
        (settings.inspection.profiles, "a profile of shader nodes"),
    ];
    let lacking =
        Vec::from_iter(lacking.into_iter().filter_map(|(is_asked, what)| is_asked.then_some(what)));
    lacking.iter().for_each(|what| decline(what, diagnostics));
    let card = if settings.is_plate || scene.art.plate.is_some() { card.half()? } else { card };
    Ok(lacking.is_empty().then_some(card))
}

fn decline(what: &str, diagnostics: &Diagnostics) {
    diagnostics.warn(
        "device",
        format!("the card cannot yet render {what}, so the CPU renders this frame"),
    );
}

impl Device {
    /// Takes a `card` for a frame, unless that is too much for it.
    pub fn new(
        card: Card,
        prepared: &Prepared,
        settings: &Settings,
        diagnostics: &Diagnostics,
    ) -> Result<Option<Self>> {
        let integrator = prepared.integrator();
        let (queues, most) = (Job::queues(&integrator), (Key::QUEUES - Queue::Hit as usize) / 2);
        if queues > Key::QUEUES {
            decline(&format!("over {most} different shader programs"), diagnostics);
            return Ok(None);
        }
        if integrator.rules.connections != 0 {
            diagnostics.warn("device", "the card cannot yet make connections through glass, so the CPU finishes the paths that need one");
        }
        Ok(Some(Self {
            buffers: Buffers::new(&card, prepared, settings, queues)?,
            card,
            mirror: None,
        }))
    }

    /// What its card is called.
    pub fn name(&self) -> &str {
        self.card.name()
    }

    /// The most units that it can have in flight.
    pub fn accounts(&self) -> usize {
        self.buffers.accounts
    }

    /// Feeds the card until the units are done, with help from a `pool`. Returns its work, and the light that it has kept and removed.
    pub fn run(
        &mut self,
        shared: &Shared,
        depot: &Depot,
        pool: &ThreadPool,
    ) -> Result<(Counts, [i128; 2])> {
        let (Prepared { world, programs, wishes, .. }, buffers) = (shared.prepared, &self.buffers);
        let (mut integrator, mut geometry) = (shared.integrator, world.view());
        let (images, strays) =
            (&mut integrator.shaders.images, shared.integrator.shaders.images.strays);
        (images.texels, images.places, images.marks, images.wanted) = Default::default();
        (geometry.lines, geometry.places, geometry.marks) = Default::default();
        let (varyings, wave, scales) = (wishes.view(), Wave::default(), *shared.units.scales());
        let mut job = Job { integrator, geometry, varyings, programs, wave, scales };

        let mut tables = Weigher(0);
        job.show(&mut tables);
        let free = self.card.free_bytes()?;
        let mirror =
            match self.mirror.take().filter(|mirror| mirror.is_of(world) && tables.0 < free) {
                Some(mirror) => self.mirror.insert(mirror),
                // The tables grow as more is learned.
                None => {
                    self.mirror.insert(Mirror::new(&self.card, world, tables.0 + tables.0 / 4)?)
                }
            };
        job.geometry.shift = mirror.shift();

        let (blocks, mut packing) = (&mirror.blocks, Packing::new(&self.card, &job));
        let (images, geometry) = (&job.integrator.shaders.images, &job.geometry);
        packing.lend(&geometry.lines, &blocks.arena);
        packing.lend(&images.texels, &blocks.arena);
        for (places, marks) in
            [(&geometry.places, &geometry.marks), (&images.places, &images.marks)]
        {
            packing.lend(places, &blocks.places);
            packing.lend(marks, &blocks.marks);
        }
        packing.lend(&geometry.roots, &blocks.roots);
        packing.lend(&job.wave.demands, &blocks.demands);
        packing.lend(&images.strays, &buffers.strays);
        buffers.lend(&job.wave, &mut packing)?;
        let shipment = packing.ship()?;

        let mut feeder =
            Feeder::new((shared, depot), (&shipment, buffers), (blocks, &mut mirror.tenancy));
        pool.in_place_scope(|scope| feeder.run(scope))?;
        for (stray, found) in strays.iter().zip(buffers.strays.take::<u8>(strays.len())?) {
            stray.fetch_or(found, Relaxed);
        }
        Ok(feeder.into_work())
    }
}

/// Adds up the memory that tables take on a card, which allocates in steps.
struct Weigher(u64);

impl Visitor for Weigher {
    fn table<T>(&mut self, table: &&[T]) {
        self.0 += size_of_val(*table).next_multiple_of(512) as u64;
    }
}
