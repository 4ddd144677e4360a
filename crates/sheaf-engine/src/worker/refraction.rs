//! Makes a step's connections across refractive boundaries, in stages that each trace until they are done.
//!
//! Invariant: a connection adds nothing until it is whole, so one that meets an absent page is parked as
//! what it started from.

use bytemuck::{Pod, Zeroable};
use sheaf_geometry::Awaited;
use sheaf_kernel::ray::{Cursor, Hit, NONE};
use sheaf_kernel::shader::REGISTERS;
use sheaf_kernel::surface::Facet;
use sheaf_math::{Lanes, Mask, Real, Uint};
use sheaf_transport::{Audit, Event, Link, Linked, Path, Shadow};

use super::staging::Staging;
use super::{Shared, Worker};
use crate::buffer::Buffer;
use crate::depot::{Errand, Waiter};

/// What connections of one kind start from: paths, and a record beside each.
pub struct Seeds<T> {
    pub paths: Buffer<Path>,
    pub parts: Buffer<T>,
    tries: Vec<u16>,
}

impl<T> Default for Seeds<T> {
    fn default() -> Self {
        Self { paths: Buffer::default(), parts: Buffer::default(), tries: Vec::new() }
    }
}

impl<T: Pod> Seeds<T> {
    #[inline(always)]
    pub fn append<F: Real>(
        &mut self,
        path: &Path<F>,
        part: &impl Lanes<Real = F, Plain = T>,
        mask: F::Mask,
    ) {
        self.paths.append(path, mask);
        self.parts.append(part, mask);
        self.tries.resize(self.paths.len(), 0);
    }

    pub fn push(&mut self, path: Path, part: T, tries: u16) {
        self.paths.push(path);
        self.parts.push(part);
        self.tries.push(tries);
    }

    /// A vector of them from the `first` on, their numbers, and the lanes that have one.
    #[inline(always)]
    pub fn at<F: Real, L: Lanes<Real = F, Plain = T>>(
        &self,
        first: usize,
    ) -> (Path<F>, L, F::Uint, F::Mask) {
        let (number, active) =
            (F::Uint::iota().plus(first as u32), F::Mask::first(self.paths.len() - first));
        (Path::load(&self.paths[first..]), L::load(&self.parts[first..]), number, active)
    }

    /// Those with these numbers.
    #[inline(always)]
    pub fn gather<F: Real, L: Lanes<Real = F, Plain = T>>(&self, number: F::Uint) -> (Path<F>, L) {
        (Path::gather(&self.paths, number), L::gather(&self.parts, number))
    }

    fn clear(&mut self) {
        self.paths.clear();
        self.parts.clear();
        self.tries.clear();
    }
}

/// The links of one kind of connection.
#[derive(Default)]
pub struct Chain {
    /// Those that are about to be traced, those that will be after that, and those that have completed the stage.
    pub traced: Buffer<Link>,
    onward: Buffer<Link>,
    pub done: Buffer<Link>,
    /// Those that skip the stage.
    later: Buffer<Link>,
    /// By the number of the seed.
    pub shadows: Vec<Shadow>,
    /// The seeds that have to wait.
    pub waiting: Vec<(u32, Awaited)>,
}

impl Chain {
    /// Files links by what became of them.
    #[inline(always)]
    pub fn file<F: Real>(&mut self, link: &Link<F>, linked: &Linked<F>) {
        for (list, mask) in [(&mut self.onward, linked.goes_on), (&mut self.done, linked.done)] {
            if mask.any() {
                list.append(link, mask);
            }
        }
        for lane in (!linked.awaits.equals(NONE)).lanes() {
            self.waiting.push((link.number.lane(lane), Awaited::Page(linked.awaits.lane(lane))));
        }
    }

    /// Starts the next stage, with the links that have completed this one.
    pub fn advance(&mut self) {
        std::mem::swap(&mut self.traced, &mut self.done);
        self.done.clear();
    }
}

/// A worker's connections in this step.
#[derive(Default)]
pub struct Connector {
    /// For the claimed strategies.
    pub launches: Seeds<Event>,
    /// For the solver.
    pub collisions: Seeds<Event>,
    pub hits: Seeds<Hit>,
    /// Paths that go on once they have been audited.
    pub audits: Seeds<Audit>,
    chain: Chain,
}

