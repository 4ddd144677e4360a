"""Curve objects, whose meshes the exporter loses.

Blender evaluates such a mesh as an instance of its own object, as it does any geometry of another
type than the object's. The exporter writes that as a prim which refers to its own parent.
"""

import bpy
import numpy as np
import numpy.typing as npt
from pxr import Sdf, UsdGeom, Vt

from .frame import Frame
from .index import Index, name_attribute


def cut_cycles(frame: Frame, layer: Sdf.Layer) -> None:
    """Removes those prims, with which the stage cannot be composed."""
    pending = list(layer.rootPrims)
    while pending:
        parent = pending.pop()
        for spec in list(parent.nameChildren):
            if all(it.primPath != parent.path for it in spec.referenceList.prependedItems):
                pending.append(spec)
                continue
            name = spec.attributes[name_attribute("object")].default
            del parent.nameChildren[spec.name]
            if getattr(bpy.data.objects.get(name), "type", "") != "CURVE":
                frame.warn(f'Object "{name}": geometry of another type than its own is left out')


def to_meshes(frame: Frame, index: Index) -> None:
    """Makes each curve object the mesh that Cycles renders, which may be empty."""
    sources = {
        index.source(piece): piece.owners[0]
        for piece in index.pieces
        if piece.owners[0].type == "CURVE" and piece.prim.IsA(UsdGeom.Curves)
    }
    for prim, own in sources.items():
        evaluated = frame.evaluated(own)
        if len(evaluated.material_slots) > 1:
            frame.warn(f'Object "{own.name}": a curve has only its first material')
        for attribute in prim.GetAuthoredAttributes():
            if not attribute.IsCustom():
                prim.RemoveProperty(attribute.GetName())
        prim.SetTypeName("Mesh")
        try:
            _write(evaluated.to_mesh(), UsdGeom.Mesh(prim))
        finally:
            evaluated.to_mesh_clear()


def _write(data: bpy.types.Mesh, mesh: UsdGeom.Mesh) -> None:
    mesh.CreateSubdivisionSchemeAttr("none")
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(_floats(data.vertices, "co", 3)))
    mesh.CreateFaceVertexCountsAttr(_integers(data.polygons, "loop_total"))
    mesh.CreateFaceVertexIndicesAttr(_integers(data.loops, "vertex_index"))
    mesh.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(_floats(data.corner_normals, "vector", 3)))
    mesh.SetNormalsInterpolation("faceVarying")
    if data.uv_layers:
        kind = Sdf.ValueTypeNames.TexCoord2fArray
        primvar = UsdGeom.PrimvarsAPI(mesh).CreatePrimvar("st", kind, "faceVarying")
        primvar.Set(Vt.Vec2fArray.FromNumpy(_floats(data.uv_layers[0].uv, "vector", 2)))


def _floats(items: bpy.types.bpy_prop_collection, name: str, width: int) -> npt.NDArray[np.float32]:
    values = np.empty((len(items), width), np.float32)
    items.foreach_get(name, values.ravel())
    return values


def _integers(items: bpy.types.bpy_prop_collection, name: str) -> Vt.IntArray:
    values = np.empty(len(items), np.int32)
    items.foreach_get(name, values)
    return Vt.IntArray.FromNumpy(values)
