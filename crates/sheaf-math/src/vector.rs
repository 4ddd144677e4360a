//! Vectors, colours, frames and affine maps.

use core::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use crate::{Real, record};

record! {
    /// A point or vector in the plane.
    pub struct Vec2<F> {
        /// First component.
        pub x: F,
        /// Second component.
        pub y: F,
    }
}

record! {
    /// A point or vector in space.
    pub struct Vec3<F> {
        /// First component.
        pub x: F,
        /// Second component.
        pub y: F,
        /// Third component.
        pub z: F,
    }
}

record! {
    /// A linear colour.
    pub struct Rgb<F> {
        /// Red.
        pub r: F,
        /// Green.
        pub g: F,
        /// Blue.
        pub b: F,
    }
}

macro_rules! operators {
    ($name:ident { $($field:ident),+ }: $trait:ident::$method:ident = $op:tt) => {
        impl<F: Real> $trait for $name<F> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self { $($field: self.$field $op other.$field),+ }
            }
        }

        impl<F: Real> $trait<F> for $name<F> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: F) -> Self {
                Self { $($field: self.$field $op other),+ }
            }
        }
    };
}

macro_rules! componentwise {
    ($name:ident { $first:ident, $($rest:ident),+ }, $count:literal) => {
        componentwise!(@all $name { $first, $($rest),+ }, $count);

        impl<F: Real> $name<F> {
            /// The greatest component.
            #[inline(always)]
            pub fn max_component(self) -> F {
                self.$first$(.max(self.$rest))+
            }

            /// The components' sum.
            #[inline(always)]
            pub fn sum(self) -> F {
                self.$first $(+ self.$rest)+
            }

            /// The dot product.
            #[inline(always)]
            pub fn dot(self, other: Self) -> F {
                let sum = self.$first * other.$first;
                $(let sum = self.$rest.mul_add(other.$rest, sum);)+
                sum
            }
        }
    };
    (@all $name:ident { $($field:ident),+ }, $count:literal) => {
        operators!($name { $($field),+ }: Add::add = +);
        operators!($name { $($field),+ }: Sub::sub = -);
        operators!($name { $($field),+ }: Mul::mul = *);
        operators!($name { $($field),+ }: Div::div = /);

        impl<F: Real> $name<F> {
            /// From its components.
            #[inline(always)]
            pub const fn new($($field: F),+) -> Self {
                Self { $($field),+ }
            }

            /// The same in every component.
            #[inline(always)]
            pub fn all(value: impl Into<F>) -> Self {
                let value = value.into();
                Self { $($field: value),+ }
            }

            /// Its components.
            #[inline(always)]
            pub fn to_array(self) -> [F; $count] {
                [$(self.$field),+]
            }

            /// Applies `f`, an `#[inline(always)]` closure or function, to each component.
            #[inline(always)]
            pub fn map(self, f: impl Fn(F) -> F) -> Self {
                Self { $($field: f(self.$field)),+ }
            }

            /// Each component's magnitude.
            #[inline(always)]
            pub fn abs(self) -> Self {
                Self { $($field: self.$field.abs()),+ }
            }

            /// The lesser of each component.
            #[inline(always)]
            pub fn min(self, other: Self) -> Self {
                Self { $($field: self.$field.min(other.$field)),+ }
            }

            /// The greater of each component.
            #[inline(always)]
            pub fn max(self, other: Self) -> Self {
                Self { $($field: self.$field.max(other.$field)),+ }
            }

            /// `self * factor + term`, fused.
            #[inline(always)]
            pub fn mul_add(self, factor: F, term: Self) -> Self {
                Self { $($field: self.$field.mul_add(factor, term.$field)),+ }
            }

            /// `self` at 0 and `other` at 1.
            #[inline(always)]
            pub fn lerp(self, other: Self, amount: F) -> Self {
                Self { $($field: self.$field.lerp(other.$field, amount)),+ }
            }

            /// Negated where the sign bit of `sign` is set.
            #[inline(always)]
            pub fn times_sign(self, sign: F) -> Self {
                Self { $($field: self.$field.times_sign(sign)),+ }
            }
        }

        impl<F: Real> From<[F; $count]> for $name<F> {
            #[inline(always)]
            fn from([$($field),+]: [F; $count]) -> Self {
                Self { $($field),+ }
            }
        }

        impl<F: Real> Neg for $name<F> {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                Self { $($field: -self.$field),+ }
            }
        }

        impl<F: Real> AddAssign for $name<F> {
            #[inline(always)]
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }
    };
}

componentwise!(Vec2 { x, y }, 2);
componentwise!(Vec3 { x, y, z }, 3);
componentwise!(Rgb { r, g, b }, 3);

impl<F: Real> Vec3<F> {
    /// The cross product.
    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self {
            x: self.y.mul_add(other.z, -(self.z * other.y)),
            y: self.z.mul_add(other.x, -(self.x * other.z)),
            z: self.x.mul_add(other.y, -(self.y * other.x)),
        }
    }

    /// The cross product, right to two roundings even for nearly parallel vectors (by Kahan's
    /// difference of products).
    #[inline(always)]
    pub fn accurate_cross(self, other: Self) -> Self {
        let lost = Self {
            x: self.z.mul_add(other.y, -(self.z * other.y)),
            y: self.x.mul_add(other.z, -(self.x * other.z)),
            z: self.y.mul_add(other.x, -(self.y * other.x)),
        };
        self.cross(other) - lost
    }

    /// The length.
    #[inline(always)]
    pub fn length(self) -> F {
        self.dot(self).sqrt()
    }

    /// At unit length. The squared length must be a positive, finite `f32`.
    #[inline(always)]
    pub fn normalized(self) -> Self {
        self * self.length().recip()
    }

    /// Scaled by a power of two so that the largest component lies in 1 to 2. This is exact, and
    /// makes a vector of any size safe to square.
    #[inline(always)]
    pub fn rescaled(self) -> Self {
        use crate::Uint;
        let exponent = self.abs().max_component().to_bits() & 0x7f80_0000;
        self * F::from_bits(F::Uint::from(0x7f00_0000).minus(exponent))
    }
}

