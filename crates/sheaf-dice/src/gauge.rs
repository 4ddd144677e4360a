//! How long edges may be in each part of space.
//!
//! Invariant: the camera is rounded, and more coarsely for what is farther away. So a small move
//! changes no rate at all in most of a scene, and what was diced for the last frame still holds.

use glam::{DAffine3, DMat3, DVec3};
use sheaf_scene::{Projection, Rate};

use crate::span::Span;
use crate::{Request, View};

/// The camera is rounded to about this share of a distance, or of the frame.
const GRAIN: f64 = 1.0 / 16.0;

pub struct Gauge {
    /// From the shape's space to the one in which lengths are given.
    pub metric: DMat3,
    rule: Rule,
}

#[expect(clippy::large_enum_variant, reason = "there is only one")]
enum Rule {
    Even(f64),
    Seen(Sight),
}

/// The dicing camera, in the world.
struct Sight {
    to_world: DAffine3,
    eye: DVec3,
    forward: DVec3,
    /// The outward unit normal of each side of what it sees, and that side's distance from the eye.
    sides: [(DVec3, f64); 5],
    /// The most that rounding has turned it by.
    turn: f64,
    /// The longest edge in view: in perspective, at a depth of one.
    length: f64,
    /// Half the frame's longer side, if it is orthographic.
    frame: Option<f64>,
    /// The least depth in view at a distance of one.
    slant: f64,
    near: f64,
    off_screen: f64,
}

/// A box in the world.
struct Placed {
    middle: DVec3,
    half: DVec3,
}

impl Placed {
    fn distance(&self, point: DVec3) -> f64 {
        ((point - self.middle).abs() - self.half).max(DVec3::ZERO).length()
    }

    /// The least height of its points along `direction`, above `point`.
    fn least(&self, direction: DVec3, point: DVec3) -> f64 {
        direction.dot(self.middle - point) - direction.abs().dot(self.half)
    }
}

/// The greatest power of two that is no more than `x`, which is positive.
fn power_of_two(x: f64) -> f64 {
    f64::from_bits(x.max(f64::MIN_POSITIVE).to_bits() & (0x7ff << 52))
}

fn rounded(vector: DVec3, grain: f64) -> DVec3 {
    (vector / grain).round() * grain
}

impl Gauge {
    /// For a shape that lies within `whole`. `None` if the rate or the camera makes no sense.
    pub fn new(request: &Request, whole: Span) -> Option<Self> {
        let is_sound = |length: f64| length > 0.0 && length.is_finite();
        let (view, metric) = (&request.view, request.view.to_world.matrix3);
        match request.rate {
            Rate::Length(length) => is_sound(length.into())
                .then_some(Self { metric: DMat3::IDENTITY, rule: Rule::Even(length.into()) }),
            Rate::Pixels(pixels) => {
                let sight = Sight::new(view, pixels.into());
                if !(is_sound(sight.length) && sight.eye.is_finite() && sight.to_world.is_finite())
                {
                    return None;
                }
                if !view.is_instanced {
                    return Some(Self { metric, rule: Rule::Seen(sight) });
                }
                Some(Self { metric, rule: Rule::Even(sight.length_for_instances(whole)) })
            }
        }
    }

    /// The longest edge for a surface that is thought to be in `likely`, and can be in `possible`.
    pub fn length(&self, likely: Span, possible: Span) -> f64 {
        match &self.rule {
            Rule::Even(length) => *length,
            Rule::Seen(sight) => {
                let likely = sight.place(likely);
                let (eye, distance) = sight.eye_for(&likely);
                let depth = likely.least(sight.forward, eye).max(distance * sight.slant);
                sight.length_at(depth) * sight.coarsening(&sight.place(possible))
            }
        }
    }

    /// Whether the rate in `hull` depends much on which of the offsets in `reach` it has.
    pub fn hinges_on(&self, hull: Span, reach: Option<Span>) -> bool {
        let Rule::Seen(sight) = &self.rule else { return false };
        reach.is_none_or(|reach| {
            let distance = sight.eye_for(&sight.place(hull.plus(reach))).1;
            sight.frame.is_none() && 8.0 * sight.place(reach).half.length() > distance
        })
    }
}

/// The width of a pixel in a shape's own space: `width`, plus `spread` times the distance from `eye`.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the formula names its fields")]
pub struct Footprint {
    pub eye: DVec3,
    pub spread: f64,
    pub width: f64,
}

