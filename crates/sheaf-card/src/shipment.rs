//! Copies a job and its tables to a card.
//!
//! Invariant: no table of the copy points at the host.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use sheaf_kernel::view::{View, Visitor};
use sheaf_scene::Result;
use sheaf_wave::{Job, Kernel, Launch};

use crate::{Block, Card};

/// A job that is being made ready for a card.
pub struct Packing<'a, 'b> {
    card: &'b Card,
    job: &'a Job<'a>,
    /// The place in the job of each table that is on the card, and its address and its length there.
    tables: Vec<(usize, u64, usize)>,
    copies: Result<Vec<Block>>,
}

impl<'a, 'b> Packing<'a, 'b> {
    /// Starts on a `job`.
    pub fn new(card: &'b Card, job: &'a Job<'a>) -> Self {
        Self { card, job, tables: Vec::new(), copies: Ok(Vec::new()) }
    }

    /// Has a `table` of the job be a `block` that is on the card already.
    pub fn lend<T>(&mut self, table: &&[T], block: &'b Block) {
        self.tables.push((self.place_of(table), block.address, block.count::<T>()));
    }

    fn place_of<T>(&self, table: &&[T]) -> usize {
        let place =
            std::ptr::from_ref(table).addr().wrapping_sub(std::ptr::from_ref(self.job).addr());
        assert!(place <= size_of::<Job>() - size_of::<&[T]>(), "the table is the job's");
        place
    }

    /// Copies the other tables, and then the job itself.
    pub fn ship(mut self) -> Result<Shipment<'b>> {
        self.job.show(&mut self);
        let (copies, job) = (self.copies?, self.card.allocate::<Job>(1)?);
        // SAFETY: the copy is only bytes, which are neither read as a job here nor dropped.
        let mut image = unsafe { std::ptr::from_ref(self.job).cast::<MaybeUninit<Job>>().read() };
        for (place, address, len) in self.tables {
            let table = std::ptr::slice_from_raw_parts(
                std::ptr::with_exposed_provenance::<u8>(address as usize),
                len,
            );
            // SAFETY: there is a reference to a slice at that place, and a pointer to one has the same layout.
            unsafe { image.as_mut_ptr().byte_add(place).cast::<*const [u8]>().write(table) };
        }
        job.write(0, std::slice::from_ref(&image))?;
        Ok(Shipment { job, _copies: copies, lent: PhantomData })
    }
}

impl Visitor for Packing<'_, '_> {
    fn table<T>(&mut self, table: &&[T]) {
        let place = self.place_of(table);
        let Ok(copies) = &mut self.copies else { return };
        if table.is_empty() || self.tables.iter().any(|lent| lent.0 == place) {
            return;
        }
        match self
            .card
            .allocate::<T>(table.len())
            .and_then(|block| block.write(0, table).map(|()| block))
        {
            Ok(block) => self.tables.push((place, copies.push_mut(block).address, table.len())),
            Err(error) => self.copies = Err(error),
        }
    }
}

/// A job on a card.
pub struct Shipment<'b> {
    job: Block,
    _copies: Vec<Block>,
    lent: PhantomData<&'b Block>,
}

impl Shipment<'_> {
    /// Starts a `kernel`, unless it would have no threads.
    pub fn launch(&self, kernel: Kernel, launch: Launch) -> Result<()> {
        if launch.count == 0 {
            return Ok(());
        }
        // SAFETY: each table that is not empty has been copied, or is in a block that this borrows.
        unsafe { self.job.card.driver.launch(kernel, self.job.address, launch) }
    }
}