/// The program and the geometry of a vector of hits; `None` for misses.
pub type Found<'a, F> = Option<(u32, Cursor<F>, &'a Facet<F>)>;

impl Worker {
    #[inline(always)]
    pub(super) fn connect<F: Real>(&mut self, shared: &Shared, registers: &mut [F; REGISTERS]) {
        let mut connector = std::mem::take(&mut self.connector);
        let Connector { launches, collisions, hits, audits, chain } = &mut connector;
        if self.take_up(launches, Errand::Launch, chain) {
            #[cfg(feature = "claimed-connections")]
            F::outlined(
                #[inline(always)]
                || self.launch(shared, launches, chain, registers),
            );
            self.put_down(launches, Errand::Launch, chain);
        }
        if self.take_up(collisions, Errand::SolveFromMedium, chain) {
            F::outlined(
                #[inline(always)]
                || self.solve_from_media(shared, collisions, chain, registers),
            );
            self.put_down(collisions, Errand::SolveFromMedium, chain);
        }
        if self.take_up(hits, Errand::SolveFromSurface, chain) {
            F::outlined(
                #[inline(always)]
                || self.solve_from_surfaces(shared, hits, chain, registers),
            );
            chain
                .waiting
                .iter()
                .for_each(|&(at, _)| shared.prepared.world.detach(&mut hits.parts[at as usize]));
            self.put_down(hits, Errand::SolveFromSurface, chain);
        }
        if self.take_up(audits, Errand::Audit, chain) {
            F::outlined(
                #[inline(always)]
                || self.audit(shared, audits, chain, registers),
            );
            self.put_down(audits, Errand::Audit, chain);
        }
        self.connector = connector;
    }

    /// Adds the recalled seeds of an `errand` to the new ones, and returns whether there are any.
    fn take_up<T: Pod>(&mut self, seeds: &mut Seeds<T>, errand: Errand, chain: &mut Chain) -> bool {
        for waiter in &self.parking.errands {
            if let Some(part) = waiter.part(errand) {
                seeds.push(waiter.path, part, waiter.tries);
                self.ledger.count(waiter.path.slot, -i32::from(errand != Errand::Audit));
            }
        }
        chain.shadows.resize(chain.shadows.len().max(seeds.paths.len()), Shadow::zeroed());
        chain.done.clear();
        !seeds.paths.is_empty()
    }

    /// Parks the seeds that have to wait. All but an audit, which is its path, may outlive theirs, and so go on the books.
    fn put_down<T: Pod>(&mut self, seeds: &mut Seeds<T>, errand: Errand, chain: &mut Chain) {
        for (at, awaited) in chain.waiting.drain(..).map(|(at, awaited)| (at as usize, awaited)) {
            self.ledger.count(seeds.paths[at].slot, i32::from(errand != Errand::Audit));
            self.parking.add_errand(
                awaited,
                Waiter::of_errand(errand, seeds.paths[at], &seeds.parts[at], seeds.tries[at]),
            );
            self.counts.parked_errands += 1;
        }
        seeds.clear();
    }

    /// Traces the links that have completed a stage until they have completed the next, or failed.
    #[inline(always)]
    pub(super) fn stage<F: Real>(
        &mut self,
        shared: &Shared,
        chain: &mut Chain,
        registers: &mut [F; REGISTERS],
        mut stage: impl FnMut(&mut Chain, Link<F>, Found<F>, F::Mask, &mut [F; REGISTERS]),
    ) {
        chain.advance();
        while !chain.traced.is_empty() {
            let traced = std::mem::take(&mut chain.traced);
            self.outcomes = self.send::<F, _>(shared, &traced);
            self.deal(
                shared,
                (chain, &traced),
                registers,
                #[inline(always)]
                |chain, link, hit, active, registers| stage(chain, link, hit, active, registers),
            );
            chain.traced = std::mem::replace(&mut chain.onward, traced);
            chain.onward.clear();
        }
    }

