//! Traversal on the CPU.
//!
//! Each ray is tested against sixteen boxes or triangles at once, and many rays advance in turn.
//! They wait in a queue for each kind of step, so a loop does one kind without a branch to
//! mispredict, and the memory that a ray needs next arrives while the others work.
//!
//! Invariant: a ray's hit is the first in the total order of hits, so neither the width of the
//! lanes, nor packets, nor the other rays can change it.

mod cone;
mod packet;
mod prefetch;
mod queue;
mod rounds;
mod tubes;

use bytemuck::Zeroable;
use sheaf_kernel::ray::{Hit, Ray};
use sheaf_math::{Lanes, Real, Vec3};
use sheaf_trace::walk::{Counters, Frontier, Outside, Space};

pub(crate) use self::packet::suits as suits_packets;
use self::packet::{Packet, Waiting};
use self::queue::WALKERS;
use self::tubes::Tubes;
use crate::World;

type Walker = sheaf_trace::walk::Walker<Vec<u32>, Vec<Outside>>;

/// How rays set out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    Singly,
    /// Each run of 32 is tried as a packet.
    InCones,
    /// From where their hits say that they had to wait.
    Resumed,
}

/// The rays at the starts of records, which are all alike to traversal.
#[derive(Clone, Copy)]
struct Rays<'a> {
    words: &'a [u32],
    stride: usize,
}

impl<'a> Rays<'a> {
    #[inline(always)]
    fn get(self, index: usize) -> &'a Ray {
        bytemuck::from_bytes(bytemuck::cast_slice(
            &self.words[index * self.stride..][..size_of::<Ray>() / 4],
        ))
    }

    /// A vector of them, from `first` on. Lanes past the end repeat the last.
    #[inline(always)]
    fn lanes<F: Real>(self, first: usize) -> Ray<F> {
        Ray::load_strided(&self.words[first * self.stride..], self.stride)
    }
}

/// One thread's means of tracing rays.
pub struct Tracer {
    walkers: Box<[Walker; WALKERS]>,
    frontier: Frontier,
    /// The origins and directions of the rays that have just entered objects, and their spaces.
    entered: [[Vec3; 2]; WALKERS],
    spaces: [Space; WALKERS],
    tubes: Tubes,
    waiting: Waiting,
    /// Rays pass through curves and particles.
    pub is_bald: bool,
    /// The work done so far.
    pub counters: Counters,
}

impl Default for Tracer {
    fn default() -> Self {
        let walkers = Box::new(core::array::from_fn(|_| Walker::default()));
        let (entered, spaces, tubes) = Zeroable::zeroed();
        Self {
            walkers,
            frontier: Frontier::default(),
            entered,
            spaces,
            tubes,
            waiting: Waiting::default(),
            is_bald: false,
            counters: Counters::default(),
        }
    }
}

impl Tracer {
    /// Finds a hit for each record, which must start with its [`Ray`]. With `cones`, each run of 32
    /// rays is tried as a packet. A shadow ray that is blocked gets some opaque hit, with `t = 0`.
    /// If the world [can wait](World::can_wait), the caller must hold a lease.
    #[inline(always)]
    pub fn trace<F: Real, R: bytemuck::Pod>(
        &mut self,
        world: &World,
        records: &[R],
        cones: bool,
        hits: &mut [Hit],
    ) {
        self.run::<F, R>(world, records, if cones { Start::InCones } else { Start::Singly }, hits);
    }

    /// Goes on with rays that have had to wait, given their [detached](World::detach) `hits`. Those
    /// that await nothing stay as they are.
    #[inline(always)]
    pub fn resume<F: Real, R: bytemuck::Pod>(
        &mut self,
        world: &World,
        records: &[R],
        hits: &mut [Hit],
    ) {
        self.run::<F, R>(world, records, Start::Resumed, hits);
    }

    #[inline(always)]
    fn run<F: Real, R: bytemuck::Pod>(
        &mut self,
        world: &World,
        records: &[R],
        start: Start,
        hits: &mut [Hit],
    ) {
        let rays = Rays { words: bytemuck::cast_slice(records), stride: size_of::<R>() / 4 };
        // A still world pays nothing for motion, and a cone knows nothing of time.
        match world.moves() {
            false => self.dispatch::<F, false>(world, rays, start, &mut hits[..records.len()]),
            true => self.dispatch::<F, true>(world, rays, start, &mut hits[..records.len()]),
        }
    }

    fn dispatch<F: Real, const MOVES: bool>(
        &mut self,
        world: &World,
        rays: Rays,
        start: Start,
        hits: &mut [Hit],
    ) {
        let Some(root) = world.traits.root else {
            return hits.fill(Hit::MISS);
        };
        if !world.is_tiny() || start == Start::Resumed {
            return F::outlined(
                #[inline(always)]
                || self.walk::<F, MOVES>(world, root, rays, start, hits),
            );
        }
        F::outlined(
            #[inline(always)]
            || {
                Packet::<F, MOVES>::new(world, &mut self.counters).trace(
                    root,
                    rays,
                    hits,
                    &mut self.waiting,
                )
            },
        );
    }
}
