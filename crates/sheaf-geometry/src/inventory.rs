//! What each object of a world is called, and what it holds.

use crate::World;
use crate::library::{Inside, Library, Traceable};

/// About what an allocation that is shared takes beside its contents. A recipe has its asset's name, key and loader too.
const ARC_BYTES: usize = 32;

/// A surface that is placed in the world or in a group.
#[derive(Clone, Copy, Debug, Default)]
pub struct Item {
    /// Its number, as hits name it.
    pub object: u32,
    /// Its material.
    pub material: u32,
    /// How often it is in the world.
    pub instances: u64,
    /// The most triangles, segments or particles of one instance.
    pub primitives: u64,
    /// The size of what has been expanded of its shape, unless an earlier object has the same.
    pub bytes: u64,
    /// How long that took, likewise.
    pub seconds: f64,
    /// Whether it gives light.
    pub emits: bool,
}

impl World {
    /// What an `object` is called: its own name, or else that of its shape.
    pub fn name(&self, object: u32) -> &str {
        let own = self.library.names[object as usize].as_deref().unwrap_or_default();
        match &self.traceable(&self.library.placements[object as usize]).inside {
            Inside::Triangles(faces) if own.is_empty() => {
                self.library.parts[faces.parts.start].makings.recipe.name()
            }
            _ => own,
        }
    }

    /// The material of an `object`.
    pub fn material(&self, object: u32) -> u32 {
        self.library.placements[object as usize].material
    }

    /// The memory that it holds beside its [tables](Self::table_bytes) and what the store has: mostly, what its shapes are built from.
    pub fn source_bytes(&self) -> u64 {
        let Library { parts, names, recent, .. } = &self.library;
        let firsts = parts.iter().map(|part| &part.makings).filter(|makings| makings.number == 0);
        let text = names.iter().flatten().map(|name| name.len() + ARC_BYTES).sum::<usize>()
            + size_of_val(&names[..]);
        firsts
            .map(|makings| {
                makings.recipe.held() + (size_of_val(&*makings.recipe) + 4 * ARC_BYTES) as u64
            })
            .sum::<u64>()
            + recent.bytes()
            + (text + self.upper.slack()) as u64
    }

    /// Every surface, in order.
    pub fn inventory(&self) -> Vec<Item> {
        let (library, mut items) = (&self.library, Vec::new());
        let mut copies = vec![0; library.traceables.len()];
        copies.last_mut().into_iter().for_each(|world| *world = u64::from(self.top().is_some()));
        // A group comes after all that it holds.
        for (group, traceable) in library.traceables.iter().enumerate().rev() {
            let Inside::Group { members, .. } = &traceable.inside else { continue };
            for object in members.clone().rev() {
                let (placement, instances) = (&library.placements[object], copies[group]);
                copies[placement.traceable as usize] += instances;
                if instances > 0 && library.names[object].is_some() {
                    let (material, emits) = (placement.material, placement.emitters > 0);
                    items.push(Item {
                        object: object as u32,
                        material,
                        instances,
                        primitives: 1,
                        emits,
                        ..Item::default()
                    });
                }
            }
        }
        items.reverse();

        for item in &mut items {
            let shape = library.placements[item.object as usize].traceable as usize;
            let Inside::Triangles(faces) = &library.traceables[shape].inside else { continue };
            item.primitives = faces.strands.map_or(faces.triangles.into(), |(_, count)| count);
            if std::mem::take(&mut copies[shape]) > 0 {
                for expanded in
                    library.parts[faces.parts.clone()].iter().filter_map(|part| part.expanded.get())
                {
                    (item.bytes, item.seconds) =
                        (item.bytes + expanded.size.bytes, item.seconds + expanded.seconds);
                }
            }
        }
        items
    }

    /// The object that has the emitter with this number.
    pub fn owner_of(&self, mut emitter: u32) -> u32 {
        let (mut object, mut within) = (0, self.top());
        while let Some(Traceable { inside: Inside::Group { members, .. }, .. }) = within {
            let placements = &self.library.placements[members.clone()];
            let number = placements.partition_point(|member| member.first_emitter <= emitter) - 1;
            emitter -= placements[number].first_emitter;
            (object, within) = (members.start + number, Some(self.traceable(&placements[number])));
        }
        object as u32
    }
}
