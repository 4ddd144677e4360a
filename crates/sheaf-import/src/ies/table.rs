//! A table of candela, in the angles that it was measured in.
//!
//! Invariant: it is bilinear between its angles, and dark where neither they nor a symmetry reach.

/// Degrees by which rounding may put a direction outside a table that ends on it.
const SLACK: f64 = 1e-4;

/// How two angles give a direction (IES LM-75).
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum System {
    /// Latitude and longitude about a vertical axis, +Y, with the beam on the equator: vehicles.
    A,
    /// The same about a horizontal axis, +X: floodlights.
    B,
    /// The angle from the nadir, and the turn about it: nearly everything.
    C,
}

/// What a file measures.
pub struct Table {
    pub system: System,
    /// Degrees that never fall; at least two.
    pub vertical: Vec<f64>,
    /// Degrees that never fall: one, or several that differ. Type C's span at most a turn.
    pub horizontal: Vec<f64>,
    /// For each horizontal angle, a value at each vertical one, with every factor applied.
    pub values: Vec<f64>,
}

impl Table {
    /// The intensity at `polar` degrees from -Z, and `turn` degrees from +X towards +Y.
    pub fn candela(&self, polar: f64, turn: f64) -> f64 {
        if !(-SLACK..=180.0 + SLACK).contains(&polar) {
            return 0.0;
        }
        let (vertical, planes) = match self.system {
            System::C => (polar, self.planes_around(turn)),
            System::A | System::B => {
                let [vertical, horizontal] = self.beam_angles(polar, turn);
                // A table that starts on the axis is the same to the left and the right.
                let is_half = self.horizontal[0] == 0.0;
                let horizontal = if is_half { horizontal.abs() } else { horizontal };
                (vertical, between(&self.horizontal, horizontal))
            }
        };
        let (Some(planes), Some(points)) = (planes, between(&self.vertical, vertical)) else {
            return 0.0;
        };
        planes.blend(|plane| points.blend(|at| self.values[plane * self.vertical.len() + at]))
    }

    /// The degrees that the horizontal angles cover.
    pub fn span(&self) -> f64 {
        self.horizontal[self.horizontal.len() - 1] - self.horizontal[0]
    }

    /// Type C's planes on either side of `turn`. Up to half a turn is mirrored at both of its
    /// ends, which gives the symmetries of 0 to 90, 0 to 180, and 90 to 270 degrees.
    fn planes_around(&self, turn: f64) -> Option<Between> {
        let (first, span) = (self.horizontal[0], self.span());
        let past_first = (turn - first).rem_euclid(360.0);
        if span == 0.0 {
            Some(Between { ends: [0, 0], share: 0.0 })
        } else if span <= 180.0 {
            between(&self.horizontal, first + span - (past_first % (2.0 * span) - span).abs())
        } else {
            let ends = [self.horizontal.len() - 1, 0];
            let closing = Between { ends, share: (past_first - span) / (360.0 - span) };
            between(&self.horizontal, first + past_first).or(Some(closing))
        }
    }

    /// Type A's or B's degrees up, towards +Y, and to the right, towards +X.
    fn beam_angles(&self, polar: f64, turn: f64) -> [f64; 2] {
        let (off_axis, ahead) = polar.to_radians().sin_cos();
        let (up, right) = turn.to_radians().sin_cos();
        let (up, right) = (up * off_axis, right * off_axis);
        match self.system {
            System::A => [up.asin(), right.atan2(ahead)],
            _ => [up.atan2(ahead), right.asin()],
        }
        .map(f64::to_degrees)
    }
}

/// A place between two entries.
#[derive(Clone, Copy)]
struct Between {
    ends: [usize; 2],
    /// Of the second.
    share: f64,
}

impl Between {
    fn blend(self, value: impl Fn(usize) -> f64) -> f64 {
        value(self.ends[0]) * (1.0 - self.share) + value(self.ends[1]) * self.share
    }
}

/// Where `angle` is among two or more `angles`, if they reach it.
fn between(angles: &[f64], angle: f64) -> Option<Between> {
    let last = angles.len() - 1;
    (angles[0] - SLACK..=angles[last] + SLACK).contains(&angle).then(|| {
        let after = angles.partition_point(|&entry| entry < angle).clamp(1, last);
        let gap = angles[after] - angles[after - 1];
        let share = if gap > 0.0 { (angle - angles[after - 1]) / gap } else { 0.0 };
        Between { ends: [after - 1, after], share: share.clamp(0.0, 1.0) }
    })
}
