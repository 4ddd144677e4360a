//! Unit vectors in fewer bytes.

use glam::Vec3A;

/// A unit vector, to within 0.002 degrees; or zero.
pub type Normal = [i16; 3];

/// That of a vector of any length.
pub fn pack_normal(normal: [f32; 3]) -> Normal {
    let unit = Vec3A::from(normal).as_dvec3().normalize_or_zero();
    (unit * f64::from(i16::MAX)).round().to_array().map(|part| part as i16)
}

/// Its vector.
#[inline(always)]
pub fn unpack_normal([x, y, z]: Normal) -> Vec3A {
    Vec3A::new(x.into(), y.into(), z.into()) * (1.0 / f32::from(i16::MAX))
}

/// A unit vector to within 0.06 degrees, which a displaced surface hides: two coordinates of 12 bits
/// on an unfolded octahedron (Cigolle et al. 2014).
pub type ShortNormal = [u8; 3];

/// What stands for 1 in those coordinates.
const SHORT_ONE: f32 = 2047.0;

/// Folds the octahedron's lower half outwards, or back.
#[inline(always)]
fn fold(x: f32, y: f32, z: f32) -> [f32; 2] {
    if z < 0.0 { [(1.0 - y.abs()).copysign(x), (1.0 - x.abs()).copysign(y)] } else { [x, y] }
}

/// That of a vector of any length but zero.
pub fn pack_short(normal: [f32; 3]) -> ShortNormal {
    let [x, y, z] = (Vec3A::from(normal) / Vec3A::from(normal).abs().element_sum()).to_array();
    let [x, y] = fold(x, y, z).map(|part| (f64::from((part + 1.0) * SHORT_ONE) + 0.5) as u32);
    let [bytes @ .., _] = (x | y << 12).to_le_bytes();
    bytes
}

/// Its vector.
#[inline(always)]
pub fn unpack_short([a, b, c]: ShortNormal) -> Vec3A {
    let bits = u32::from_le_bytes([a, b, c, 0]);
    let [x, y] =
        [bits & 0xfff, bits >> 12].map(|part| (part as f32 - SHORT_ONE) * (1.0 / SHORT_ONE));
    let z = 1.0 - x.abs() - y.abs();
    let [x, y] = fold(x, y, z);
    // Not `normalize`, which rounds otherwise from one device to the next.
    let along = Vec3A::new(x, y, z);
    along / sheaf_math::Real::sqrt(along.length_squared())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normals_come_back_as_near_as_promised() {
        let mut random = sheaf_testkit::Random::new(1);
        let axes = Vec3A::AXES.into_iter().flat_map(|axis| [axis, -axis]);
        for normal in (0..20_000).map(|_| Vec3A::from(random.direction().to_array())).chain(axes) {
            let error = |back: Vec3A| back.normalize().distance(normal.normalize()).to_degrees();
            assert!(error(unpack_normal(pack_normal(normal.into()))) < 0.002, "{normal}");
            assert!(error(unpack_short(pack_short(normal.into()))) < 0.06, "{normal}");
        }
    }
}
