//! A worker's dealings with work units: the light that it adds, and the records that it ends.

use sheaf_film::Fault;
use sheaf_math::{Lanes, Mask, Real, Rgb};
use sheaf_transport::sums::{Receipt, account_of};
use sheaf_transport::{Feature, Label};

use super::{Shared, path_of};
use crate::learning::Gain;
use crate::trail::Mark;
use crate::units::Units;

#[derive(Default)]
pub struct Ledger {
    /// For each account, the change in its live records since the last settlement.
    changes: Vec<i32>,
    /// The accounts that may have one.
    touched: Vec<usize>,
    pub sums: Sums,
    /// The slots that have been given light which is not a number.
    pub spoiled: Vec<u32>,
    /// The light that the guide is to learn from, until that is collected.
    pub gains: Vec<Gain>,
}

/// What has become of all the light.
#[derive(Clone, Copy, Default)]
pub struct Sums {
    pub nans: u64,
    pub saturations: u64,
    /// The quanta of all channels that were kept, and that the clamp removed.
    pub light: [i128; 2],
}

impl Ledger {
    /// Adds the light that a ray of this `kind` has found after so many events, which has a `label`.
    #[inline(always)]
    pub fn add_light(
        &mut self,
        Shared { units, integrator, trail, .. }: &Shared,
        [slot, kind, depth]: [u32; 3],
        light: Rgb,
        label: impl Fn() -> Label + Copy,
    ) {
        let Receipt { quanta, removed, fault } =
            units.sums(slot).add_light(integrator, (kind, light), label);
        let kept = quanta[0] + quanta[1] + quanta[2];
        self.sums.light[0] += i128::from(kept);
        self.sums.light[1] += i128::from(removed);
        if fault != Fault::None {
            self.note(slot, fault);
        }
        if integrator.rules.teaches {
            self.gains.push(Gain { path: path_of(units, slot), depth, quanta: kept });
        } else if let Some(trail) = trail {
            let category = integrator.art.role::<f32>(label().source()).category;
            trail.note(units, slot, Mark::Light(quanta, category));
        }
    }

    #[cold]
    fn note(&mut self, slot: u32, fault: Fault) {
        self.sums.nans += u64::from(fault == Fault::Nan);
        self.sums.saturations += u64::from(fault == Fault::Saturated);
        self.spoiled.extend((fault == Fault::Nan).then_some(slot));
    }

    /// Adds the `feature` of each of some `lanes` to its `slot`.
    #[inline(always)]
    pub fn add_features<F: Real>(
        &mut self,
        units: &Units,
        slot: F::Uint,
        (feature, lanes): &(Feature<F>, F::Mask),
    ) {
        let quanta = units.scales().quantize(feature);
        for lane in lanes.lanes() {
            units.sums(slot.lane(lane)).add_feature(quanta.lane(lane));
        }
    }

    #[inline(always)]
    pub fn add_alpha(&mut self, units: &Units, slot: u32, alpha: f32) {
        units.sums(slot).add_alpha(alpha);
    }

    /// Notes that a record of this slot has begun to outlive its step (1), or has ended (-1).
    #[inline(always)]
    pub fn count(&mut self, slot: u32, change: i32) {
        let account = account_of(slot);
        if account >= self.changes.len() {
            self.changes.resize(account + 1, 0);
        }
        if self.changes[account] == 0 {
            self.touched.push(account);
        }
        self.changes[account] += change;
    }

    /// Tells the units. Every record that was counted as ended must have added all its light.
    pub fn settle(&mut self, units: &Units) {
        for account in self.touched.drain(..) {
            match std::mem::take(&mut self.changes[account]) {
                0 => {}
                change => units.settle(account, change.into()),
            }
        }
    }
}
