//! What the x86 lane types share: their wrappers, operators and dispatch.

/// Evaluates intrinsics of the instruction set whose lanes are in hand.
macro_rules! simd {
    ($($body:tt)*) => {
        // SAFETY: a wide type reaches running code only through `Isa::run`, after detection.
        unsafe { $($body)* }
    };
}

/// Implements an operator between two `$type`s, and with a `$plain` on the right.
macro_rules! operator {
    ($type:ident $(, $plain:ty)?: $trait:ident::$method:ident = $intrinsic:ident) => {
        impl core::ops::$trait for $type {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(simd!($intrinsic(self.0, other.0)))
            }
        }
        $(impl core::ops::$trait<$plain> for $type {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: $plain) -> Self {
                core::ops::$trait::$method(self, Self::from(other))
            }
        })?
    };
}

/// Implements `a op= b` by `a op b`.
macro_rules! assigning {
    ($type:ident: $trait:ident::$method:ident = $op:tt) => {
        impl core::ops::$trait for $type {
            #[inline(always)]
            fn $method(&mut self, other: Self) {
                *self = *self $op other;
            }
        }
    };
}

/// Implements methods of the form `fn(self, impl Into<Self>) -> Self`.
macro_rules! binary_methods {
    ($($method:ident = $intrinsic:ident),+) => {$(
        #[inline(always)]
        fn $method(self, other: impl Into<Self>) -> Self {
            Self(simd!($intrinsic(self.0, other.into().0)))
        }
    )+};
}

/// Defines `Floats` and `Ints` over two vector types, and what follows from their operators.
macro_rules! lane_types {
    ($floats:ty, $ints:ty, $broadcast:ident, $left:ident, $right:ident, [$($feature:tt),+]) => {
        #[repr(transparent)]
        #[derive(Clone, Copy)]
        pub struct Floats($floats);

        #[repr(transparent)]
        #[derive(Clone, Copy)]
        pub struct Ints($ints);

        // SAFETY: a vector register is plain bytes.
        unsafe impl bytemuck::Zeroable for Floats {}
        // SAFETY: likewise.
        unsafe impl bytemuck::Pod for Floats {}
        // SAFETY: likewise.
        unsafe impl bytemuck::Zeroable for Ints {}
        // SAFETY: likewise.
        unsafe impl bytemuck::Pod for Ints {}

        impl super::Lanes for Floats {
            type Real = Self;
            type Plain = f32;
        }

        impl super::Lanes for Ints {
            type Real = Floats;
            type Plain = u32;
        }

        pub fn is_present() -> bool {
            $(std::arch::is_x86_feature_detected!($feature))&&+
        }

        $(#[target_feature(enable = $feature)])+
        #[inline(never)]
        fn with_features<R>(body: impl FnOnce() -> R) -> R {
            body()
        }

        impl From<u32> for Ints {
            #[inline(always)]
            fn from(value: u32) -> Self {
                Self(simd!($broadcast(value as i32)))
            }
        }

        impl From<f32> for Floats {
            #[inline(always)]
            fn from(value: f32) -> Self {
                Self::from_bits(value.to_bits().into())
            }
        }

        impl core::ops::Neg for Floats {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                Self::from_bits(self.to_bits() ^ super::SIGN)
            }
        }

        impl core::ops::Not for Ints {
            type Output = Self;
            #[inline(always)]
            fn not(self) -> Self {
                self ^ u32::MAX
            }
        }

        impl core::ops::Shl<u32> for Ints {
            type Output = Self;
            #[inline(always)]
            fn shl(self, bits: u32) -> Self {
                Self(simd!($left(self.0, Self::from(bits).0)))
            }
        }

        impl core::ops::Shr<u32> for Ints {
            type Output = Self;
            #[inline(always)]
            fn shr(self, bits: u32) -> Self {
                Self(simd!($right(self.0, Self::from(bits).0)))
            }
        }

        assigning!(Floats: AddAssign::add_assign = +);
        assigning!(Floats: MulAssign::mul_assign = *);
        assigning!(Bools: BitAndAssign::bitand_assign = &);
        assigning!(Bools: BitOrAssign::bitor_assign = |);
    };
}

/// Transposes four vectors within each 128-bit block.
macro_rules! transpose_blocks {
    ($rows:expr, $low32:ident, $high32:ident, $low64:ident, $high64:ident) => {{
        let [Ints(a), Ints(b), Ints(c), Ints(d)] = $rows;
        simd! {
            let (ab_low, ab_high) = ($low32(a, b), $high32(a, b));
            let (cd_low, cd_high) = ($low32(c, d), $high32(c, d));
            [
                Ints($low64(ab_low, cd_low)),
                Ints($high64(ab_low, cd_low)),
                Ints($low64(ab_high, cd_high)),
                Ints($high64(ab_high, cd_high)),
            ]
        }
    }};
}

/// Reverses the bits of each lane, by a byte shuffle for each nibble and one for the bytes.
macro_rules! reverse_bits {
    ($value:expr, $shuffle:ident, $repeat:ident) => {{
        const NIBBLES: [u8; 16] = [0, 8, 4, 12, 2, 10, 6, 14, 1, 9, 5, 13, 3, 11, 7, 15];
        const BYTES: [u8; 16] = [3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12];
        simd! {
            let nibbles = $repeat(bytemuck::cast(NIBBLES));
            let low = Ints($shuffle(nibbles, ($value & 0x0f0f_0f0f).0));
            let high = Ints($shuffle(nibbles, ($value >> 4 & 0x0f0f_0f0f).0));
            Ints($shuffle((low << 4 | high).0, $repeat(bytemuck::cast(BYTES))))
        }
    }};
}
