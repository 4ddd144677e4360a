//! Builds the [k-d trees](sheaf_kernel::kd) that kernels search.
//!
//! Invariant: the tree follows from the items and their order, whatever the number of threads.

use glam::Vec3A;
use sheaf_kernel::kd::split;
use sheaf_math::Vec3;

/// The items of a subtree that is worth a thread.
const PARALLEL: usize = 1 << 14;

/// Puts `items` in the order of a tree whose cells hold up to `bucket`, and appends a word for each to `splits`.
pub fn arrange<T: Send>(
    items: &mut [T],
    bucket: u32,
    splits: &mut Vec<u32>,
    position: impl Fn(&T) -> Vec3 + Sync,
) {
    let first = splits.len();
    splits.resize(first + items.len(), 0);
    part(items, &mut splits[first..], bucket as usize, &|item| {
        Vec3A::from(position(item).to_array())
    });
}

fn part<T: Send>(
    items: &mut [T],
    splits: &mut [u32],
    bucket: usize,
    position: &(impl Fn(&T) -> Vec3A + Sync),
) {
    if items.len() <= bucket {
        return;
    }
    let sample = items.iter().step_by(items.len() / 64 + 1).map(position);
    let (low, high) = sample.fold((Vec3A::INFINITY, Vec3A::NEG_INFINITY), |(low, high), at| {
        (low.min(at), high.max(at))
    });
    let (axis, middle) = ((high - low).max_position(), items.len() / 2);
    let (below, median, _) = items
        .select_nth_unstable_by(middle, |a, b| position(a)[axis].total_cmp(&position(b)[axis]));
    let before = below.iter().map(|item| position(item)[axis]).fold(f32::NEG_INFINITY, f32::max);
    splits[middle - 1] = split(axis, before.midpoint(position(median)[axis]));
    let (is_large, (a, b), (of_a, of_b)) =
        (items.len() > PARALLEL, items.split_at_mut(middle), splits.split_at_mut(middle));
    let (mut first, mut second) =
        (|| part(a, of_a, bucket, position), || part(b, of_b, bucket, position));
    if is_large {
        rayon::join(first, second);
    } else {
        first();
        second();
    }
}

#[cfg(test)]
mod tests {
    use sheaf_kernel::kd::{locate, near};
    use sheaf_testkit::Random;

    use super::*;

    #[test]
    fn a_search_finds_what_brute_force_does() {
        let (mut random, mut splits) = (Random::new(4), vec![0; 3]);
        let mut points: Vec<Vec3> =
            (0..1001).map(|_| random.direction() * random.point().x).collect();
        arrange(&mut points, 4, &mut splits, |&point| point);
        for (at, &point) in (3..).zip(&points) {
            assert!((0..4).contains(&(at - locate(&splits, [3, 1004], 4, point))));
            let (is_near, mut found) = (|other: &&Vec3| (**other - point).length() < 0.2, 0);
            near(&splits, 3..1004, 4, (point, 0.2), |cell| {
                found += points[cell.start - 3..cell.end - 3].iter().filter(is_near).count()
            });
            assert_eq!(found, points.iter().filter(is_near).count());
        }
    }
}
