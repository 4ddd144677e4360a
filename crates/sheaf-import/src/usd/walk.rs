//! The walk down a stage, and native instances.
//!
//! Invariant: a prototype is read once for each state that its instances hand it, so time and
//! memory follow the stage's size and not that of its expansion.

use std::rc::Rc;
use std::sync::Arc;

use sheaf_scene::{Content, Group, GroupId, Object, Result, limits};

use super::binding::Choice;
use super::inherited::{Constants, Inherited};
use super::stage::Prim;
use super::transform::Place;
use super::{Reader, groom, shapes};

/// What some prims amount to, in the space of the instance or the world that holds them.
#[derive(Default)]
pub struct Contents {
    pub objects: Vec<Object>,
    /// These wait until their place in the world is known, since their strength depends on it.
    pub lights: Vec<PlacedLight>,
    /// A transform among them leaves out those of its ancestors.
    resets: bool,
}

#[derive(Clone)]
pub struct PlacedLight {
    pub prim: Prim,
    pub name: Arc<str>,
    pub place: Place,
    pub state: Inherited,
}

/// What instances share.
pub struct Prototype {
    group: Option<GroupId>,
    lights: Vec<PlacedLight>,
    resets: bool,
}

/// A prototype's path, and all that its contents take from outside.
#[derive(PartialEq, Eq, Hash)]
pub struct PrototypeKey {
    path: String,
    choices: Vec<Option<Choice>>,
    flags: [bool; 4],
    motion: (u64, usize),
}

/// The space that is being filled.
#[derive(Clone, Copy)]
pub struct Space<'a> {
    /// The path of the prim whose space it is; `None` for the world.
    pub within: Option<&'a str>,
    /// The path of the native instance that is being looked through, and that of its prototype.
    pub alias: Option<(&'a str, &'a str)>,
    /// Where a transform that resets starts from.
    pub origin: &'a Place,
    /// The prims that are being walked.
    pub prims: usize,
    /// The instances around it.
    pub instances: usize,
}

impl Space<'_> {
    /// What the object for `prim` is called: its path, in its prototype if it has one.
    pub fn name(&self, prim: &Prim) -> Arc<str> {
        let shared = self.alias.and_then(|(instance, prototype)| {
            let rest = prim.path().strip_prefix(instance).filter(|rest| rest.starts_with('/'))?;
            Some(format!("{prototype}{rest}").into())
        });
        shared.unwrap_or_else(|| prim.path().clone())
    }

    /// The space of the prim at `within`, one instance further in, for the sake of `prim`.
    pub fn inner<'a>(&'a self, within: &'a str, prim: &Prim) -> Result<Space<'a>> {
        let limit = limits::INSTANCE_DEPTH;
        if self.instances >= limit {
            let cause = format!("instances hold themselves, or nest past the limit of {limit}");
            return Err(prim.error(cause));
        }
        let instances = self.instances + 1;
        Ok(Space { within: Some(within), origin: &Place::IDENTITY, instances, ..*self })
    }
}

/// Refuses `prim` if so many prims lie above it that the stack could overflow.
pub fn check_depth(prim: &Prim, depth: usize) -> Result<()> {
    if depth > limits::PRIM_DEPTH {
        return Err(prim.error(format!("prims nest past the limit of {}", limits::PRIM_DEPTH)));
    }
    Ok(())
}

/// Whether prims of this kind, and all under them, only serve others.
pub fn is_passive(kind: &str) -> bool {
    const KINDS: [&str; 9] = [
        "Material",
        "NodeGraph",
        "Shader",
        "GeomSubset",
        "BlendShape",
        "SkelAnimation",
        "OpenVDBAsset",
        "Field3DAsset",
        "Backdrop",
    ];
    KINDS.contains(&kind)
}

impl Reader<'_, '_> {
    /// All that the stage shows.
    pub(super) fn walk(&mut self, origin: &Place) -> Result<Contents> {
        let mut world = Contents::default();
        let space = Space { within: None, alias: None, origin, prims: 0, instances: 0 };
        self.visit_children(&self.stage.root(), &self.root_state(), origin, space, &mut world)?;
        Ok(world)
    }

    fn visit_children(
        &mut self,
        prim: &Prim,
        state: &Inherited,
        place: &Place,
        space: Space,
        out: &mut Contents,
    ) -> Result<()> {
        let children = self.stage.children(prim);
        let has_copies = self.has_blender_copies(children);
        let space = Space { prims: space.prims + 1, ..space };
        for child in children.iter().filter(|child| child.is_concrete()) {
            if !(has_copies && self.drops_blender_copy(child)) {
                self.visit(child, state, place, space, out)?;
            }
        }
        Ok(())
    }

    /// Adds `prim` and all under it, given the state and the place of its parent.
    pub(super) fn visit(
        &mut self,
        prim: &Prim,
        parent: &Inherited,
        outer: &Place,
        space: Space,
        out: &mut Contents,
    ) -> Result<()> {
        check_depth(prim, space.prims)?;
        let changes = self.stage.changes();
        if is_passive(prim.kind()) || self.is_invisible(prim) {
            self.context.decorative.has_rig |=
                self.stage.changes() != changes && self.holds_light(prim);
            return Ok(());
        }
        if self.context.request.names_assets && space.within.is_none() && prim.is_component() {
            self.scene.art.assets.push(prim.path().clone());
        }
        let state = self.inherit(parent, prim)?;
        let local = self.local(prim)?;
        out.resets |= local.resets;
        let place = if local.resets { space.origin } else { outer }.around(&local.place);
        if state.is_wanted {
            self.draw(prim, &state, &place, space, out)?;
        }
        if prim.kind() == "PointInstancer" || self.share(prim, &state, &place, space, out)? {
            return Ok(());
        }
        self.visit_children(prim, &state, &place, space, out)
    }

