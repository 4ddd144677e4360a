//! Moves a camera about a point in front of it.

use glam::{DAffine3, DMat3, DMat4, DVec2, DVec3};
use sheaf_scene::{Camera, Projection};

/// The radians that a drag across the frame's height turns it by.
const TURN: f64 = 3.0;

/// A camera, and the depth of the point that it turns about.
#[derive(Clone)]
pub struct Navigation {
    pub camera: Camera,
    pub depth: f64,
}

impl Navigation {
    /// From the world to the pixels of a frame of this `size`.
    pub fn projection(&self, size: [u32; 2]) -> DMat4 {
        DMat4::from_scale(DVec3::new(size[0].into(), size[1].into(), 1.0))
            * self.camera.to_frame(size, 0)
            * DMat4::from(self.camera.transform.inverse())
    }

    fn pivot(&self) -> DVec3 {
        self.camera.transform.translation
            + self.camera.transform.matrix3.z_axis.normalize() * self.depth
    }

    /// How far a `point` has to move, across the view, to follow a drag of so many `pixels`.
    pub fn shift(&self, point: DVec3, pixels: DVec2, size: [u32; 2]) -> DVec3 {
        let projection = self.projection(size);
        projection.inverse().project_point3(projection.project_point3(point) + pixels.extend(0.0))
            - point
    }

    /// Follows a drag of so many pixels that `orbit`s about the axis `up`, and one that `pan`s; and comes `closer` by a factor.
    pub fn go(&mut self, [orbit, pan]: [DVec2; 2], closer: f64, (up, size): (DVec3, [u32; 2])) {
        let (pivot, shift, angles) = (
            self.pivot(),
            -self.shift(self.pivot(), pan, size),
            -orbit * TURN / f64::from(size[1]),
        );
        let DAffine3 { matrix3: axes, translation: eye } = self.camera.transform;
        // What is in front follows the pointer, whichever way the camera's axes are handed.
        let [right, ahead] = [axes.x_axis, axes.z_axis].map(DVec3::normalize);
        let (about_up, about_right) =
            (-up.cross(ahead).dot(right).signum(), -right.cross(ahead).dot(-axes.y_axis).signum());
        let turn = DMat3::from_axis_angle(up, angles.x * about_up)
            * DMat3::from_axis_angle(right, angles.y * about_right);
        let mut back = eye - pivot;
        match &mut self.camera.projection {
            Projection::Orthographic { scale } => *scale /= closer,
            Projection::Perspective { .. } => {
                self.camera.focus_distance = (self.camera.focus_distance
                    - self.depth * (1.0 - closer.recip()) / axes.z_axis.length())
                .max(1e-3 * self.depth);
                (back, self.depth) = (back / closer, self.depth / closer);
            }
        }
        (self.camera.transform, self.camera.motion) =
            (DAffine3::from_mat3_translation(turn * axes, pivot + shift + turn * back), None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_in_front_of_the_pivot_follows_the_pointer_in_either_hand() {
        for hand in [1.0, -1.0] {
            let transform =
                DAffine3::from_cols(DVec3::X * hand, DVec3::Y, DVec3::NEG_Z, DVec3::Z * 5.0);
            let start = Navigation {
                camera: Camera::new(transform, Projection::Perspective { fov: 40.0 }),
                depth: 5.0,
            };
            let seen = |drags: [DVec2; 2], closer: f64, point: DVec3| {
                let mut moved = start.clone();
                moved.go(drags, closer, (DVec3::Y, [200, 100]));
                moved.projection([200, 100]).project_point3(point).truncate()
                    - DVec2::new(100.0, 50.0)
            };
            let (drag, still) = (DVec2::new(4.0, 3.0), DVec2::ZERO);
            assert!(
                seen([drag, still], 1.0, DVec3::ZERO).length() < 1e-6
                    && seen([drag, still], 1.0, DVec3::Z).min_element() > 1.0
            );
            assert!(seen([still, drag], 1.0, DVec3::ZERO).distance(drag) < 1e-6);
            assert!(
                (seen([still; 2], 2.0, DVec3::Y).y / seen([still; 2], 1.0, DVec3::Y).y - 2.0).abs()
                    < 1e-6
            );
        }
    }
}
