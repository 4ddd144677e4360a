"""What Blender's export loses of lights, the world, geometry and materials."""

import math

import bpy
import numpy as np
import pytest
from conftest import assign
from pytest import approx


def linked(**states):
    collection = bpy.data.collections.new("Linked")
    for at, (name, state) in enumerate(states.items()):
        collection.objects.link(bpy.data.objects[name])
        collection.collection_objects[at].light_linking.link_state = state
    return collection


def test_light_linking_tells_apart_names_that_export_alike(studio):
    for x, name in ((-1.5, "a*"), (-0.5, "a."), (0.5, "a_")):
        studio.card(name, x, half=0.45)
    studio.card("Child", 3, half=0.45).parent = bpy.data.objects["a*"]
    studio.sun('"é"', (1, 0, 0)).light_linking.receiver_collection = linked(**{"a*": "INCLUDE"})
    studio.sun("*é*", (0, 1, 0)).light_linking.receiver_collection = linked(**{"a.": "EXCLUDE"})
    studio.scene.sheaf.samples = 32
    picture = studio.render().get(letters="RG")
    seen = [picture[6:10, at : at + 4].mean((0, 1)) for at in (2, 10, 18, 26)]
    assert np.array(seen) == approx(np.array([(0.5, 0.5), (0, 0), (0, 0.5), (0, 0.5)]), abs=0.05)


def test_shadow_linking_and_ray_visibility(studio):
    studio.card("Floor", half=3)
    for x, name in ((-1.5, "Blocks"), (-0.5, "Unlinked"), (0.5, "Clear")):
        card = studio.card(name, x, z=1, half=0.45, material=studio.matte(0))
        assign(card, visible_camera=False, visible_shadow=name != "Clear")
    studio.sun().light_linking.blocker_collection = linked(Unlinked="EXCLUDE")
    assert studio.render().get()[8, [4, 12, 20, 28], 0] == approx((0, 0.5, 0.5, 0.5), abs=0.02)
    bpy.data.lights["Sun"].use_shadow = False
    assert studio.render().get()[8, 4, 0] == approx(0.5, abs=0.02)


def test_a_lamp_may_be_seen(studio):
    lamp = studio.place("Lamp", bpy.data.lights.new("Lamp", "AREA"), rotation_euler=(math.pi, 0, 0))
    assign(lamp.data, size=1, energy=math.pi)
    assert studio.render().luminance() == 0
    lamp.visible_camera = True
    assert studio.render().get()[8, 16] == approx((1, 1, 1), abs=0.01)


@pytest.mark.parametrize("has_image", [False, True])
def test_world_strength(studio, has_image):
    background = studio.world((0.25, 0.5, 1), strength=3)
    if has_image:
        tree = studio.scene.world.node_tree
        texture = assign(
            tree.nodes.new("ShaderNodeTexEnvironment"), image=studio.image((1, 0.5, 0))
        )
        assign(texture.image, filepath_raw=str(studio.folder / "sky é.exr"), file_format="OPEN_EXR")
        texture.image.save()
        texture.image = bpy.data.images.load(texture.image.filepath)
        tree.links.new(texture.outputs[0], background.inputs["Color"])
    expected = (3, 1.5, 0) if has_image else (0.75, 1.5, 3)
    assert studio.render().get()[8, 16] == approx(expected, abs=0.02)


def test_subdivision(studio):
    modifier = studio.cube(studio.glow()).modifiers.new("Smooth", "SUBSURF")

    def area(engine="SHEAF"):
        return studio.render(engine).get()[..., 0].sum()

    modifier.render_levels = 4
    assert area() == approx(area("CYCLES"), rel=0.03)
    modifier.render_levels = 0
    assert area() == approx(12**2, rel=0.02)
    modifier.render_levels = 2
    assert area() < 0.7 * 12**2
    assert studio.shot()["overrides"]["/root/Cube/Cube"]["subdivision"] == {"edge_length": 1.5 / 16}
    assign(modifier, use_adaptive_subdivision=True, adaptive_pixel_size=3)
    assert area() < 0.7 * 12**2
    assert studio.shot()["overrides"]["/root/Cube/Cube"]["subdivision"] == {"pixels": 3}
    assign(modifier, use_adaptive_subdivision=False, render_levels=1)
    studio.scene.sheaf.subdivision = "MESH"
    assert area() == approx(area("CYCLES"), rel=0.02)


