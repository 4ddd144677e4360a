//! Cuts space into districts that hold as many examples as each other, so that they are small where light matters.

use glam::Vec3A;
use sheaf_kernel::kd;
use sheaf_math::Isa;
use sheaf_transport::{District, Guide, SIDES};

use super::beacons::Fit;
use super::lessons::Example;

/// The examples that have found light, for each district.
const EXAMPLES: usize = 1000;

/// The tables of a [`Guide`].
#[derive(Default)]
pub struct Districts {
    districts: Vec<District>,
    splits: Vec<u32>,
    firsts: [u32; 16],
}

impl Districts {
    pub fn new(mut examples: Vec<Example>, isa: Isa) -> Self {
        examples.sort_by_key(|example| example.side);
        let (mut all, mut rest) = (Self::default(), &mut examples[..]);
        for side in 0..SIDES {
            let own;
            (own, rest) =
                rest.split_at_mut(rest.partition_point(|example| example.side as usize == side));
            let (first, lit) =
                (all.districts.len(), own.iter().filter(|example| example.light > 0.0).count());
            let end = first + (lit / EXAMPLES).max(1);
            all.districts.resize(end, bytemuck::Zeroable::zeroed());
            all.splits.resize(end, 0);
            divide(own, (&mut all.districts[first..], &mut all.splits[first..]), isa);
            all.firsts[side + 1] = end as u32;
        }
        all
    }

    pub fn view(&self) -> Guide<'_> {
        Guide { districts: &self.districts, splits: &self.splits, firsts: self.firsts }
    }

    pub fn held(&self) -> u64 {
        (size_of_val(&*self.districts) + size_of_val(&*self.splits)) as u64
    }
}

/// Fills some `districts` from their `examples`, and the `splits` between them.
fn divide(examples: &mut [Example], (districts, splits): (&mut [District], &mut [u32]), isa: Isa) {
    if let [district] = districts {
        return *district = isa.run(Fit(examples));
    }
    let place = |example: &Example| Vec3A::from(example.place.to_array());
    let mean = examples.iter().map(place).sum::<Vec3A>() / examples.len() as f32;
    let axis =
        examples.iter().map(|example| (place(example) - mean).abs()).sum::<Vec3A>().max_position();
    let (middle, mut places) =
        (districts.len() / 2, Vec::from_iter(examples.iter().map(|example| place(example)[axis])));
    let rank = places.len() * middle / districts.len();
    let plane = if places.is_empty() {
        0.0
    } else {
        *places.select_nth_unstable_by(rank, f32::total_cmp).1
    };
    splits[middle - 1] = kd::split(axis, plane);
    // They are parted here, so that the order of their sums does not depend on the library.
    let mut count = 0;
    for at in 0..examples.len() {
        let is_below = place(&examples[at])[axis] < plane;
        examples.swap(count, at);
        count += usize::from(is_below);
    }
    let (examples, districts, splits) =
        (examples.split_at_mut(count), districts.split_at_mut(middle), splits.split_at_mut(middle));
    rayon::join(
        || divide(examples.0, (districts.0, splits.0), isa),
        || divide(examples.1, (districts.1, splits.1), isa),
    );
}
