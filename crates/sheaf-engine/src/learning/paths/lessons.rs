//! Joins each turn of a pilot to the light that it went on to find.
//!
//! Light counts by its share of its own part of the picture, so the guide serves what is dim as well as what is bright.
//!
//! Invariant: light is summed as integers and lessons are sorted, so the order in which workers have left them does not matter.

use sheaf_math::Vec3;
use sheaf_math::hash::{combine, unit_float};
use sheaf_transport::Lesson;

use crate::learning::SIDE;

/// The vertices of a path that are learned from.
const DEPTHS: usize = 8;
/// The patches along a side of the picture, each of which has one brightness.
const PATCHES: usize = SIDE as usize / 2;
/// The most examples that are kept.
const KEPT: usize = 1 << 17;
/// An example is kept with a chance that follows its light, but as if it had at least this much: failures say where not to go on.
const FAILURE: f32 = 1.0 / 16.0;
/// What each round leaves of the weight of the earlier ones, which had a worse guide.
const FADING: f32 = 0.5;

/// Light that a path has found at a vertex, or on the way to that.
pub struct Gain {
    pub path: u32,
    pub depth: u32,
    pub quanta: i64,
}

/// A lesson, and what came of it.
#[derive(Clone, Copy)]
pub struct Example {
    pub place: Vec3,
    pub side: u32,
    pub direction: Vec3,
    /// As [`Lesson::own`].
    pub own: f32,
    /// The light that it went on to find.
    pub light: f32,
    /// As [`Lesson::worth`].
    pub worth: f32,
    /// The lessons that it stands for.
    pub weight: f32,
    /// A random number, which says for how long it is kept.
    luck: f32,
}

impl Example {
    /// Its chance of being kept, where that is certain for this much light.
    fn chance(&self, certain: f32) -> f32 {
        (self.light.max(FAILURE) / certain).min(1.0)
    }
}

/// Sums over the paths of a round.
#[derive(Clone, Copy, Default)]
pub struct Round {
    paths: f64,
    vertices: f64,
    /// The square of the light at the first vertex, which no guide changes.
    direct: f64,
    /// The light after that; its square; and what that would have been with no guide.
    indirect: f64,
    squares: [f64; 2],
    /// The light after the first turn that could be guided, and its square.
    guidable: [f64; 2],
}

impl Round {
    /// The relative variance of the light that a guide could find. It is infinite if none has been.
    pub fn noise(&self) -> f64 {
        match self.guidable.map(|sum| sum / self.paths) {
            [0.0, _] if self.direct == 0.0 => f64::INFINITY,
            [mean, square] => square - mean * mean,
        }
    }

    /// The variance with no guide, over that with one.
    pub fn gain(&self) -> f64 {
        // Stratification takes most of the noise out of direct light.
        let rest =
            0.25 * self.direct + 0.05 * self.paths - self.indirect * self.indirect / self.paths;
        (self.squares[1] + rest) / (self.squares[0] + rest)
    }

    /// The vertices of a path, and one for its camera ray.
    pub fn vertices(&self) -> f64 {
        self.vertices / self.paths + 1.0
    }

    /// Adds a path that has found this `light` at each depth, by its `own` lessons.
    fn add(&mut self, light: &[f32; DEPTHS + 1], own: &[Lesson]) {
        let (mut afters, mut ratios) = ([0.0; DEPTHS + 1], [1.0; DEPTHS]);
        (0..DEPTHS)
            .rev()
            .for_each(|depth| afters[depth] = afters[depth + 1] + f64::from(light[depth + 1]));
        own.iter().for_each(|lesson| ratios[lesson.depth as usize] = f64::from(lesson.ratio));
        let after = |depth: usize| afters[depth];
        let guidable = own
            .iter()
            .find(|lesson| lesson.own > 0.0)
            .map_or(0.0, |first| after(first.depth as usize));
        // Two contributions share their turns up to the earlier one, and their product is weighed by the ratios of those.
        let mut ratio = 1.0;
        for (depth, &here) in light.iter().enumerate().skip(1) {
            ratio *= ratios[depth - 1];
            if here > 0.0 {
                self.squares[1] += ratio * f64::from(here) * (f64::from(here) + 2.0 * after(depth));
            }
        }
        self.vertices += own.len() as f64;
        self.direct += f64::from(light[0].min(3.0)).powi(2);
        self.indirect += after(0);
        self.squares[0] += after(0).powi(2);
        self.guidable = [self.guidable[0] + guidable, self.guidable[1] + guidable * guidable];
    }
}

