//! Learns the guide in rounds of pilots, and says whether it pays.
//!
//! Each round is traced by the guide that the earlier ones have given, and so tests that on paths which it has not seen. The picture
//! is guided only once such a round has found less noise for the same number of vertices.
//!
//! Invariant: no clock has a say.

mod beacons;
mod districts;
mod lessons;

use sheaf_film::Film;
use sheaf_math::hash::combine;
use sheaf_scene::Result;
use sheaf_transport::{Guide, Integrator, Rules};

use self::districts::Districts;
pub use self::lessons::Gain;
use self::lessons::{Notebook, Round};
use super::{SIDE, piloting};
use crate::crew::{Crew, Pass};
use crate::prepared::Prepared;
use crate::quotas::Quotas;

/// The paths of the first round, and of each pass of any. Each round has twice as many as the last.
const PASS: u64 = 1 << 13;
/// The least and the most pilots after which learning stops. Between those, it is the pixels.
const ENOUGH: [u64; 2] = [1 << 19, 1 << 21];
/// The picture has at least this many times as many paths as the pilots, until there is a sign that guiding pays.
const THRIFT: u64 = 32;
/// Once it does, each unit of gain over one allows this many more for each path of the picture, up to the second number.
const REWARD: [f64; 2] = [1.0 / 16.0, 0.5];
/// The relative variance of a path's indirect light above which guiding may pay, and above which it is likely to.
const NOISY: [f64; 2] = [0.1, 3.0];
/// What a guided vertex costs, over one that is not; and the least gain after that for which the guide is used.
const COST: f64 = 1.15;
const MARGIN: f64 = 1.1;

/// About the most memory that learning takes.
pub const BYTES: u64 = Notebook::BYTES + PASS * 512;

/// Whether a picture with so many `paths` has any pilots.
pub fn is_worth_trying(paths: u64) -> bool {
    paths >= PASS * THRIFT
}

#[derive(Default)]
pub struct Guiding {
    /// The picture is guided from the start, whatever pilots find.
    is_forced: bool,
    /// Nothing more will be learned.
    is_settled: bool,
    /// What the first round has found, with no guide.
    unguided: Option<Round>,
    /// What the later ones have found the guide to gain at equal cost.
    pub gain: f64,
    /// The pilots so far.
    pub paths: u64,
    notebook: Notebook,
    districts: Districts,
}

impl Guiding {
    /// With a setting that may have `asked` for it, or against it.
    pub fn new(asked: Option<bool>) -> Self {
        Self { is_forced: asked == Some(true), is_settled: asked == Some(false), ..Self::default() }
    }

    /// Learns nothing, unless it has been asked to.
    pub fn give_up(&mut self) {
        self.is_settled |= !self.is_forced;
    }

    /// What the picture is guided by.
    pub fn view(&self) -> Guide<'_> {
        if self.is_forced || self.gain > MARGIN { self.districts.view() } else { Guide::default() }
    }

    /// The memory that it holds.
    pub fn held(&self) -> u64 {
        self.notebook.held() + self.districts.held()
    }

    /// Runs the rounds that are due before a frame of this `size` has `total` samples a pixel.
    pub fn prepare(
        &mut self,
        crew: &Crew,
        (prepared, integrator): (&Prepared, Integrator),
        size: [u32; 2],
        total: u32,
    ) -> Result<()> {
        let pixels = super::pixels(size);
        while !self.is_settled {
            let (paths, due) =
                (self.paths + PASS, (self.allowance() * (pixels * u64::from(total)) as f64) as u64);
            if self.paths + paths > due.max(u64::from(self.is_forced) * PASS) {
                break;
            }
            let _claim = prepared.world.store().make_room(BYTES.saturating_sub(self.held()));
            let round = self.run_round(crew, (prepared, integrator), size, paths)?;
            let unguided = *self.unguided.get_or_insert(round);
            if self.paths > PASS {
                let gain = round.gain() * unguided.vertices() / (round.vertices() * COST);
                // One firefly can spoil a round, so the earlier ones keep half the say.
                self.gain = if self.gain > 0.0 { (self.gain * gain).sqrt() } else { gain };
            }
            let is_hopeless =
                !self.is_forced && self.gain <= MARGIN && self.paths >= self.patience();
            self.districts = match is_hopeless {
                true => Districts::default(),
                false => {
                    crew.pool.install(|| Districts::new(self.notebook.examples(), crew.plan.isa))
                }
            };
            if is_hopeless || self.paths >= pixels.clamp(ENOUGH[0], ENOUGH[1]) - PASS {
                (self.is_settled, self.notebook) = (true, Notebook::default());
            }
        }
        Ok(())
    }

    /// The pilots that there may be for each path of the picture.
    fn allowance(&self) -> f64 {
        let is_likely = self.is_forced || (self.paths < self.patience() && self.noise() > NOISY[1]);
        let hope = if is_likely { self.gain.max(3.0) } else { self.gain };
        ((hope - 1.0) * REWARD[0]).clamp(1.0 / THRIFT as f64, REWARD[1])
    }

    /// The pilots after which a guide that has not paid is given up. Light that is hard to find takes longer to learn.
    fn patience(&self) -> u64 {
        PASS * if self.noise() < NOISY[0] {
            1
        } else if self.noise() < NOISY[1] {
            3
        } else {
            15
        }
    }

    fn noise(&self) -> f64 {
        self.unguided.map_or(0.0, |round| round.noise())
    }

    /// Traces so many `paths` by the guide so far, and notes what they find.
    fn run_round(
        &mut self,
        crew: &Crew,
        (prepared, mut integrator): (&Prepared, Integrator),
        size: [u32; 2],
        paths: u64,
    ) -> Result<Round> {
        let (rules, rows, mut round) =
            (integrator.rules, PASS as u32 / (2 * SIDE), Round::default());
        self.notebook.turn_page();
        for _ in 0..paths / PASS {
            let seed = combine(rules.seed ^ 0x6775_6964, self.paths as u32);
            integrator.rules = Rules { teaches: true, ..piloting(rules, seed) };
            let film = Film::new([SIDE, rows], [0, 0, SIDE, rows], prepared.fixed_point(), 1.0)?;
            let guided = Integrator { guide: self.districts.view(), ..integrator };
            crew.run((prepared, guided), (&film, &Quotas::Even(0..2)), Pass::Lessons { size })?;
            let (lessons, gains) =
                (crew.collect(|worker| &mut worker.lessons), crew.collect(|worker| worker.gains()));
            self.notebook.add((&lessons, &gains), (PASS as usize, seed), &mut round);
            self.paths += PASS;
        }
        Ok(round)
    }
}
