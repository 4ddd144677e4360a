//! The names of objects and of primvars.

use std::collections::HashSet;

use sheaf_kernel::ray::Hit;

use crate::World;
use crate::library::{Inside, Label};

impl World {
    /// The names of the primvars that objects have, each with the material of a mesh that has it,
    /// or with none if it may come down from an instance to any.
    pub fn primvar_names(&self) -> HashSet<(Option<u32>, &str)> {
        let labels = self.library.labels.iter().flatten();
        let mut names: HashSet<_> =
            labels.flat_map(|label| &label.primvars).map(|(name, _)| (None, &**name)).collect();
        for placement in &self.library.placements {
            if let Inside::Triangles(faces) = &self.traceable(placement).inside {
                let own = faces.primvars.iter().chain(&faces.uv_name);
                names.extend(own.map(|name| (Some(placement.material), &**name)));
            }
        }
        names
    }

    /// The path of the object that was hit, through all instances; and the name of its mesh, which those share.
    pub fn names(&self, hit: &Hit) -> [String; 2] {
        let (mut path, mut own) = (String::new(), String::new());
        self.labels_over(hit, |Label { name: (name, borrowed), .. }| {
            if path.is_empty() {
                path = name.to_string();
            } else {
                name.split('/')
                    .filter(|part| !part.is_empty())
                    .skip((*borrowed).into())
                    .for_each(|part| path.extend(["/", part]));
            }
            own = name.rsplit('/').next().unwrap_or_default().into();
        });
        [path, own]
    }

    /// Visits the labels of the objects on a hit's path, outermost first.
    fn labels_over(&self, hit: &Hit, mut visit: impl FnMut(&Label)) {
        if let Some(labels) = &self.library.labels {
            self.view().descend(hit, None, |object| visit(&labels[object]));
        }
    }
}
