//! Where shading has met a value that is not a finite number (Burley et al. 2018, section 5.2).
//!
//! Invariant: which pixels are kept does not depend on the order in which they come.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sheaf_math::hash::combine;

/// The most pixels that are marked, and the most objects that are named.
const PIXELS: usize = 4096;
const OBJECTS: usize = 1000;

/// The faults of a frame.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Faults {
    /// Those of each object, by its name. The name is empty for light that cannot be traced to one.
    pub objects: BTreeMap<String, Fault>,
    /// Some of their pixels, each after a rank: whether it is not seen, and then a hash, so that they are spread over all.
    marked: BTreeSet<(u32, [u32; 2])>,
}

/// The faults of an object.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Fault {
    /// The name of its material.
    pub material: String,
    /// The hits that had one.
    pub count: u64,
    /// The column and the row of the first pixel from the top that shows one; or, if none does, whose paths have met one.
    pub pixel: [u32; 2],
    /// Whether the camera sees it there.
    pub is_seen: bool,
}

impl Faults {
    /// Notes a `fault` of an `object`.
    pub(crate) fn add(&mut self, object: &str, fault: Fault) {
        self.mark(fault.pixel, fault.is_seen);
        let rank = |fault: &Fault| (!fault.is_seen, fault.pixel[1], fault.pixel[0]);
        match self.objects.get_mut(object) {
            Some(known) if rank(known) <= rank(&fault) => known.count += fault.count,
            Some(known) => *known = Fault { count: known.count + fault.count, ..fault },
            None => drop(self.objects.insert(object.into(), fault)),
        }
        if self.objects.len() > OBJECTS {
            self.objects.pop_last();
        }
    }

    fn mark(&mut self, pixel @ [x, y]: [u32; 2], is_seen: bool) {
        self.marked.insert((combine(combine(0, x), y) >> 1 | u32::from(!is_seen) << 31, pixel));
        if self.marked.len() > PIXELS {
            self.marked.pop_last();
        }
    }

    /// Adds those of an `other` part of the frame.
    pub(crate) fn join(&mut self, other: Self) {
        other.objects.into_iter().for_each(|(object, fault)| self.add(&object, fault));
        other.marked.into_iter().for_each(|(rank, pixel)| self.mark(pixel, rank >> 31 == 0));
    }

    /// The pixels to mark: those that show a fault, or if there are none, those whose paths have met one.
    pub fn pixels(&self) -> Vec<[u32; 2]> {
        let kind = self.marked.first().map(|(rank, _)| rank >> 31);
        self.marked
            .iter()
            .filter(|(rank, _)| Some(rank >> 31) == kind)
            .map(|&(_, pixel)| pixel)
            .collect()
    }
}
