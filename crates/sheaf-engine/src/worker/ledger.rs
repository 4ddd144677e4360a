//! A worker's dealings with work units: the light that it adds, and the records that it ends.

use sheaf_film::{FEATURE_QUANTA, Fault, quantize_alpha};
use sheaf_kernel::art::Art;
use sheaf_kernel::ray::LATE;
use sheaf_math::{Lanes, Mask, Real, Rgb, Vec3, select};
use sheaf_transport::{Feature, Label, diffuse_share};

use super::Shared;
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
    /// Adds the light that a ray of this `kind` has found, which has a `label`.
    #[inline(always)]
    pub fn add_light(
        &mut self,
        Shared { units, integrator, trail, .. }: &Shared,
        (slot, kind): (u32, u32),
        mut light: Rgb,
        label: impl FnOnce() -> Label,
    ) {
        if kind & LATE != 0
            && let Some(kept) = integrator.clamped(light)
        {
            self.sums.light[1] += units
                .fixed_point()
                .quantize((light - kept).to_array())
                .0
                .map(i128::from)
                .iter()
                .sum::<i128>();
            light = kept;
        }
        let (quanta, fault) = units.fixed_point().quantize(light.to_array());
        self.sums.light[0] += i128::from(quanta[0] + quanta[1] + quanta[2]);
        if fault != Fault::None {
            self.note(slot, fault);
        }
        units.add(slot, 0, quanta);
        if let Some(trail) = trail {
            let category = integrator.art.role::<f32>(label().source()).category;
            return trail.note(units, slot, Mark::Light(quanta, category));
        }
        if units.cells().count() == 0 {
            return;
        }
        let label = label();
        if let Some([cell, ..]) = units.cells().of_features(slot as usize & 1) {
            units.add_to_cell(slot, cell, share(quanta, diffuse_share(slot, &label)));
        }
        if units.cells().sorted() > 0 {
            sort(units, &integrator.art, (slot, quanta), &label);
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
        let Feature { albedo: Rgb { r, g, b }, normal: Vec3 { x, y, z }, distance } = *feature;
        let mut quanta = [F::Uint::from(0); 7];
        for (quanta, value) in
            quanta.iter_mut().zip([r, g, b, x, y, z, distance * units.distance().recip()])
        {
            let scaled = select(value.is_finite(), value, F::zero()).mul_add(FEATURE_QUANTA, 0.5);
            *quanta = scaled.clamp(-2e9, 2e9).floor().to_int();
        }
        for lane in lanes.lanes() {
            units.add_features(slot.lane(lane), quanta.lane(lane));
        }
    }

    #[inline(always)]
    pub fn add_alpha(&mut self, units: &Units, slot: u32, alpha: f32) {
        units.add(slot, 3, [quantize_alpha(alpha)]);
    }

    /// Notes that a record of this slot has begun to outlive its step (1), or has ended (-1).
    #[inline(always)]
    pub fn count(&mut self, slot: u32, change: i32) {
        let account = Units::account_of(slot);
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

/// These `shares` of some `quanta`.
#[inline(always)]
fn share([r, g, b]: [i64; 3], shares: Rgb) -> [i64; 3] {
    let of = |quanta: i64, share: f32| (quanta as f64 * f64::from(share)) as i64;
    [of(r, shares.r), of(g, shares.g), of(b, shares.b)]
}

/// Shares the `quanta` of a `slot` out among the cells of its layers, so that none is lost.
#[inline(never)]
fn sort(units: &Units, art: &Art, (slot, quanta): (u32, [i64; 3]), label: &Label) {
    units.add_to_stratum(slot, quanta);
    let (category, mut rest) = (art.role::<f32>(label.source()).category, quanta);
    let [Some(diffuse), Some(other)] =
        label.classes().map(|class| units.cells().of_light(category, class))
    else {
        return;
    };
    match label.diffuse.to_array() {
        [1.0, 1.0, 1.0] => return units.add_to_cell(slot, diffuse, quanta),
        shares if diffuse != other && shares != [0.0; 3] => {
            let part = share(quanta, label.diffuse);
            units.add_to_cell(slot, diffuse, part);
            rest = [0, 1, 2].map(|at| quanta[at] - part[at]);
        }
        _ => {}
    }
    units.add_to_cell(slot, other, rest);
}