/// Three channels from a primvar's numbers. One fills them all, and a pair ends in zero.
pub fn channels(numbers: &[f32]) -> [f32; 3] {
    match *numbers {
        [all] => [all; 3],
        [x, y] => [x, y, 0.0],
        _ => [numbers[0], numbers[1], numbers[2]],
    }
}

impl<F: Real> Rgb<F> {
    /// Rec. 709 luminance.
    #[inline(always)]
    pub fn luminance(self) -> F {
        self.dot(Self::new(0.2126.into(), 0.7152.into(), 0.0722.into()))
    }

    /// The channels' mean.
    #[inline(always)]
    pub fn mean(self) -> F {
        self.sum() * (1.0 / 3.0)
    }
}

record! {
    /// A right-handed orthonormal basis.
    pub struct Frame<F> {
        /// The tangent.
        pub x: Vec3<F>,
        /// The bitangent.
        pub y: Vec3<F>,
        /// The normal.
        pub z: Vec3<F>,
    }
}

impl<F: Real> Frame<F> {
    /// Some frame about the unit vector `z` (Duff et al. 2017).
    #[inline(always)]
    pub fn about(z: Vec3<F>) -> Self {
        let sign = F::one().times_sign(z.z);
        let a = -(sign + z.z).recip();
        let b = z.x * z.y * a;
        let x = Vec3::new((sign * z.x).mul_add(z.x * a, 1.0), sign * b, -sign * z.x);
        Self { x, y: Vec3::new(b, z.y.mul_add(z.y * a, sign), -z.y), z }
    }

    /// The components of a world vector.
    #[inline(always)]
    pub fn to_local(&self, v: Vec3<F>) -> Vec3<F> {
        Vec3::new(self.x.dot(v), self.y.dot(v), self.z.dot(v))
    }

    /// The world vector with these components.
    #[inline(always)]
    pub fn to_world(&self, v: Vec3<F>) -> Vec3<F> {
        self.z.mul_add(v.z, self.y.mul_add(v.y, self.x * v.x))
    }
}

record! {
    /// An affine map, as the images of the axes and of the origin.
    pub struct Affine<F> {
        /// Where +X goes.
        pub x: Vec3<F>,
        /// Where +Y goes.
        pub y: Vec3<F>,
        /// Where +Z goes.
        pub z: Vec3<F>,
        /// Where the origin goes.
        pub translation: Vec3<F>,
    }
}

impl Affine {
    /// The map that moves nothing.
    pub const IDENTITY: Self = Self {
        x: Vec3::new(1.0, 0.0, 0.0),
        y: Vec3::new(0.0, 1.0, 0.0),
        z: Vec3::new(0.0, 0.0, 1.0),
        translation: Vec3::new(0.0, 0.0, 0.0),
    };

    /// Rounds a matrix given column by column.
    #[inline(always)]
    pub fn from_columns(columns: [f64; 12]) -> Self {
        bytemuck::cast(columns.map(|value| value as f32))
    }
}

impl<F: Real> Affine<F> {
    /// The inverse transpose of its linear part, which maps normals.
    #[inline(always)]
    pub fn normal_map(&self) -> Self {
        // Columns are brought near unit size first, lest products overflow.
        let unit = self.x.abs().max(self.y.abs()).max(self.z.abs()).max_component().recip();
        let (x, y, z) = (self.x * unit, self.y * unit, self.z * unit);
        let (yz, scale) = (y.cross(z), unit / x.dot(y.cross(z)));
        let (zx, xy) = (z.cross(x) * scale, x.cross(y) * scale);
        Self { x: yz * scale, y: zx, z: xy, translation: Vec3::all(0.0) }
    }

    /// Maps a vector.
    #[inline(always)]
    pub fn vector(&self, v: Vec3<F>) -> Vec3<F> {
        self.z.mul_add(v.z, self.y.mul_add(v.y, self.x * v.x))
    }

    /// Maps a point. The translation comes last, so that it adds one rounding error, not three.
    #[inline(always)]
    pub fn point(&self, p: Vec3<F>) -> Vec3<F> {
        self.vector(p) + self.translation
    }

    /// Maps a vector by the transpose. An inverse map's transpose carries normals.
    #[inline(always)]
    pub fn transposed_vector(&self, v: Vec3<F>) -> Vec3<F> {
        Vec3::new(self.x.dot(v), self.y.dot(v), self.z.dot(v))
    }

    /// The map with the magnitude of each element, which carries error bounds.
    #[inline(always)]
    pub fn abs(&self) -> Self {
        let (x, y, z) = (self.x.abs(), self.y.abs(), self.z.abs());
        Self { x, y, z, translation: self.translation.abs() }
    }

    /// This map after `inner`.
    #[inline(always)]
    pub fn after(&self, inner: &Self) -> Self {
        let (x, y, z) = (self.vector(inner.x), self.vector(inner.y), self.vector(inner.z));
        Self { x, y, z, translation: self.point(inner.translation) }
    }
}
