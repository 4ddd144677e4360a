//! Finds pages of texels in memory, and asks for those that are not.
//!
//! Invariant: a page that is absent changes nothing but what is asked for. Its lanes read the start
//! of [`Images::texels`], and their results are thrown away.

use core::sync::atomic::Ordering::{Acquire, Relaxed};

use sheaf_math::{Lanes, MAX_WIDTH, Mask, Real, Uint};

use super::Images;
use crate::ray::NONE;

/// What a page's mark is raised to when it is read.
pub const MARK: u8 = 2;
/// What the mark of a page of geometry is raised to when only its front is read.
pub const FRONT_MARK: u8 = 1;
/// In such a page's place: only its front is there.
pub const SHRUNK: u32 = 1;
/// The words in a unit of [`Images::places`].
pub const LINE_WORDS: u32 = 16;

/// A page is not listed again if it is among this many that were listed last.
const RECENT: usize = 32;

impl Images<'_> {
    /// The first word of each `active` lane's page. An absent one is added to [`Self::wanted`], and
    /// is named in the lanes of `awaits` that name nothing yet.
    #[inline(always)]
    pub(crate) fn locate<F: Real>(
        &self,
        page: F::Uint,
        active: F::Mask,
        awaits: &mut F::Uint,
    ) -> F::Uint {
        let Some(first) = active.lanes().next().map(|lane| page.lane(lane)) else {
            return 0.into();
        };
        let place = if (active & !page.equals(first)).any() {
            // Idle lanes repeat an active one, so that the loop has no branches to mispredict.
            let page = Uint::blend(active, page, F::Uint::from(first));
            let mut places = [0; MAX_WIDTH];
            for (lane, place) in places[..F::WIDTH].iter_mut().enumerate() {
                *place = self.place(page.lane(lane));
            }
            F::Uint::load(&places)
        } else {
            self.place(first).into()
        };
        let absent = active & place.equals(0);
        if absent.any() {
            *awaits = Uint::blend(absent & awaits.equals(NONE), page, *awaits);
            for lane in absent.lanes() {
                self.want(page.lane(lane));
            }
        }
        place.times(LINE_WORDS)
    }

    /// A page's first line, or 0. A mark is written only if it changes, since all threads share it.
    #[inline(always)]
    fn place(&self, page: u32) -> u32 {
        let page = page as usize;
        let (Some(place), Some(mark)) = (self.places.get(page), self.marks.get(page)) else {
            return 0;
        };
        let place = place.load(Acquire);
        if mark.load(Relaxed) != MARK && place != 0 {
            mark.store(MARK, Relaxed);
        }
        place
    }

    #[cold]
    fn want(&self, page: u32) {
        let Some((count, list)) = self.wanted.split_first() else { return };
        let Some(listed) = list.get(..count.load(Relaxed) as usize) else { return };
        if listed.len() < list.len()
            && !listed.iter().rev().take(RECENT).any(|it| it.load(Relaxed) == page)
            && let Some(entry) = list.get(count.fetch_add(1, Relaxed) as usize)
        {
            entry.store(page, Relaxed);
        }
    }
}
