//! Records: one definition serves as plain data in memory and as lanes in registers.
//!
//! Invariant: a record is nothing but 32-bit words, so `Record<F>` is `Record<f32>` transposed.
//! Memory holds whole records, which sort and move cheaply. They are transposed four words at a
//! time, several times faster than a gather instruction for each.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use super::{MAX_WIDTH, Mask, Real, Uint};

type UintOf<T> = <<T as Lanes>::Real as Real>::Uint;
type MaskOf<T> = <<T as Lanes>::Real as Real>::Mask;

/// A number, or a [`record!`](crate::record) of numbers, in each lane.
pub trait Lanes: Pod {
    /// The lanes' float type.
    type Real: Real;
    /// One lane's worth.
    type Plain: Pod;

    /// The same in every lane.
    #[inline(always)]
    fn splat(plain: Self::Plain) -> Self {
        let mut result = Self::zeroed();
        let plain: &[u32] = cast_slice(core::slice::from_ref(&plain));
        for (at, word) in words_mut(&mut result).iter_mut().enumerate() {
            *word = plain[at].into();
        }
        result
    }

    /// The value in one lane.
    #[inline(always)]
    fn lane(&self, lane: usize) -> Self::Plain {
        let mut result = Self::Plain::zeroed();
        let all: &[u32] = cast_slice(core::slice::from_ref(self));
        let plain: &mut [u32] = cast_slice_mut(core::slice::from_mut(&mut result));
        for (at, word) in plain.iter_mut().enumerate() {
            *word = all[at * Self::Real::WIDTH + lane % Self::Real::WIDTH];
        }
        result
    }

    /// `table[index]` in each lane. So that idle lanes need no care, an index past the end reads
    /// the last record, and an empty table reads zeros.
    #[inline(always)]
    fn gather(table: &[Self::Plain], index: UintOf<Self>) -> Self {
        let mut result = Self::zeroed();
        let Some(last) = table.len().checked_sub(1) else { return result };
        let index = index.least(last.min(u32::MAX as usize) as u32);
        let size = size_of::<Self::Plain>() / 4;
        let base: *const u32 = cast_slice(table).as_ptr();
        let words = words_mut(&mut result);
        if size >= 4 {
            let mut rows = [base; MAX_WIDTH];
            for (lane, row) in rows[..Self::Real::WIDTH].iter_mut().enumerate() {
                *row = base.wrapping_add(index.lane(lane) as usize * size);
            }
            // SAFETY: each row starts a record of the table.
            unsafe { read_rows(&rows, words) };
        } else if table.len() * size <= i32::MAX as usize {
            let first = index.times(size as u32);
            for (at, word) in words.iter_mut().enumerate() {
                // SAFETY: this is a word of a record of the table, which has under 2^31 words.
                *word = unsafe { first.read_words(base.add(at)) };
            }
        } else {
            for lane in 0..Self::Real::WIDTH {
                let record = Self::splat(table[index.lane(lane) as usize]);
                result = select(Mask::from_bits(1 << lane), record, result);
            }
        }
        result
    }

    /// The same as [`Self::gather`], and quicker where all lanes usually want one record.
    #[inline(always)]
    fn gather_alike(table: &[Self::Plain], index: UintOf<Self>) -> Self {
        let first = index.lane(0);
        match table.get(first as usize) {
            Some(&record) if index.equals(first).all() => Self::splat(record),
            _ => Self::gather(table, index),
        }
    }

    /// Consecutive records from the start of `table`. Lanes past its end repeat the last.
    #[inline(always)]
    fn load(table: &[Self::Plain]) -> Self {
        match table.get(..Self::Real::WIDTH) {
            Some(whole) if size_of::<Self::Plain>() == 4 => {
                bytemuck::pod_read_unaligned(cast_slice(whole))
            }
            _ if size_of::<Self::Plain>() >= 16 => {
                Self::load_strided(cast_slice(table), size_of::<Self::Plain>() / 4)
            }
            _ => Self::gather(table, Uint::iota()),
        }
    }

    /// Like `load`, for records of four words or more that start every `stride` words.
    #[inline(always)]
    fn load_strided(table: &[u32], stride: usize) -> Self {
        let mut result = Self::zeroed();
        result.reload(table, stride);
        result
    }

