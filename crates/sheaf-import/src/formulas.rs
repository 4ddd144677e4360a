//! The formulas that shader networks and expressions share, as methods of [`Term`]. From values:
//! `formula(scene, [x, low, high], |[x, low, high]| x.smoothstep(low, high))`.
//!
//! Invariant: finite arguments give a finite result, because a division by zero gives zero.

use sheaf_scene::{Rgb, Value};

pub use crate::term::{Graph, Term, build, formula};

/// The luminance of each Rec. 709 primary.
pub const LUMINANCES: Rgb = Rgb::new(0.2126, 0.7152, 0.0722);

impl Term<'_> {
    /// Limited to 0 to 1.
    pub fn saturate(self) -> Self {
        self.clamp(0.0, 1.0)
    }

    /// What it exceeds its floor by.
    pub fn fract(self) -> Self {
        self - self.floor()
    }

    /// Rounded up.
    pub fn ceil(self) -> Self {
        -(-self).floor()
    }

    /// Rounded towards zero.
    pub fn trunc(self) -> Self {
        self.sign() * self.abs().floor()
    }

    /// -1, 0 or 1.
    pub fn sign(self) -> Self {
        self.greater(0.0) - self.less(0.0)
    }

    /// The remainder that has the sign of `divisor`.
    pub fn modulo(self, divisor: impl Into<Value> + Copy) -> Self {
        self - (self / divisor).floor() * divisor
    }

    /// The greatest channel.
    pub fn greatest(self) -> Self {
        let [x, y, z] = self.parts();
        x.max(y).max(z)
    }

    /// The least channel.
    pub fn least(self) -> Self {
        let [x, y, z] = self.parts();
        x.min(y).min(z)
    }

    /// 0 at `low` and 1 at `high`, without limits.
    pub fn unlerp(self, low: impl Into<Value> + Copy, high: impl Into<Value>) -> Self {
        (self - low) / (self.graph.of(high) - low)
    }

    /// The linear map that takes the two values `from` to the two values `to`.
    pub fn remap(self, from: [Self; 2], to: [Self; 2]) -> Self {
        to[0].lerp(to[1], self.unlerp(from[0], from[1]))
    }

    /// 0 up to `low`, 1 from `high` on, and linear between. If they are equal, it is a step.
    pub fn linearstep(self, low: impl Into<Value> + Copy, high: impl Into<Value> + Copy) -> Self {
        let is_step = self.graph.of(low).equal(high);
        is_step.choose(1.0 - self.less(low), self.unlerp(low, high).saturate())
    }

    /// The same, with Hermite's cubic between.
    pub fn smoothstep(self, low: impl Into<Value> + Copy, high: impl Into<Value> + Copy) -> Self {
        let t = self.linearstep(low, high);
        t * t * t.mul_add(-2.0, 3.0)
    }

    /// The curve through `knots`, each a position and a value, in order of position. It is level
    /// beyond the ends. `share(index, low, high)` gives how far it has gone from the value of knot
    /// `index`, at `low`, to that of the next, at `high`: a `linearstep`, for instance.
    pub fn ramp(self, knots: &[(Self, Self)], share: impl Fn(usize, Self, Self) -> Self) -> Self {
        let first = knots.first().map_or(self.graph.of(0.0), |&(_, value)| value);
        knots.windows(2).enumerate().fold(first, |before, (index, pair)| {
            before.lerp(pair[1].1, share(index, pair[0].0, pair[1].0))
        })
    }

    /// Hue in turns, saturation and value (Smith 1978).
    pub fn rgb_to_hsv(self) -> Self {
        let ([r, g, b], value) = (self.parts(), self.greatest());
        let chroma = value - self.least();
        let not_red = g.equal(value).choose((b - r) / chroma + 2.0, (r - g) / chroma + 4.0);
        let sixths = r.equal(value).choose((g - b) / chroma, not_red);
        let saturation = value.greater(0.0).choose(chroma / value, 0.0);
        self.graph.combine([(sixths / 6.0).fract(), saturation, value])
    }

    /// The reverse. Hue repeats.
    pub fn hsv_to_rgb(self) -> Self {
        let [hue, saturation, value] = self.parts();
        let turned = (hue + Rgb::new(0.0, 2.0, 1.0) / 3.0).fract();
        let pure = (turned.mul_add(6.0, -3.0).abs() - 1.0).saturate();
        self.graph.of(1.0).lerp(pure, saturation) * value
    }

    /// Turned anticlockwise by `radians` about the unit vector `axis` (Rodrigues's formula).
    pub fn rotated(self, axis: Self, radians: Self) -> Self {
        if radians.is(0.0) {
            return self;
        }
        let along = axis * axis.dot(self);
        along.lerp(self, radians.cos()) + axis.cross(self) * radians.sin()
    }
}