    fn is_invisible(&self, prim: &Prim) -> bool {
        prim.text("visibility", self.clock.frame).as_deref() == Some("invisible")
    }

    fn holds_light(&self, prim: &Prim) -> bool {
        let mut pending = vec![prim];
        while let Some(prim) = pending.pop() {
            if is_light(prim) {
                return true;
            }
            pending.extend(self.stage.children(prim));
        }
        false
    }

    /// Adds `prim` alone.
    fn draw(
        &mut self,
        prim: &Prim,
        state: &Inherited,
        place: &Place,
        space: Space,
        out: &mut Contents,
    ) -> Result<()> {
        let kind = prim.kind();
        match kind {
            _ if is_light(prim) => {
                self.context.decorative.has_rig = true;
                let (name, place, state) = (space.name(prim), place.clone(), state.clone());
                out.lights.push(PlacedLight { prim: prim.clone(), name, place, state });
            }
            _ if is_surface(kind) || groom::KINDS.contains(&kind) => {
                out.objects.extend(self.surfaces(
                    prim,
                    &space.name(prim),
                    state,
                    place,
                    space.within,
                )?);
            }
            "PointInstancer" => self.scatter(prim, state, place, space, out)?,
            "" | "Xform" | "Scope" | "Camera" | "SkelRoot" | "Skeleton" => {}
            _ if kind.starts_with("Render") || kind.starts_with("Physics") => {}
            "HermiteCurves" | "NurbsCurves" => {
                self.warn(prim, "Hermite and NURBS curves are left out")
            }
            "Volume" => out.objects.extend(self.volume(prim, space.name(prim), state, place)?),
            "NurbsPatch" => self.warn(prim, "NURBS patches are left out"),
            _ if kind.ends_with("LightFilter") => self.warn(prim, "light filters are ignored"),
            _ => self.warn(prim, format!("prims of type {kind} are left out")),
        }
        Ok(())
    }

    /// Adds what is under `prim` as an instance, if it is one whose contents can be shared.
    fn share(
        &mut self,
        prim: &Prim,
        state: &Inherited,
        place: &Place,
        space: Space,
        out: &mut Contents,
    ) -> Result<bool> {
        let Some(path) = prim.prototype() else { return Ok(false) };
        if state.is_rigged || state.bindings.reach_into(prim.path()) {
            return Ok(false);
        }
        let inside = state.inside();
        let inner = Space { alias: Some((prim.path(), path)), ..space.inner(prim.path(), prim)? };
        let prototype = self.prototype(path, prim, &inside, |reader, contents| {
            reader.visit_children(prim, &inside, &Place::IDENTITY, inner, contents)
        })?;
        if !prototype.resets {
            let constants = state.constants.to_vec();
            self.instance(&prototype, space.name(prim), place, constants, state, out)?;
        }
        Ok(!prototype.resets)
    }

    /// The prototype at `path`, as `prim` has it in this `state`. `fill` reads it the first time.
    pub(super) fn prototype(
        &mut self,
        path: &str,
        prim: &Prim,
        state: &Inherited,
        fill: impl FnOnce(&mut Self, &mut Contents) -> Result<()>,
    ) -> Result<Rc<Prototype>> {
        let any_child = format!("{}/_", prim.path());
        let key = PrototypeKey {
            path: path.to_owned(),
            choices: state.bindings.choices(&any_child, self.settings.binding_purposes.len()),
            flags: [state.is_wanted, state.in_skel_root, state.display[0], state.display[1]],
            motion: (state.blur.to_bits(), state.curved_samples),
        };
        if let Some(known) = self.prototypes.get(&key) {
            return Ok(known.clone());
        }
        let mut contents = Contents::default();
        fill(self, &mut contents)?;
        let Contents { objects, lights, resets } = contents;
        let group = (!objects.is_empty()).then(|| self.scene.add_group(Group { objects }));
        let prototype = Rc::new(Prototype { group, lights, resets });
        self.prototypes.insert(key, prototype.clone());
        Ok(prototype)
    }

    /// Adds one instance of `prototype`.
    pub(super) fn instance(
        &self,
        prototype: &Prototype,
        name: Arc<str>,
        place: &Place,
        primvars: Constants,
        state: &Inherited,
        out: &mut Contents,
    ) -> Result<()> {
        for light in &prototype.lights {
            if out.lights.len() >= limits::INSTANCED_LIGHTS {
                let cause = format!("lights are over the limit of {}", limits::INSTANCED_LIGHTS);
                return Err(light.prim.error(cause));
            }
            let name = format!("{name}/{}", light.prim.name()).into();
            out.lights.push(PlacedLight {
                name,
                place: place.around(&light.place),
                ..light.clone()
            });
        }
        let clock = self.clock.blurred(state.blur);
        let object = prototype.group.and_then(|id| place.object(name, Content::Group(id), clock));
        out.objects.extend(object.map(|object| Object { primvars, ..object }));
        Ok(())
    }
}

fn is_surface(kind: &str) -> bool {
    kind == "Mesh" || shapes::KINDS.contains(&kind)
}

fn is_light(prim: &Prim) -> bool {
    prim.kind().trim_end_matches("_1").ends_with("Light")
        || is_surface(prim.kind()) && prim.has_api(&["MeshLightAPI", "LightAPI"])
}