    /// The same, in place, which saves a large record from being cleared and copied.
    #[inline(always)]
    fn reload(&mut self, table: &[u32], stride: usize) {
        let size = size_of::<Self::Plain>() / 4;
        let Some(room) = table.len().checked_sub(size).filter(|_| size >= 4) else { return };
        let mut rows = [table.as_ptr(); MAX_WIDTH];
        if (Self::Real::WIDTH - 1).saturating_mul(stride) <= room {
            for (lane, row) in rows[..Self::Real::WIDTH].iter_mut().enumerate() {
                *row = row.wrapping_add(lane * stride);
            }
        } else {
            for (lane, row) in rows[..Self::Real::WIDTH].iter_mut().enumerate() {
                *row = row.wrapping_add(lane.min(room / stride) * stride);
            }
        }
        // SAFETY: no row starts after word `room`, so a whole record follows each.
        unsafe { read_rows(&rows, words_mut(self)) };
    }

    /// Writes consecutive records at the start of `table`, as many as fit.
    #[inline(always)]
    fn store(&self, table: &mut [Self::Plain]) {
        match table.get_mut(..Self::Real::WIDTH) {
            Some(whole) if size_of::<Self::Plain>() == 4 => {
                cast_slice_mut(whole).copy_from_slice(bytemuck::bytes_of(self));
            }
            Some(whole) if size_of::<Self::Plain>() >= 16 => write_records(
                whole,
                self,
                #[inline(always)]
                |word| word,
            ),
            _ => self.scatter(table, Uint::iota(), Mask::splat(true)),
        }
    }

    /// `table[index] = self` in the lanes under the mask. Their indices should differ; one past
    /// the end writes nothing.
    #[inline(always)]
    fn scatter(&self, table: &mut [Self::Plain], index: UintOf<Self>, mask: MaskOf<Self>) {
        let chosen = (mask & index.below(table.len().min(u32::MAX as usize) as u32)).bits();
        let size = size_of::<Self::Plain>() / 4;
        if size < 4 {
            for lane in 0..Self::Real::WIDTH {
                if chosen >> lane & 1 == 1 {
                    table[index.lane(lane) as usize] = self.lane(lane);
                }
            }
            return;
        }
        let mut spare = Self::Plain::zeroed();
        let spare: *mut u32 = cast_slice_mut(core::slice::from_mut(&mut spare)).as_mut_ptr();
        let base: *mut u32 = cast_slice_mut(table).as_mut_ptr();
        let mut rows = [spare; MAX_WIDTH];
        for (lane, row) in rows[..Self::Real::WIDTH].iter_mut().enumerate() {
            let record = base.wrapping_add(index.lane(lane) as usize * size);
            *row = core::hint::select_unpredictable(chosen >> lane & 1 == 1, record, spare);
        }
        let words = words(self);
        for quad in 0..size.div_ceil(4) {
            let at = (quad * 4).min(size - 4);
            let quads = [words[at], words[at + 1], words[at + 2], words[at + 3]];
            // SAFETY: each row starts a record of the table, or the spare one, and `at + 4 <= size`.
            unsafe { Uint::write_quads(quads, &rows, at) };
        }
    }

    /// Writes the lanes under the mask, in order, at `table[*len..]`, and adds their number to
    /// `len`. The table must have room for a whole vector.
    #[inline(always)]
    fn append(&self, table: &mut [Self::Plain], len: &mut usize, mask: MaskOf<Self>) {
        let (room, words) = (&mut table[*len..*len + Self::Real::WIDTH], words(self));
        if words.len() < 4 {
            let mut packed = *self;
            for word in words_mut(&mut packed) {
                *word = word.compress(mask);
            }
            packed.store(room);
        } else {
            write_records(
                room,
                self,
                #[inline(always)]
                |word| word.compress(mask),
            );
        }
        *len += mask.count();
    }
}