    /// Hands `links` to a stage by the outcomes of the worker's hits, a vector with one program at a time.
    #[inline(always)]
    fn deal<F: Real>(
        &mut self,
        shared: &Shared,
        (chain, links): (&mut Chain, &[Link]),
        registers: &mut [F; REGISTERS],
        mut stage: impl FnMut(&mut Chain, Link<F>, Found<F>, F::Mask, &mut [F; REGISTERS]),
    ) {
        let (Self { outcomes, hits, .. }, prepared, mut staging) =
            (self, shared.prepared, Staging::zeroed());
        chain
            .waiting
            .extend(outcomes.waiting.iter().map(|&(at, awaited)| (links[at].number, awaited)));
        let program = |at: &u32| prepared.programs[hits[*at as usize].object as usize];
        outcomes.met.sort_by_key(program);
        let met = outcomes
            .met
            .chunk_by(|a, b| program(a) == program(b))
            .flat_map(|alike| alike.chunks(F::WIDTH))
            .map(|numbers| (numbers, Some(program(&numbers[0]))));
        for (numbers, program) in
            met.chain(outcomes.missed.chunks(F::WIDTH).map(|numbers| (numbers, None)))
        {
            F::outlined(
                #[inline(always)]
                || {
                    let (link, facet, mut hit) = (
                        Link::<F>::gather(links, Lanes::load(numbers)),
                        &mut Facet::<F>::zeroed(),
                        None,
                    );
                    if let Some(program) = program {
                        let at = staging
                            .fetch::<F>(&prepared.world, hits, numbers, |at| links[at].ray.time);
                        if prepared.varies[program as usize] {
                            staging.give_varyings(prepared, hits, numbers, registers);
                        }
                        *facet = Facet::load(&staging.facets);
                        hit = Some((program, at, &*facet));
                    }
                    stage(chain, link, hit, F::Mask::first(numbers.len()), registers);
                },
            );
        }
    }

    /// Runs the solver. The links that are then done have their shadow rays.
    #[inline(always)]
    fn solve<F: Real>(
        &mut self,
        shared: &Shared,
        paths: &[Path],
        chain: &mut Chain,
        registers: &mut [F; REGISTERS],
    ) {
        self.counts.solver_attempts += chain.done.len() as u64;
        F::outlined(
            #[inline(always)]
            || {
                self.stage(
                    shared,
                    chain,
                    registers,
                    #[inline(always)]
                    |chain, mut link, hit, active, registers| {
                        let Some((program, at, facet)) = hit else { return };
                        let linked = shared.integrator.solve(
                            program,
                            (&mut link, paths),
                            (at, facet),
                            active,
                            registers,
                        );
                        linked.shadow.scatter(&mut chain.shadows, link.number, linked.done);
                        chain.file(&link, &linked);
                    },
                )
            },
        );
        self.counts.solver_roots += chain.done.len() as u64;
    }

    #[inline(always)]
    fn solve_from_media<F: Real>(
        &mut self,
        shared: &Shared,
        seeds: &Seeds<Event>,
        chain: &mut Chain,
        registers: &mut [F; REGISTERS],
    ) {
        for first in (0..seeds.paths.len()).step_by(F::WIDTH) {
            let (path, event, number, active) = seeds.at::<F, Event<F>>(first);
            let (link, tries) = shared.integrator.aim_from_medium(&path, &event, number, active);
            chain.done.append(&link, tries);
        }
        self.solve(shared, &seeds.paths, chain, registers);
        for links in chain.done.chunks(F::WIDTH) {
            let link = Link::<F>::load(links);
            let (path, event) = seeds.gather::<F, Event<F>>(link.number);
            let (shadow, lit) = shared.integrator.join_medium(
                &path,
                &event,
                (&link, Shadow::gather(&chain.shadows, link.number)),
                F::Mask::first(links.len()),
            );
            self.shadows.append(&shadow, lit);
        }
    }

