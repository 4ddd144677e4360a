"""Which prims of an exported stage are which of Blender's objects and materials.

Invariant: no path is worked out from a name. The exporter leaves each name on its prim, and that
is read back. A prim's path has no `*`, `?` or `!`, so as a pattern it matches only itself.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import bpy
from pxr import Usd, UsdGeom, UsdLux, UsdShade

from .frame import Frame

_DEFINED = Usd.TraverseInstanceProxies()
# A point instancer's prototypes lie under an `over`, so they do not count as defined.
_PRESENT = Usd.TraverseInstanceProxies(Usd.PrimIsActive & ~Usd.PrimIsAbstract)


@dataclass
class Piece:
    """A surface, a volume or a light."""

    stage: Usd.Stage
    path: str
    # The object whose data it is, and then those that instance that, outwards.
    owners: list[bpy.types.Object]

    @property
    def prim(self) -> Usd.Prim:
        """It is looked up each time, because an edit to a prototype expires its instances' prims."""
        return self.stage.GetPrimAtPath(self.path)

    @property
    def is_light(self) -> bool:
        return bool(self.prim.HasAPI(UsdLux.LightAPI))


@dataclass
class Index:
    frame: Frame
    stage: Usd.Stage
    pieces: list[Piece] = field(default_factory=list)
    # Meshes without faces. Sheaf has no objects for them, so a shot cannot name them.
    empty: list[Piece] = field(default_factory=list)
    # The transform of each object that is no instance.
    transforms: dict[bpy.types.Object, Usd.Prim] = field(default_factory=dict)
    # The world, if it gives light.
    dome: Usd.Prim | None = None

    def __post_init__(self) -> None:
        self._objects = self._by_name(bpy.data.objects)
        self._materials = self._by_name(bpy.data.materials)
        for prim in self.stage.GetDefaultPrim().GetChildren():
            self._visit(prim, None, [])

    def set_aside_empty(self) -> None:
        """Moves them from `pieces` to `empty`."""
        pieces, self.pieces = self.pieces, []
        for piece in pieces:
            mesh = UsdGeom.Mesh(piece.prim)
            is_empty = mesh and not mesh.GetFaceVertexCountsAttr().Get(self.frame.number)
            (self.empty if is_empty else self.pieces).append(piece)

    def paths(self, test: Callable[[bpy.types.Object], bool]) -> list[str]:
        """Those of the pieces, but for lights, that have an owner which passes `test`."""
        return [it.path for it in self.pieces if not it.is_light and any(map(test, it.owners))]

    def source(self, piece: Piece) -> Usd.Prim:
        """The prim to edit for `piece`: in an instance, that of its prototype."""
        return self.stage.GetPrimAtPath(piece.prim.GetPrimStack()[-1].path)

    def material(self, prim: Usd.Prim) -> bpy.types.Material | None:
        """What a `Material` prim was made from."""
        return self._find(self._materials, blender_name(prim, "data"))

    def material_at(self, path: str) -> bpy.types.Material | None:
        """The same for the prim that Sheaf calls `path`."""
        prim = self.stage.GetPrimAtPath(path)
        return self.material(prim) if prim else None

    def bindings(self, piece: Piece) -> list[tuple[str, Usd.Prim]]:
        """The path and the `Material` prim of each part of `piece` that has one."""
        subsets = UsdShade.MaterialBindingAPI(piece.prim).GetMaterialBindSubsets()
        bound = []
        for prim in [it.GetPrim() for it in subsets] or [piece.prim]:
            material, _ = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()
            if material:
                bound.append((str(prim.GetPath()), material.GetPrim()))
        return bound

    def owners_at(self, path: str) -> list[bpy.types.Object]:
        """The owners of what Sheaf calls `path`, which names a point instance by its number."""
        prim = self.stage.GetPseudoRoot()
        owners: list[bpy.types.Object] = []
        for part in filter(None, path.split("/")):
            if part.isdigit() and prim.IsA(UsdGeom.PointInstancer):
                prim = self._prototype(UsdGeom.PointInstancer(prim), int(part))
            elif child := prim.GetChild(part):
                prim = child
            else:
                continue
            if prim.IsA(UsdGeom.Subset):
                prim = prim.GetParent()
            if owner := self._find(self._objects, blender_name(prim, "object")):
                owners.insert(0, owner)
        return owners and self._with_prototype(prim, owners)

    def _with_prototype(
        self, prim: Usd.Prim, owners: list[bpy.types.Object]
    ) -> list[bpy.types.Object]:
        """Without animation, a point instancer's prototype has only the name of its data."""
        if prim.IsDefined():
            return owners
        own = self._instanced.get((owners[-1], blender_name(prim, "data")))
        return owners if own is None or own in owners else [own, *owners]

    @cached_property
    def _instanced(self) -> dict[tuple[bpy.types.Object, str], bpy.types.Object]:
        """Each object that is instanced, by its instancer and the name of its data."""
        return {
            (it.parent.original, it.object.data.name): it.object.original
            for it in self.frame.depsgraph.object_instances
            if it.is_instance and it.object.data
        }

    def _prototype(self, instancer: UsdGeom.PointInstancer, number: int) -> Usd.Prim:
        choice = instancer.GetProtoIndicesAttr().Get(self.frame.number)[number]
        return self.stage.GetPrimAtPath(instancer.GetPrototypesRel().GetTargets()[choice])

    def _visit(
        self, prim: Usd.Prim, parent: bpy.types.Object | None, owners: list[bpy.types.Object]
    ) -> None:
        """`parent` is the object above `prim`, and `owners` are that and its instancers."""
        if own := self._find(self._objects, blender_name(prim, "object")):
            is_child = own.parent == parent and getattr(parent, "instance_type", "") not in (
                "VERTS",
                "FACES",
            )
            if not is_child and parent is not None:
                owners = [own, *owners]
            elif len(owners) > 1:
                owners = [own, *owners[1:]]
            else:
                owners = [own]
                self.transforms[own] = prim
            parent = own
        if prim.IsA(UsdLux.DomeLight):
            self.dome = prim
        elif prim.IsA(UsdGeom.PointInstancer):
            for target in UsdGeom.PointInstancer(prim).GetPrototypesRel().GetTargets():
                self._visit(self.stage.GetPrimAtPath(target), parent, owners)
        elif prim.IsA(UsdGeom.Gprim) or prim.HasAPI(UsdLux.LightAPI):
            if owners:
                owners = self._with_prototype(prim, owners)
                self.pieces.append(Piece(self.stage, str(prim.GetPath()), owners))
        else:
            children = prim.GetFilteredChildren(_DEFINED if prim.IsDefined() else _PRESENT)
            # With animation, each point instance is written a second time, which Sheaf leaves out.
            has_copies = any(it.IsA(UsdGeom.PointInstancer) for it in children)
            for child in children:
                is_copy = child.IsInstance() and child.GetName().rpartition("_")[2].isdigit()
                if not (has_copies and is_copy):
                    self._visit(child, parent, owners)

    def _by_name(self, blocks: Iterable[bpy.types.ID]) -> dict[str, list[bpy.types.ID]]:
        found: dict[str, list[bpy.types.ID]] = {}
        for block in blocks:
            if self.frame.evaluated(block).is_evaluated:
                found.setdefault(block.name, []).append(block)
        return found

    def _find(self, blocks: dict[str, list[bpy.types.ID]], name: str) -> bpy.types.ID | None:
        first, *others = blocks.get(name, [None])
        if others:
            self.frame.warn(f'Several libraries have a "{name}": all get the settings of the first')
        return first


def blender_name(prim: Usd.Prim, kind: str) -> str:
    """The name of the `object` or the `data` that `prim` was made from, or nothing."""
    attribute = prim.GetAttribute(name_attribute(kind))
    return attribute.Get() if attribute else ""


def name_attribute(kind: str) -> str:
    return f"userProperties:blender:{kind}_name"