/// Transposes `records` of four words or more into `room` for a whole vector, once each word has been `arranged`.
#[inline(always)]
fn write_records<T: Lanes>(
    room: &mut [T::Plain],
    records: &T,
    arranged: impl Fn(UintOf<T>) -> UintOf<T>,
) {
    let (room, words) = (&mut room[..T::Real::WIDTH], words(records));
    let mut rows = [cast_slice_mut::<_, u32>(room).as_mut_ptr(); MAX_WIDTH];
    for (lane, row) in rows[..T::Real::WIDTH].iter_mut().enumerate() {
        *row = row.wrapping_add(lane * words.len());
    }
    for quad in 0..words.len().div_ceil(4) {
        let at = (quad * 4).min(words.len() - 4);
        let quads = [
            arranged(words[at]),
            arranged(words[at + 1]),
            arranged(words[at + 2]),
            arranged(words[at + 3]),
        ];
        // SAFETY: each row starts a record of the room, which has `at + 4` words or more.
        unsafe { Uint::write_quads(quads, &rows, at) };
    }
}

/// Transposes a row for each lane into `words`, of which there are at least four.
///
/// # Safety
/// Each row must have as many readable words.
#[inline(always)]
unsafe fn read_rows<U: Uint>(rows: &[*const u32; MAX_WIDTH], words: &mut [U]) {
    for quad in 0..words.len().div_ceil(4) {
        let at = (quad * 4).min(words.len() - 4);
        // SAFETY: the caller's promise.
        words[at..at + 4].copy_from_slice(&unsafe { U::read_quads(rows, at) });
    }
}

/// `yes` in the lanes where the mask is set, and `no` in the others.
#[inline(always)]
pub fn select<T: Lanes>(mask: MaskOf<T>, yes: T, mut no: T) -> T {
    let yes = words(&yes);
    for (at, word) in words_mut(&mut no).iter_mut().enumerate() {
        *word = Uint::blend(mask, yes[at], *word);
    }
    no
}

#[inline(always)]
fn words<T: Lanes>(record: &T) -> &[UintOf<T>] {
    cast_slice(core::slice::from_ref(record))
}

#[inline(always)]
fn words_mut<T: Lanes>(record: &mut T) -> &mut [UintOf<T>] {
    cast_slice_mut(core::slice::from_mut(record))
}

impl<T: Lanes, const N: usize> Lanes for [T; N] {
    type Real = T::Real;
    type Plain = [T::Plain; N];
}

/// Defines a struct that implements [`Lanes`]. `Name<f32>`, or just `Name`, is its plain form.
///
/// ```
/// sheaf_math::record! {
///     /// A point with a tag.
///     pub struct Tagged<F> {
///         position: sheaf_math::Vec3<F>,
///         tag: F::Uint,
///     }
/// }
/// assert_eq!(size_of::<Tagged>(), 16);
/// ```
#[macro_export]
macro_rules! record {
    ($(#[$meta:meta])* $vis:vis struct $name:ident<$f:ident> {
        $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty),+ $(,)?
    }) => {
        $(#[$meta])*
        #[repr(C)]
        #[derive(Clone, Copy)]
        $vis struct $name<$f: $crate::Real = f32> {
            $($(#[$field_meta])* $field_vis $field: $type),+
        }

        #[allow(unsafe_code, reason = "records are transposed as words")]
        const _: () = {
            // SAFETY: every field is `Lanes`, which `fields_are_lanes` checks, and so `Zeroable`.
            unsafe impl<$f: $crate::Real> $crate::bytemuck::Zeroable for $name<$f> {}
            // SAFETY: every field is a whole number of vectors of one type, so none is padded.
            unsafe impl<$f: $crate::Real> $crate::bytemuck::Pod for $name<$f> {}

            #[allow(dead_code)]
            fn fields_are_lanes<$f: $crate::Real>() {
                fn check<R, T: $crate::Lanes<Real = R>>() {}
                $(check::<$f, $type>();)+
            }
        };

        impl<$f: $crate::Real> $crate::Lanes for $name<$f> {
            type Real = $f;
            type Plain = $name<f32>;
        }

        impl ::core::fmt::Debug for $name<f32> {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_struct(stringify!($name))$(.field(stringify!($field), &self.$field))+.finish()
            }
        }

        impl PartialEq for $name<f32> {
            fn eq(&self, other: &Self) -> bool {
                $(self.$field == other.$field)&&+
            }
        }
    };
}