    #[inline(always)]
    fn solve_from_surfaces<F: Real>(
        &mut self,
        shared: &Shared,
        seeds: &Seeds<Hit>,
        chain: &mut Chain,
        registers: &mut [F; REGISTERS],
    ) {
        let blank = |(number, path): (u32, &Path)| Link::of(path, number);
        let blanks: Vec<Link> = (0..).zip(seeds.paths.iter()).map(blank).collect();
        self.revisit(shared, seeds, &blanks);
        self.deal(
            shared,
            (chain, &blanks),
            registers,
            #[inline(always)]
            |chain, blank, hit, active, _| {
                let Some((_, at, facet)) = hit else { return };
                let (link, tries) = shared.integrator.aim_from_surface(
                    &Path::gather(&seeds.paths, blank.number),
                    (at, facet),
                    blank.number,
                    active,
                );
                chain.done.append(&link, tries);
            },
        );
        self.solve(shared, &seeds.paths, chain, registers);

        let (solved, mut shadows) =
            (std::mem::take(&mut chain.done), std::mem::take(&mut self.shadows));
        self.revisit(shared, seeds, &solved);
        self.deal(
            shared,
            (chain, &solved),
            registers,
            #[inline(always)]
            |chain, link, hit, active, registers| {
                let Some((program, at, facet)) = hit else { return };
                let (path, shadow) = (
                    Path::gather(&seeds.paths, link.number),
                    Shadow::gather(&chain.shadows, link.number),
                );
                let linked = shared.integrator.join_surface(
                    program,
                    (&path, at, facet),
                    (&link, shadow),
                    active,
                    registers,
                );
                shadows.append(&linked.shadow, linked.done);
                chain.file(&link, &linked);
            },
        );
        (chain.done, self.shadows) = (solved, shadows);
    }

    /// Makes the hits that `links` started from the worker's.
    fn revisit(&mut self, shared: &Shared, seeds: &Seeds<Hit>, links: &[Link]) {
        self.hits.clear();
        self.hits.extend(links.iter().map(|link| seeds.parts[link.number as usize]));
        self.outcomes = self.sort_out(shared);
    }

    /// Finds which paths share their light with the solver, and lets all go on that need not wait.
    #[inline(always)]
    fn audit<F: Real>(
        &mut self,
        shared: &Shared,
        seeds: &mut Seeds<Audit>,
        chain: &mut Chain,
        registers: &mut [F; REGISTERS],
    ) {
        let (integrator, count) = (&shared.integrator, seeds.paths.len());
        // Without emitters, what a ray hits does not matter: only a light at infinity can be shared.
        let has_emitters = shared.prepared.world.emitter_count() > 0;
        for first in (0..count).step_by(F::WIDTH) {
            let (path, audit, number, active) = seeds.at::<F, Audit<F>>(first);
            let (mut link, [looks, mut knows]) = integrator.audit((&path, &audit), number, active);
            if has_emitters {
                chain.done.append(&link, looks);
            } else {
                knows |= integrator.audit_light((&mut link, &audit), None, looks).done;
            }
            chain.later.append(&link, knows);
        }
        if has_emitters {
            self.stage(
                shared,
                chain,
                registers,
                #[inline(always)]
                |chain, mut link, hit, active, _| {
                    let audit = Audit::gather(&seeds.parts, link.number);
                    let linked = integrator.audit_light(
                        (&mut link, &audit),
                        hit.map(|(_, at, facet)| (at, facet)),
                        active,
                    );
                    chain.file(&link, &linked);
                },
            );
        }
        chain.later.iter().for_each(|link| chain.done.push(*link));
        chain.later.clear();
        self.audit_roots(shared, &seeds.parts, chain, registers);
        for link in chain.done.iter() {
            seeds.paths[link.number as usize] = link.audited(&seeds.paths[link.number as usize]);
        }
        chain.waiting.sort_unstable_by_key(|&(at, _)| at);
        let is_free = |&(at, _): &(u32, &Path)| {
            chain.waiting.binary_search_by_key(&at, |&(at, _)| at).is_err()
        };
        for (_, path) in (0..).zip(seeds.paths.iter()).filter(is_free) {
            match integrator.release(path) {
                Some(shadow) => {
                    self.shadows.push(shadow);
                    self.ledger.count(shadow.slot, -1);
                }
                None => self.survivors.push(*path),
            }
        }
    }

    /// Runs the solver for `audits`. The links that are then done have found the directions of those.
    #[inline(always)]
    pub(super) fn audit_roots<F: Real>(
        &mut self,
        shared: &Shared,
        audits: &[Audit],
        chain: &mut Chain,
        registers: &mut [F; REGISTERS],
    ) {
        F::outlined(
            #[inline(always)]
            || {
                self.stage(
                    shared,
                    chain,
                    registers,
                    #[inline(always)]
                    |chain, mut link, hit, active, registers| {
                        let Some((program, at, facet)) = hit else { return };
                        let audit = Audit::gather(audits, link.number);
                        let linked = shared.integrator.audit_root(
                            program,
                            (&mut link, &audit),
                            (at, facet),
                            active,
                            registers,
                        );
                        chain.file(&link, &linked);
                    },
                );
            },
        );
    }
}