/// What all rounds have taught.
#[derive(Default)]
pub struct Notebook {
    /// The quanta of each patch, and the paths that they are from.
    patches: Vec<f64>,
    paths: usize,
    examples: Vec<Example>,
    /// How often the examples have been thinned out.
    thinnings: i32,
}

impl Notebook {
    /// The most memory that it takes, with a copy of its examples.
    pub const BYTES: u64 = (3 * KEPT * size_of::<Example>()) as u64;

    pub fn held(&self) -> u64 {
        (self.examples.capacity() * size_of::<Example>()) as u64
    }

    /// Starts a round.
    pub fn turn_page(&mut self) {
        self.examples.iter_mut().for_each(|example| example.weight *= FADING);
    }

    /// Its examples, each of which also stands for those like it that were not kept.
    pub fn examples(&self) -> Vec<Example> {
        let weighed =
            |it: &Example| Example { weight: it.weight / it.chance(self.certain()), ..*it };
        self.examples.iter().map(weighed).collect()
    }

    /// The light with which an example is certain to be kept.
    fn certain(&self) -> f32 {
        0.25 * 1.5f32.powi(self.thinnings)
    }

    /// Adds the `lessons` and the `gains` of so many `paths`, which had this `seed`, to itself and to its `round`.
    pub fn add(
        &mut self,
        (lessons, gains): (&[Lesson], &[Gain]),
        (paths, seed): (usize, u32),
        round: &mut Round,
    ) {
        let mut quanta = vec![[0u64; DEPTHS + 1]; paths];
        for &Gain { path, depth, quanta: more } in gains {
            let sum = &mut quanta[path as usize][(depth as usize).min(DEPTHS)];
            *sum = sum.saturating_add(more.unsigned_abs());
        }
        let scales = self.scales(&quanta);
        // The lessons of a path are chained, from the last to the first.
        let (mut lasts, mut own) = (vec![usize::MAX; paths], Vec::new());
        let earlier = Vec::from_iter(
            lessons
                .iter()
                .enumerate()
                .map(|(at, lesson)| std::mem::replace(&mut lasts[lesson.slot as usize], at)),
        );
        round.paths += paths as f64;
        for ((path, quanta), mut at) in (0u32..).zip(&quanta).zip(lasts) {
            own.clear();
            while let Some(&lesson) = lessons.get(at) {
                let is_sound = (lesson.ratio + lesson.worth + lesson.place.sum()).is_finite();
                own.extend(((lesson.depth as usize) < DEPTHS && is_sound).then_some(lesson));
                at = earlier[at];
            }
            own.reverse();
            let words = bytemuck::cast_ref::<Lesson, [u32; 12]>;
            own.sort_unstable_by(|a, b| a.depth.cmp(&b.depth).then_with(|| words(a).cmp(words(b))));
            let light =
                quanta.map(|quanta| (quanta as f64 * scales[patch_of(path as usize)]) as f32);
            round.add(&light, &own);
            for &Lesson { place, side, direction, own, worth, depth, .. } in &own {
                let (light, luck) = (
                    light[depth as usize + 1..].iter().sum(),
                    unit_float(combine(combine(seed, path), depth)),
                );
                let example =
                    Example { place, side, direction, own, light, worth, weight: 1.0, luck };
                self.examples.extend((luck < example.chance(self.certain())).then_some(example));
            }
        }
        while self.examples.len() > KEPT {
            self.thinnings += 1;
            let certain = self.certain();
            self.examples.retain(|example| example.luck < example.chance(certain));
        }
    }

    /// Adds some paths' `quanta` to their patches, and returns one over the brightness of each.
    fn scales(&mut self, quanta: &[[u64; DEPTHS + 1]]) -> Vec<f64> {
        self.patches.resize(PATCHES * PATCHES, 0.0);
        for (path, own) in quanta.iter().enumerate() {
            self.patches[patch_of(path)] += own.iter().map(|&quanta| quanta as f64).sum::<f64>();
        }
        self.paths += quanta.len();
        let (mut sorted, each) = (self.patches.clone(), (self.paths / self.patches.len()) as f64);
        sorted.sort_unstable_by(f64::total_cmp);
        // Noise does not show in what is far darker than the rest, and a dark patch may just have been unlucky.
        let dark = 0.5 * sorted[sorted.len() / 2]
            + 0.02 * sorted.iter().sum::<f64>() / sorted.len() as f64;
        self.patches.iter().map(|sum| each / (sum + dark).max(1.0)).collect()
    }
}

/// The patch of the path with this number.
fn patch_of(path: usize) -> usize {
    let [x, y] = [path / 2, path / 2 / SIDE as usize]
        .map(|step| step % SIDE as usize * PATCHES / SIDE as usize);
    y * PATCHES + x
}
