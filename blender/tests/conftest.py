"""Installs the add-on from its zip into a Blender of the tests' own, and builds small scenes."""

import os
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

HOME = tempfile.TemporaryDirectory(prefix="sheaf-blender-")
os.environ["BLENDER_USER_RESOURCES"] = HOME.name
os.environ["SHEAF_CACHE"] = str(Path(HOME.name) / "cache")
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import bpy  # noqa: E402

import headless  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def installed():
    program = shutil.which(os.environ.get("SHEAF", "sheaf"))
    assert program, "set SHEAF to the path of the sheaf program"
    os.environ["SHEAF"] = os.path.abspath(program)
    headless.install(Path(HOME.name))
    yield
    HOME.cleanup()


def assign(target, **values):
    for name, value in values.items():
        setattr(target, name, value)
    return target


class Studio:
    """An empty scene, whose camera looks down at 4 by 2 units, in 32 by 16 pixels."""

    def __init__(self, folder, capfd):
        bpy.ops.wm.read_homefile(use_empty=True)
        self.folder, self.capfd = folder, capfd
        self.scene, self.layer = bpy.context.scene, bpy.context.view_layer
        assign(self.scene.render, resolution_x=32, resolution_y=16, threads_mode="FIXED", threads=1)
        assign(self.scene.sheaf, samples=8, denoise=False, export_folder=str(folder / "exports"))
        assign(self.scene.cycles, samples=64, use_denoising=False)
        lens = assign(bpy.data.cameras.new("Camera"), type="ORTHO", ortho_scale=4)
        self.scene.camera = self.place("Camera", lens, location=(0, 0, 5))

    def place(self, name, data, **values):
        own = assign(bpy.data.objects.new(name, data), **values)
        self.scene.collection.objects.link(own)
        return own

    def card(self, name, x=0, z=0, half=1, material=None):
        corners = [(-half, -half, 0), (half, -half, 0), (half, half, 0), (-half, half, 0)]
        mesh = bpy.data.meshes.new(name)
        mesh.from_pydata(corners, [], [range(4)])
        mesh.uv_layers.new()
        mesh.materials.append(material or self.matte(0.5))
        return self.place(name, mesh, location=(x, 0, z))

    def cube(self, material, size=1.5):
        bpy.ops.mesh.primitive_cube_add(size=size)
        bpy.context.object.data.materials.append(material)
        return bpy.context.object

    def sun(self, name="Sun", colour=(1, 1, 1), **values):
        """From above, it shows a matte surface in its own colour."""
        lamp = assign(bpy.data.lights.new(name, "SUN"), energy=3.14159, color=colour, angle=0)
        return self.place(name, lamp, **values)

    def world(self, colour=(1, 1, 1), strength=1):
        self.scene.world = bpy.data.worlds.new("World")
        background = self.scene.world.node_tree.nodes["Background"]
        background.inputs["Color"].default_value = (*colour, 1)
        background.inputs["Strength"].default_value = strength
        return background

    def material(self, kind, inputs, output="Surface", name="Material", **values):
        material = bpy.data.materials.new(name)
        tree = material.node_tree
        tree.nodes.remove(tree.nodes["Principled BSDF"])
        node = assign(tree.nodes.new(kind), **values)
        for key, value in inputs.items():
            node.inputs[key].default_value = value
        tree.links.new(node.outputs[0], tree.nodes["Material Output"].inputs[output])
        return material

    def matte(self, grey, name="Matte"):
        inputs = {"Base Color": (grey, grey, grey, 1), "Specular IOR Level": 0, "IOR": 1}
        return self.material("ShaderNodeBsdfPrincipled", inputs, name=name)

    def glow(self, colour=(1, 1, 1), name="Glow"):
        return self.material("ShaderNodeEmission", {"Color": (*colour, 1)}, name=name)

    def image(self, colour):
        """One that is only in Blender's memory."""
        image = bpy.data.images.new("Image", 4, 2, float_buffer=True)
        image.pixels = [*colour, 1] * 8
        return image

    def render(self, engine="SHEAF"):
        shutil.rmtree(self.folder / "exports", ignore_errors=True)
        self.capfd.readouterr()
        result = headless.render(engine, self.folder / "result.exr")
        self.log = "".join(self.capfd.readouterr())
        print(self.log)
        return result

    def shot(self):
        (path,) = self.folder.glob("exports/*/shot.toml")
        return tomllib.loads(path.read_text(encoding="utf-8"))


@pytest.fixture
def studio(tmp_path, capfd):
    return Studio(tmp_path, capfd)