impl View {
    /// That for a shape within these `corners`.
    pub fn footprint(&self, corners: [[f32; 3]; 2]) -> Footprint {
        let (sight, axes) = (Sight::new(self, 1.0), self.to_world.matrix3);
        if sight.frame.is_none() && !self.is_instanced {
            return Footprint {
                eye: self.to_world.inverse().transform_point3(sight.eye),
                spread: sight.length,
                width: 0.0,
            };
        }
        let scale = (0..3).map(|axis| axes.col(axis).length()).fold(0.0, f64::max);
        Footprint {
            eye: DVec3::ZERO,
            spread: 0.0,
            width: sight.length_for_instances(Span::of(corners.map(Into::into))) / scale,
        }
    }
}

impl Sight {
    /// The longest edge all over a shape that lies within `whole`, and that has other instances.
    fn length_for_instances(&self, whole: Span) -> f64 {
        // From inside its box, all of it would be diced without end.
        let whole = self.place(whole);
        self.length_at(self.eye_for(&whole).1.max(0.5 * whole.half.length()))
    }

    fn new(view: &View, pixels: f64) -> Self {
        let camera = &view.camera;
        let [wide, high] = view.resolution.map(f64::from);
        let (scale, is_flat) = match camera.projection {
            Projection::Perspective { fov } => ((0.5 * fov).to_radians().tan(), false),
            Projection::Orthographic { scale } => (scale, true),
        };
        let axes = [0, 1, 2].map(|axis| camera.transform.matrix3.col(axis));
        let depth = if is_flat { 1.0 } else { axes[2].length() };
        let window = camera.window.bounds(wide / high);
        // Scales that differ only by rounding give the same rates.
        let edge = |k: usize| f64::from((window[k] * scale * axes[k / 2].length() / depth) as f32);
        let [x, y] = [0, 2].map(|k| [edge(k).min(edge(k + 1)), edge(k).max(edge(k + 1))]);
        let [reach_x, reach_y] = [x, y].map(|[low, high]| high.max(-low));
        let frame = 0.5 * (x[1] - x[0]).max(y[1] - y[0]);
        let turn = power_of_two(GRAIN * if is_flat { GRAIN } else { frame.min(0.75) });
        let [right, up, forward] =
            axes.map(|axis| rounded(axis.normalize_or_zero(), turn).normalize_or_zero());
        let side = |out: DVec3, at: f64| {
            if is_flat { (out, at) } else { ((out - at * forward).normalize_or_zero(), 0.0) }
        };
        let behind = (-forward, 0.0);
        Self {
            to_world: view.to_world,
            eye: camera.transform.translation,
            forward,
            sides: [
                side(-right, -x[0]),
                side(right, x[1]),
                side(-up, -y[0]),
                side(up, y[1]),
                behind,
            ],
            turn,
            length: pixels * ((x[1] - x[0]) / wide).min((y[1] - y[0]) / high),
            frame: is_flat.then_some(frame),
            slant: DVec3::new(reach_x, reach_y, 1.0).length_recip(),
            near: (camera.clip[0] * depth).max(f64::MIN_POSITIVE),
            off_screen: f64::from(view.off_screen).max(1.0),
        }
    }

    fn place(&self, span: Span) -> Placed {
        let middle = self.to_world.transform_point3(span.middle().as_dvec3());
        Placed { middle, half: self.to_world.matrix3.abs() * span.half().as_dvec3() }
    }

    /// The eye, on the coarsest grid that is fine enough for `span`, and its distance from that.
    fn eye_for(&self, span: &Placed) -> (DVec3, f64) {
        let finest = self.frame.map_or(span.half.length() / 64.0, |frame| frame) * GRAIN;
        // No coarser grid can pass, so the answer depends on the eye only through the grids.
        let most = if self.frame.is_some() { 0.0 } else { 1.1 * GRAIN * span.distance(self.eye) };
        let mut grain = power_of_two(most.max(finest).max(1e-30));
        loop {
            let eye = rounded(self.eye, grain);
            let distance = span.distance(eye);
            if grain <= GRAIN * distance || grain <= finest.max(1e-30) || !grain.is_finite() {
                return (eye, distance);
            }
            grain *= 0.5;
        }
    }

    fn length_at(&self, depth: f64) -> f64 {
        if self.frame.is_some() { self.length } else { self.length * depth.max(self.near) }
    }

    /// How many times longer edges may be in `span`, for being out of view.
    fn coarsening(&self, span: &Placed) -> f64 {
        let (eye, distance) = self.eye_for(span);
        let beyond = self.sides.iter().map(|&(normal, at)| span.least(normal, eye) - at);
        let beyond = beyond.fold(0.0, f64::max) - self.turn * distance;
        // In perspective, this is the sine of an angle.
        let outside = beyond / self.frame.map_or(distance, |frame| 4.0 * frame).max(1e-30);
        let share = (2.0 * (outside - GRAIN)).clamp(0.0, 1.0);
        1.0 + (self.off_screen - 1.0) * share
    }
}
