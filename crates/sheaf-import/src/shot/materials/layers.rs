//! The layers of a material.
//!
//! Invariant: parameters blend, and not closures, so any number of layers is one OpenPBR surface.
//! Each parameter is a chain of `Lerp` nodes, with a link for each layer that differs in it.

use sheaf_scene::{Material, Result, Rgb, Surface, limits};

use super::{Builder, Look, convert, displacement};
use crate::shot::key::{Key, table};
use crate::shot::parameters::WithParameters;
use crate::shot::textures::{Parameter, Role};

table! {
    /// A surface that covers what is below it, where its mask says.
    Layer {
        /// The name of its material; by default, it is what is below it.
        material: String,
        /// 0 shows what is below, and 1 the layer; by default, 1.
        mask: Parameter,
    }
}

type Table = Key<WithParameters<Layer>>;

impl Builder<'_, '_, '_> {
    /// Lays `layers` on `look`.
    pub(super) fn lay(&mut self, look: &mut Look, layers: &Key<Vec<Table>>) -> Result<()> {
        let stack = self.textures.stack;
        let layers = stack.get(layers).map_or(&[][..], Vec::as_slice);
        if let Some(excess) = layers.get(limits::LAYERS) {
            return Err(stack.error(excess, format!("past the limit of {} layers", limits::LAYERS)));
        }
        layers.iter().try_for_each(|table| self.layer(look, table))
    }

    fn layer(&mut self, below: &mut Look, table: &Table) -> Result<()> {
        let Some(keys) = table.peek() else { return Ok(()) };
        let (named, changes) = (self.named(&keys.own.material)?, keys.changes());
        let textures = &mut self.textures;
        if named.is_none() && changes.is_empty() {
            return Err(textures.stack.error(table, "a layer needs a `material`, or parameters"));
        }
        below.open_pbr(textures, table)?;
        let mut above = named.map_or_else(|| below.clone(), Look::new);
        above.open_pbr(textures, table)?;
        above.change(textures, &changes)?;

        let mask = textures.value(&keys.own.mask, 1.0, &Role::OPACITY)?;
        let scene = &mut *textures.scene;
        let mask = scene.mean(mask);
        let mask = scene.math(sheaf_scene::Math::Clamp, [mask, 0.0.into(), 1.0.into()]);
        if above.material.emission != below.material.emission {
            let [from, to] = [&*below, &above].map(|look| look.radiance(scene));
            below.material.emission =
                below.material.emission.take().or(above.material.emission.take());
            below.emit(Rgb::ONE, scene.lerp(from, to, mask));
        }
        let both = [below.material.displacement.take(), above.material.displacement];
        below.material.displacement = displacement::blend(textures, table, both, mask);
        let scene = &mut *textures.scene;
        let Material { surface, opacity, priority, .. } = &mut below.material;
        *opacity = scene.lerp(*opacity, above.material.opacity, mask);
        *priority = priority.or(above.material.priority);
        if let (Surface::OpenPbr(below), Surface::OpenPbr(above)) =
            (surface, above.material.surface)
        {
            if above.thin_walled && !below.thin_walled {
                let message = "a layer's thin walls are ignored: set `thin_walled` on the material";
                textures.context.diagnostics.warn(textures.stack.place(table), message);
            }
            convert::blend(scene, below, &above, mask);
        }
        Ok(())
    }
}