def geometry_nodes(own, kind):
    """Gives `own` a modifier whose result is that of a new node."""
    tree = own.modifiers.new("Nodes", "NODES").node_group = bpy.data.node_groups.new(
        "Nodes", "GeometryNodeTree"
    )
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    node = tree.nodes.new(kind)
    tree.links.new(node.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
    return tree, node


@pytest.mark.parametrize("is_blurred", [False, True])
def test_instances_have_their_materials_names_and_instancers_settings(studio, is_blurred):
    studio.scene.render.use_motion_blur = is_blurred
    studio.layer.use_pass_cryptomatte_object = studio.layer.use_pass_cryptomatte_material = True
    pebble = studio.card("Peb.ble", half=0.25, material=studio.glow((1, 0, 0), "Red"))
    pebble.hide_render = True
    points = bpy.data.meshes.new("Points")
    points.from_pydata([(-1.5, 0, 0), (-0.75, 0, 0)], [], [])
    tree, scatter = geometry_nodes(studio.place("Beach", points), "GeometryNodeInstanceOnPoints")
    shape = tree.nodes.new("GeometryNodeObjectInfo")
    shape.inputs["Object"].default_value, shape.inputs["As Instance"].default_value = pebble, True
    tree.links.new(tree.nodes.new("NodeGroupInput").outputs[0], scatter.inputs["Points"])
    tree.links.new(shape.outputs["Geometry"], scatter.inputs["Instance"])

    chair = studio.card("Chair", half=0.375, material=studio.matte(1, "White.1"))
    studio.scene.collection.objects.unlink(chair)
    collection = bpy.data.collections.new("Chairs")
    collection.objects.link(chair)
    for x, name in ((0.5, "Seen"), (1.5, "Held")):
        own = studio.place(name, None, location=(x, 0, 0), is_holdout=name == "Held")
        assign(own, instance_type="COLLECTION", instance_collection=collection)
    studio.sun()
    result = studio.render()
    seen = result.get(letters="RGA")[8, [4, 10, 20, 28]]
    assert seen == approx(np.array([(1, 0, 1), (1, 0, 1), (1, 1, 1), (0, 0, 0)]), abs=0.05)
    assert result.get()[8, 14:16] == approx(0, abs=0.05)
    assert result.coverage()["Peb.ble"] == approx(32, rel=0.1)
    assert result.coverage().keys() == {"Peb.ble", "Chair"}
    assert result.coverage("Material").keys() == {"Red", "White.1"}
    assert "no object" not in studio.log and "leaves it out" not in studio.log


def mean(result):
    return result.get()[4:12, 12:20].mean((0, 1))


@pytest.mark.parametrize(
    ("parametrization", "inputs"),
    [
        ("COLOR", {"Color": (0.1, 0.4, 0.8, 1)}),
        ("MELANIN", {"Melanin": 0.4, "Melanin Redness": 0.8, "Random Color": 0.3}),
        ("ABSORPTION", {"Absorption Coefficient": (1, 0.1, 0.5)}),
    ],
)
def test_hair_has_the_colour_that_cycles_gives_it(studio, parametrization, inputs):
    curves = bpy.data.hair_curves.new("Hair")
    curves.add_curves([4] * 10)
    points = [(x, y, 0) for x in np.linspace(-0.9, 0.9, 10) for y in (-3, -1, 1, 3)]
    curves.attributes["position"].data.foreach_set("vector", np.ravel(points))
    curves.attributes.new("radius", "FLOAT", "POINT").data.foreach_set("value", [0.08] * 40)
    kind = "ShaderNodeBsdfHairPrincipled"
    curves.materials.append(studio.material(kind, inputs, parametrization=parametrization))
    studio.place("Hair", curves)
    studio.world()
    studio.scene.sheaf.samples = 16
    ours, theirs = mean(studio.render()), mean(studio.render("CYCLES"))
    assert np.ptp(theirs) > 0.15
    assert ours == approx(theirs, abs=0.03)


@pytest.mark.parametrize("is_shared", [False, True])
def test_particle_hair_has_its_width_and_its_material(studio, is_shared):
    inputs = {"Base Color": (0, 1, 0, 1), "Metallic": 1, "Roughness": 0.2}
    green = studio.material("ShaderNodeBsdfPrincipled", inputs)
    studio.card("Far", x=50, material=green if is_shared else None)
    scalp = studio.card("Scalp", half=0.8, material=studio.glow())
    scalp.rotation_euler.x, scalp.location.y = -math.pi / 2, -0.9
    scalp.data.materials.append(green)
    settings = scalp.modifiers.new("Fur", "PARTICLE_SYSTEM").particle_system.settings
    assign(settings, type="HAIR", count=5, hair_length=1.5, radius_scale=0.1, material=2)
    studio.world()
    studio.scene.sheaf.samples = 32
    theirs, ours = ((1 - studio.render(it).get()).sum((0, 1)) for it in ("CYCLES", "SHEAF"))
    assert theirs[0] > 10
    assert ours == approx(theirs, abs=3)
    assert ("on particle hair alone" in studio.log) != is_shared


def test_a_mesh_that_only_absorbs(studio):
    inputs = {"Color": (1, 0.5, 0, 1), "Density": 2}
    studio.cube(studio.material("ShaderNodeVolumeAbsorption", inputs, "Volume"))
    studio.world()
    assert mean(studio.render()) == approx(np.exp([0, -1.5, -3]), abs=0.02)


@pytest.mark.parametrize(
    "inputs",
    [
        {"Color": (0.9, 0.5, 0.1, 1), "Density": 0.75, "Absorption Color": (0, 0, 0.3, 1)},
        {"Color": (0, 0, 0, 1), "Blackbody Intensity": 1, "Temperature": 2000},
    ],
)
def test_a_grid_is_shaded_as_in_cycles(studio, inputs):
    material = studio.material("ShaderNodeVolumePrincipled", inputs, "Volume")
    smoke = studio.place("Smoke", bpy.data.volumes.new("Smoke"), scale=(0.8, 0.8, 0.8))
    tree, shaded = geometry_nodes(smoke, "GeometryNodeSetMaterial")
    shaded.inputs["Material"].default_value = material
    tree.links.new(tree.nodes.new("GeometryNodeVolumeCube").outputs[0], shaded.inputs[0])
    studio.world()
    studio.scene.cycles.volume_bounces, studio.scene.sheaf.samples = 32, 16
    assert mean(studio.render()) == approx(mean(studio.render("CYCLES")), rel=0.1, abs=0.02)


def test_a_worlds_volume_is_the_atmosphere(studio):
    studio.card("Card", half=3, material=studio.glow())
    studio.world(strength=0)
    tree = studio.scene.world.node_tree
    fog = tree.nodes.new("ShaderNodeVolumeAbsorption")
    fog.inputs["Color"].default_value, fog.inputs["Density"].default_value = (0, 0, 0, 1), 0.2
    tree.links.new(fog.outputs[0], tree.nodes["World Output"].inputs["Volume"])
    assert studio.render().luminance() == approx(math.exp(-1), rel=0.04)


def test_each_face_has_its_own_shader(studio):
    card = studio.card("Card", x=-1, material=studio.glow((1, 0, 0)))
    diffuse = studio.material("ShaderNodeBsdfDiffuse", {})
    tree = diffuse.node_tree
    texture = assign(tree.nodes.new("ShaderNodeTexImage"), image=studio.image((0, 0.5, 0.25)))
    tree.links.new(texture.outputs[0], tree.nodes["Diffuse BSDF"].inputs["Color"])
    other = studio.card("Other", x=1, material=diffuse)
    with bpy.context.temp_override(active_object=card, selected_editable_objects=[card, other]):
        bpy.ops.object.join()
    studio.sun(rotation_euler=(math.pi / 3, 0, 0))
    seen = studio.render().get()[8, [8, 24]]
    assert seen == approx(np.array([(1, 0, 0), (0, 0.25, 0.125)]), abs=0.04)


def test_an_object_with_no_material(studio):
    studio.card("Bare").data.materials.clear()
    studio.world()
    assert mean(studio.render()) == approx(mean(studio.render("CYCLES")), abs=0.03)


@pytest.mark.parametrize("has_world", [False, True])
def test_a_scene_without_light_is_black(studio, has_world):
    studio.card("Card")
    if has_world:
        studio.world((0, 0, 0))
    assert studio.render().luminance() == 0


def test_a_thin_slab_scatters_under_its_surface_as_in_cycles(studio):
    inputs = {"Subsurface Weight": 1, "Subsurface Radius": (1, 1, 1), "Subsurface Scale": 0.3}
    studio.cube(studio.material("ShaderNodeBsdfPrincipled", inputs), size=3).scale.z = 0.05
    studio.sun(rotation_euler=(0.7, 0, 0))
    studio.layer.use_pass_cryptomatte_material = True
    ours = studio.render()
    assert mean(ours) == approx(mean(studio.render("CYCLES")), rel=0.12)
    assert ours.coverage("Material").keys() == {"Material"}


@pytest.mark.parametrize("kind", ["Diffuse", "Anisotropic", "Metallic", "Glass"])
def test_a_lone_bsdf(studio, kind):
    studio.cube(studio.material(f"ShaderNodeBsdf{kind}", {0: (0.9, 0.6, 0.3, 1), "Roughness": 0.1}))
    studio.world()
    assert mean(studio.render()) == approx(mean(studio.render("CYCLES")), abs=0.06)


@pytest.mark.parametrize("is_blurred", [False, True])
def test_curve_objects_are_the_meshes_that_cycles_renders(studio, is_blurred):
    shapes = {
        "Ring": (bpy.ops.curve.primitive_nurbs_circle_add, {"bevel_depth": 0.15}),
        "Disk": (
            bpy.ops.curve.primitive_bezier_circle_add,
            {"dimensions": "2D", "fill_mode": "BOTH"},
        ),
        "Path": (bpy.ops.curve.primitive_bezier_circle_add, {}),
    }
    for x, (name, (add, values)) in enumerate(shapes.items()):
        add(radius=0.5, location=(1.3 * x - 1.3, 0, 0))
        assign(assign(bpy.context.object, name=name).data, **values).materials.append(studio.glow())
    geometry_nodes(studio.card("Cloud"), "GeometryNodePoints")
    bpy.data.objects["Cloud"].location.y = 9
    studio.scene.render.use_motion_blur = is_blurred
    studio.layer.use_pass_cryptomatte_object = True
    theirs, ours = studio.render("CYCLES"), studio.render()
    assert theirs.coverage().keys() == {"Ring", "Disk"}
    assert ours.coverage() == approx(theirs.coverage(), rel=0.05)
    assert ours.luminance() == approx(theirs.luminance(), rel=0.05)
    assert 'Object "Cloud": geometry of another type' in studio.log
    assert not any(it in studio.log for it in ('"Ring"', '"Path"', "no object"))
