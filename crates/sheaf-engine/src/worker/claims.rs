//! The stages of the connections that US patent 9,916,677 claims.

use bytemuck::Zeroable;
use sheaf_kernel::shader::REGISTERS;
use sheaf_math::{Lanes, Mask, Real};
use sheaf_transport::{Audit, Event, Linked, Shadow};

use super::refraction::{Chain, Seeds};
use super::{Shared, Worker};

impl Worker {
    #[inline(always)]
    pub(super) fn launch<F: Real>(
        &mut self,
        shared: &Shared,
        seeds: &Seeds<Event>,
        chain: &mut Chain,
        registers: &mut [F; REGISTERS],
    ) {
        let (integrator, paths) = (&shared.integrator, &seeds.paths);
        for first in (0..paths.len()).step_by(F::WIDTH) {
            let (path, event, number, active) = seeds.at::<F, Event<F>>(first);
            let (link, tries) = integrator.probe(&path, &event, number, active);
            chain.done.append(&link, tries);
        }
        self.counts.claimed_attempts += chain.done.len() as u64;

        self.stage(
            shared,
            chain,
            registers,
            #[inline(always)]
            |chain, mut link, hit, active, registers| {
                let Some((program, at, facet)) = hit else { return };
                let (path, event) = seeds.gather::<F, Event<F>>(link.number);
                let linked = integrator.place(
                    program,
                    (&mut link, &path, &event),
                    (at, facet),
                    active,
                    registers,
                );
                linked.shadow.scatter(&mut chain.shadows, link.number, linked.done);
                chain.file(&link, &linked);
            },
        );
        self.stage(
            shared,
            chain,
            registers,
            #[inline(always)]
            |chain, mut link, hit, active, registers| {
                let (path, event) = seeds.gather::<F, Event<F>>(link.number);
                let linked = match hit {
                    Some((program, at, facet)) => integrator.rebound(
                        program,
                        (&mut link, &path),
                        (at, facet),
                        active,
                        registers,
                    ),
                    None => integrator.look_across((&mut link, &path, &event), active, registers),
                };
                chain.file(&link, &linked);
            },
        );
        let (mut audits, mut is_lit) =
            (vec![Audit::zeroed(); paths.len()], vec![false; paths.len()]);
        self.stage(
            shared,
            chain,
            registers,
            #[inline(always)]
            |chain, mut link, hit, active, registers| {
                if hit.is_none() {
                    let (path, event) = seeds.gather::<F, Event<F>>(link.number);
                    let shadow = Shadow::gather(&chain.shadows, link.number);
                    let linked = integrator.join_across(
                        (&mut link, &path, &event),
                        shadow,
                        active,
                        registers,
                    );
                    linked.shadow.scatter(&mut chain.shadows, link.number, linked.done);
                    linked
                        .done
                        .lanes()
                        .for_each(|lane| is_lit[link.number.lane(lane) as usize] = true);
                    let (audit, done) =
                        integrator.contest((&mut link, &path), &linked.shadow, linked.done);
                    audit.scatter(&mut audits, link.number, done);
                    chain.file(&link, &Linked { done, ..linked });
                }
            },
        );

        self.audit_roots(shared, &audits, chain, registers);
        let lost = chain
            .done
            .iter()
            .map(|link| link.number)
            .chain(chain.waiting.iter().map(|&(at, _)| at));
        lost.for_each(|at| is_lit[at as usize] = false);
        (0..paths.len())
            .filter(|&at| is_lit[at])
            .for_each(|at| self.shadows.push(chain.shadows[at]));
    }
}
