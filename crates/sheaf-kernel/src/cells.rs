//! How the sums of a pixel's layers are laid out.

/// Pixels along a side of a tile.
pub const TILE: u32 = 16;
/// Pixels in a tile.
pub const TILE_PIXELS: usize = (TILE * TILE) as usize;

/// The ranges of depth that a pixel's colour is kept in, beside what lies at infinity.
pub const STRATA: usize = 7;
/// The cells of the features.
const FEATURES: usize = 7;
/// The quanta in a unit of albedo, of a normal, or of the length that depths are counted in.
pub const FEATURE_QUANTA: f32 = 65_536.0;

/// The cells of a pixel: one for each class of each category, then one for the background and one for each stratum, then the features, and at last its costs.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Cells {
    /// 1 if no layer tells those apart, and 0 if there are no layers.
    pub categories: usize,
    /// 1 if no layer tells those apart.
    pub classes: usize,
    /// Whether there are strata.
    pub is_deep: bool,
    /// Whether there are features.
    pub has_features: bool,
    /// Whether there are costs.
    pub has_costs: bool,
}

impl Cells {
    /// The memory that one takes for a tile.
    pub const ONE_BYTES: u64 = (TILE_PIXELS * size_of::<[i64; 3]>()) as u64;

    /// How many there are.
    #[inline(always)]
    pub fn count(self) -> usize {
        self.sorted() + usize::from(self.has_features) * FEATURES + usize::from(self.has_costs)
    }

    /// How many of them have the light of classes, categories or strata.
    #[inline(always)]
    pub fn sorted(self) -> usize {
        self.light() + usize::from(self.is_deep) * (STRATA + 1)
    }

    /// How many have that of classes or categories.
    #[inline(always)]
    pub fn light(self) -> usize {
        self.categories * self.classes
    }

    /// Those of the diffuse light, the albedo and the normal of a `half`-buffer, and the one whose channel of that number has
    /// its depth; if there are features.
    #[inline(always)]
    pub fn of_features(self, half: usize) -> Option<[usize; 4]> {
        let first = self.sorted() + 3 * half;
        self.has_features.then_some([first, first + 1, first + 2, self.sorted() + FEATURES - 1])
    }

    /// That of the nanoseconds, the segments after the first of each path, and the tests of nodes and leaves; if there is one.
    #[inline(always)]
    pub fn of_costs(self) -> Option<usize> {
        self.has_costs.then(|| self.count() - 1)
    }

    /// That of a `class` of a `category`, if there are layers.
    #[inline(always)]
    pub fn of_light(self, category: u32, class: u32) -> Option<usize> {
        Some(
            (category as usize).min(self.categories.checked_sub(1)?) * self.classes
                + (class as usize).min(self.classes - 1),
        )
    }

    /// That of a `stratum`, counted from 1, or of the background at 0; if there is deep colour.
    #[inline(always)]
    pub fn of_stratum(self, stratum: usize) -> Option<usize> {
        self.is_deep.then_some(self.light() + stratum)
    }

    /// The memory that a tile's take.
    pub fn tile_bytes(self) -> u64 {
        self.count() as u64 * Self::ONE_BYTES
    }
}
