//! The `[usd]` table, which says how stages are composed and read.

use sheaf_scene::{Result, suggestion};

use super::key::{Key, table};
use super::stack::Stack;
use super::{Named, entries};
use crate::usd::Options;

const PURPOSES: [&str; 4] = ["default", "render", "proxy", "guide"];

table! {
    /// How to read USD stages.
    Usd {
        /// For the path of a prim, the variant to select in each of its variant sets.
        variants: Named<Named<String>>,
        /// The purposes to render, of `default`, `render`, `proxy` and `guide`.
        purposes: Vec<String>,
        /// Whether to correct what Blender is known to write wrongly.
        correct_blender: bool,
        /// `false` renders cages as they are. `true` also subdivides meshes with normals and no scheme.
        subdivide: bool,
    }
}

/// Applies `table` to `options`.
pub fn apply(stack: &Stack, table: &Key<Usd>, options: &mut Options) -> Result<()> {
    let Some(keys) = table.peek() else { return Ok(()) };
    for (path, _, sets) in entries(&keys.variants) {
        let choice =
            |(set, key): (&String, _)| Some((set.clone(), stack.get::<String>(key)?.clone()));
        options.variants.insert(path.to_owned(), sets.iter().filter_map(choice).collect());
    }
    if let Some(purposes) = stack.get(&keys.purposes) {
        if let Some(unknown) = purposes.iter().find(|name| !PURPOSES.contains(&name.as_str())) {
            let cause =
                format!("there is no purpose \"{unknown}\"{}", suggestion(unknown, PURPOSES));
            return Err(stack.error(&keys.purposes, cause));
        }
        options.purposes = Some(purposes.clone());
    }
    options.subdivide = stack.get(&keys.subdivide).copied().or(options.subdivide);
    options.correct_blender = stack.or(&keys.correct_blender, options.correct_blender);
    Ok(())
}
