//! Copies the geometry of hits out of their pages, and into lanes.

use bytemuck::Zeroable;
use sheaf_geometry::World;
use sheaf_kernel::ray::{Cursor, Hit};
use sheaf_kernel::shader::REGISTERS;
use sheaf_kernel::shader::given::Varying;
use sheaf_kernel::surface::Facet;
use sheaf_math::{Lanes, MAX_WIDTH, Real};

use crate::prepared::Prepared;

/// Plain records on their way into lanes.
#[derive(Clone, Copy, Zeroable)]
pub struct Staging {
    cursors: [Cursor; MAX_WIDTH],
    pub facets: [Facet; MAX_WIDTH],
}

impl Staging {
    /// The hits with these numbers, a vector's worth at most. Their geometry is left in `facets`.
    #[inline(always)]
    pub fn fetch<F: Real>(
        &mut self,
        world: &World,
        hits: &[Hit],
        numbers: &[u32],
        time: impl Fn(usize) -> f32,
    ) -> Cursor<F> {
        if world.moves() {
            F::outlined(
                #[inline(always)]
                || self.fill(world, hits, numbers, |number| Some(time(number))),
            );
        } else {
            self.fill(world, hits, numbers, |_| None);
        }
        // Idle lanes repeat the last, so that they ask for no work of their own.
        for lane in numbers.len()..F::WIDTH {
            self.facets[lane] = self.facets[numbers.len() - 1];
        }
        Lanes::load(&self.cursors[..numbers.len()])
    }

    #[inline(always)]
    fn fill(
        &mut self,
        world: &World,
        hits: &[Hit],
        numbers: &[u32],
        time: impl Fn(usize) -> Option<f32>,
    ) {
        let world = world.view();
        for (lane, &number) in numbers.iter().enumerate() {
            let hit = &hits[number as usize];
            self.cursors[lane] = hit.at;
            world.fetch(hit, time(number as usize), &mut self.facets[lane]);
        }
    }

    /// Gives programs the varyings of the hits just fetched.
    #[inline(always)]
    pub fn give_varyings<F: Real>(
        &self,
        prepared: &Prepared,
        hits: &[Hit],
        numbers: &[u32],
        registers: &mut [F; REGISTERS],
    ) {
        let (world, wanted) = (prepared.world.view(), |lane: usize| {
            prepared.wishes.view().of(self.facets[lane].material)
        });
        let mut values = [Varying::zeroed(); MAX_WIDTH];
        for slot in 0..(0..numbers.len()).map(|lane| wanted(lane).len()).max().unwrap_or(0) {
            for (lane, &number) in numbers.iter().enumerate() {
                if let Some(&varying) = wanted(lane).get(slot) {
                    values[lane] =
                        world.varying(varying, &hits[number as usize], &self.facets[lane]);
                }
            }
            Varying::<F>::load(&values[..numbers.len()]).give(slot, registers);
        }
    }
}
