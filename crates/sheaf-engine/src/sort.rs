//! Sorting: rays before traversal, hits before shading (Burley et al. 2018, section 3.2).

use glam::Vec3A;
use sheaf_kernel::ray::Ray;
use sheaf_transport::Path;

/// Sorts records' numbers by 32-bit keys. Its storage is kept between uses.
#[derive(Default)]
pub struct Sorter {
    /// A key in the high half, and a number in the low.
    pairs: Vec<u64>,
    spare: Vec<u64>,
}

impl Sorter {
    /// The numbers of the keys, in their stable order. Digits in which no keys differ cost nothing.
    pub fn order(&mut self, keys: impl Iterator<Item = u32>) -> impl Iterator<Item = u32> {
        self.pairs.clear();
        self.pairs.extend(keys.zip(0u32..).map(|(key, at)| u64::from(key) << 32 | u64::from(at)));
        self.spare.resize(self.pairs.len(), 0);
        let first = self.pairs.first().copied().unwrap_or(0);
        let differing = self.pairs.iter().fold(0, |bits, pair| bits | (pair ^ first));
        for shift in [32, 40, 48, 56].into_iter().filter(|shift| differing >> shift & 255 != 0) {
            let digit = |pair: u64| (pair >> shift) as usize & 255;
            let mut starts = [0u32; 256];
            self.pairs.iter().for_each(|&pair| starts[digit(pair)] += 1);
            starts.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
            for &pair in &self.pairs {
                self.spare[starts[digit(pair)] as usize] = pair;
                starts[digit(pair)] += 1;
            }
            std::mem::swap(&mut self.pairs, &mut self.spare);
        }
        self.pairs.iter().map(|&pair| pair as u32)
    }
}

/// Which of the six half-axes a direction is nearest.
#[inline]
pub fn half_axis(ray: &Ray) -> usize {
    let direction = Vec3A::from(ray.direction.to_array());
    let axis = direction.abs().max_position();
    2 * axis + usize::from(direction[axis] < 0.0)
}

/// The keys that order rays of one half-axis by origin, then time, then direction.
pub fn ray_keys(paths: &[Path]) -> impl Iterator<Item = u32> {
    // The grid covers where a sample of the rays start, less outliers, which go to its edges.
    let origin = |path: &Path| Vec3A::from(path.ray.origin.to_array());
    let mut sample: Vec<_> = paths.iter().step_by(paths.len() / 256 + 1).map(origin).collect();
    let (mut low, mut size) = (Vec3A::ZERO, 0f32);
    for axis in (0..3).filter(|_| !paths.is_empty()) {
        sample.sort_unstable_by(|a, b| a[axis].total_cmp(&b[axis]));
        let outliers = sample.len() / 128;
        low[axis] = sample[outliers][axis];
        size = size.max(sample[sample.len() - 1 - outliers][axis] - low[axis]);
    }
    // Cells hold a few rays each, so that there is something left for time and direction to order.
    let cells = (1 << (paths.len().max(64).ilog2() / 3 - 1).min(7)) as f32;
    let axis = paths.first().map_or(0, |path| half_axis(&path.ray) / 2);
    paths.iter().map(move |path| {
        let cell = ((origin(path) - low) * (cells / size)).min(Vec3A::splat(cells - 1.0));
        let direction = path.ray.direction.to_array();
        let across = |turn: usize| direction[(axis + turn) % 3] / direction[axis].abs() * 8.0 + 8.0;
        let [u, v] = [1, 2].map(|turn| spread::<2>((across(turn) as u32).min(15)));
        let [x, y, z] = cell.to_array().map(|steps| spread::<3>(steps as u32));
        (x | y << 1 | z << 2) << 11 | ((path.ray.time * 8.0) as u32).min(7) << 8 | u | v << 1
    })
}

/// Moves bit `i` of a byte to bit `STRIDE * i`, for a Morton code.
#[inline]
pub fn spread<const STRIDE: u32>(byte: u32) -> u32 {
    let table = &const {
        let (mut table, mut at) = ([0; 256], 0);
        while at < 256 {
            table[at] = table[at >> 1] << STRIDE | at as u32 & 1;
            at += 1;
        }
        table
    };
    table[byte as usize & 255]
}

#[cfg(test)]
mod tests {
    use bytemuck::Zeroable;
    use sheaf_math::Vec3;
    use sheaf_math::hash::mix;

    use super::*;

    #[test]
    fn order_is_that_of_a_stable_sort() {
        for mask in [0, 0xff, 0x0f00_0300, u32::MAX] {
            let keys: Vec<u32> = (0..5000).map(|i| mix(i) & mask).collect();
            let mut expected: Vec<u32> = (0..5000).collect();
            expected.sort_by_key(|&at| keys[at as usize]);
            assert_eq!(Sorter::default().order(keys.into_iter()).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn origin_comes_before_time_and_time_before_direction() {
        let path = |x: f32, time: f32, slant: f32| {
            let ray = Ray::new(Vec3::new(x, 0.0, 0.0), Vec3::new(slant, 0.0, -1.0), 1);
            Path { ray: Ray { time, ..ray }, ..Path::zeroed() }
        };
        let paths =
            [path(9.0, 0.0, -0.5), path(0.0, 0.9, -0.5), path(0.0, 0.0, 0.5), path(0.0, 0.0, -0.5)];
        assert_eq!(half_axis(&paths[0].ray), 5);
        assert_eq!(Sorter::default().order(ray_keys(&paths)).collect::<Vec<_>>(), [3, 2, 1, 0]);
    }
}
