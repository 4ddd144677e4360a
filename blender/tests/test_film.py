"""The frame, the camera, the shutter and the passes."""

import bpy
import numpy as np
import pytest
from conftest import assign
from pytest import approx

NAMES = ['say "hi"\\', "a*", "a?b", "a.001", "Ünï 木", "!a]\n[b"]


def centre(weights):
    rows, columns = np.indices(weights.shape)
    return np.array([(weights * columns).sum(), (weights * rows).sum()]) / weights.sum()


@pytest.mark.parametrize(("is_cropped", "shape"), [(True, (14, 26)), (False, (20, 40))])
def test_percentage_and_region(studio, is_cropped, shape):
    studio.card("Card", x=1, half=0.5, material=studio.glow()).location.y = 0.25
    render = assign(
        studio.scene.render, resolution_x=101, resolution_y=51, resolution_percentage=40
    )
    assign(
        render, use_border=True, use_crop_to_border=is_cropped, border_min_x=0.35, border_min_y=0.3
    )
    ours, theirs = (studio.render(it).get()[..., 0] for it in ("SHEAF", "CYCLES"))
    assert ours.shape == theirs.shape == shape
    assert centre(ours) == approx(centre(theirs), abs=0.15)


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
def test_the_camera_frames_as_in_cycles(studio, kind):
    studio.card("Card", x=0.4, half=0.4, material=studio.glow())
    studio.scene.camera.hide_render = True
    lens = assign(studio.scene.camera.data, type=kind, lens=40, sensor_fit="VERTICAL")
    assign(lens, shift_x=0.2, shift_y=-0.1)
    assign(studio.scene.render, pixel_aspect_y=1.5, resolution_x=48, resolution_y=32)
    ours, theirs = (studio.render(it).get()[..., 0] for it in ("SHEAF", "CYCLES"))
    assert centre(ours) == approx(centre(theirs), abs=0.15)
    assert ours.sum() == approx(theirs.sum(), rel=0.04)


def test_depth_of_field_blurs_as_in_cycles(studio):
    studio.card("Card", half=0.3, material=studio.glow())
    focus = studio.place("Focus", None, location=(3, 0, 3))
    lens = assign(studio.scene.camera.data, type="PERSP")
    assign(lens.dof, use_dof=True, focus_object=focus, aperture_fstop=0.06)
    studio.scene.sheaf.samples = 32
    ours, theirs = (studio.render(it).get()[7:9, 15:17].mean() for it in ("SHEAF", "CYCLES"))
    assert theirs < 0.5
    assert ours == approx(theirs, abs=0.06)


@pytest.mark.parametrize(("position", "middle"), [("START", 0.4), ("CENTER", 0), ("END", -0.4)])
def test_the_shutter(studio, position, middle):
    card = studio.card("Card", half=0.25, material=studio.glow())
    card.parent = studio.place("Parent", None, scale=(2, 2, 2))
    # Its place at whole frames says nothing of its path.
    card.driver_add("location", 0).driver.expression = "(frame - 1) / 2 * (abs(frame - 1) < 0.9)"
    assign(studio.scene.render, use_motion_blur=True, motion_blur_position=position)
    studio.scene.render.motion_blur_shutter, studio.scene.sheaf.samples = 0.8, 32
    row = studio.render().get()[6:10, :, 0]
    assert centre(row)[0] == approx(15.5 + 8 * middle, abs=0.3)
    assert (row.mean(0) > 0.1).sum() == approx(8 + 0.8 * 8 * 0.8, abs=1.5)


def test_a_shape_key_blurs_only_with_motion_blur(studio):
    card = studio.card("Card", half=0.5, material=studio.glow())
    card.shape_key_add()
    key = card.shape_key_add()
    for point in key.data:
        point.co.x += 1
    for frame, value in ((1, 0), (2, 1)):
        key.value = value
        key.keyframe_insert("value", frame=frame)
    studio.scene.frame_set(1)
    assign(studio.scene.render, motion_blur_position="START", motion_blur_shutter=1)
    assert centre(studio.render().get()[..., 0])[0] == approx(15.5, abs=0.3)
    studio.scene.render.use_motion_blur = True
    assert centre(studio.render().get()[..., 0])[0] == approx(19.5, abs=0.4)


@pytest.mark.parametrize("is_transparent", [False, True])
def test_film_and_holdouts(studio, is_transparent):
    studio.world((0.5, 0.5, 0.5))
    studio.scene.render.film_transparent = is_transparent
    switched = assign(studio.card("Switched", x=-1.6, half=0.35), is_holdout=True)
    studio.card("Child", x=0.8, half=0.35, material=studio.glow()).parent = switched
    collection = bpy.data.collections.new('Mattes "1"')
    studio.scene.collection.children.link(collection)
    collected = studio.card("Collected", x=0, half=0.35)
    studio.scene.collection.objects.unlink(collected)
    collection.objects.link(collected)
    studio.layer.layer_collection.children[0].holdout = True
    studio.card("Shaded", x=0.8, half=0.35, material=studio.material("ShaderNodeHoldout", {}))
    row = studio.render().get(letters="RA")[8]
    assert row[[3, 16, 22]] == approx(np.zeros((3, 2)), abs=0.01)
    assert row[9] == approx((1, 1), abs=0.01)
    assert row[29] == approx((0, 0) if is_transparent else (0.5, 1), abs=0.01)


def test_data_passes(studio):
    studio.card("Card", x=-1, z=1).rotation_euler.x = 0.5
    assign(studio.layer, use_pass_z=True, use_pass_position=True, use_pass_normal=True)
    studio.layer.use_pass_uv = True
    ours, theirs = studio.render(), studio.render("CYCLES")
    for name, letters in (("Depth", "Z"), ("Position", "XYZ"), ("Normal", "XYZ"), ("UV", "UVA")):
        for pixel in ((4, 4), (11, 12), (8, 28)):
            expected = theirs.get(name, letters)[pixel]
            assert ours.get(name, letters)[pixel] == approx(expected, abs=0.1), name
    assert ours.get("Normal", "XYZ")[8, 8] == approx((0, -np.sin(0.5), np.cos(0.5)), abs=1e-3)


def test_light_groups_and_classes(studio):
    studio.card("Floor", x=-1)
    studio.world((0, 0, 1))
    members = {
        "default": studio.sun("Red", (1, 0, 0)),
        'clé "木"*': studio.sun("Green", (0, 1, 0)),
        "depth": studio.scene.world,
        "glow": studio.card("Screen", x=1, z=-1, half=0.5, material=studio.glow()),
        "empty": None,
    }
    for name, member in members.items():
        studio.layer.lightgroups.add(name=name)
        if member:
            member.lightgroup = name
    studio.layer.sheaf.use_pass_classes = True
    result = studio.render()

    def floor(name):
        return result.get(name)[3:13, 3:13].mean((0, 1))

    expected = [(0.5, 0, 0), (0, 0.5, 0), (0, 0, 0.5), (0, 0, 0), (0, 0, 0)]
    for name, colour in zip(members, expected, strict=True):
        assert floor(f"Combined_{name}") == approx(colour, abs=0.06), name
    assert result.get("Combined_glow")[8, 24] == approx((1, 1, 1), abs=0.01)
    assert sum(result.get(f"Combined_{it}") for it in members) == approx(result.get(), abs=1e-3)
    assert floor("Direct Diffuse") == approx(floor("Combined"), abs=1e-3)
    assert result.get("Light Source")[8, 24] == approx((1, 1, 1), abs=0.01)


def use_cryptomattes(layer):
    for kind in ("object", "material", "asset"):
        setattr(layer, f"use_pass_cryptomatte_{kind}", True)


def test_cryptomattes_have_blenders_names(studio):
    parent = studio.place("Parent", None)
    for at, name in enumerate(NAMES):
        card = studio.card(
            name, at * 0.6 - 1.5, half=0.15 + 0.02 * at, material=studio.glow(name=name)
        )
        card.parent = parent if at < 2 else None
    use_cryptomattes(studio.layer)
    studio.scene.sheaf.samples = 64
    result = studio.render()
    areas = {name: (16 * (0.15 + 0.02 * at)) ** 2 for at, name in enumerate(NAMES)}
    assert result.coverage("Object") == approx(areas, rel=0.1)
    assert result.coverage("Material") == approx(areas, rel=0.1)
    areas["Parent"] = areas.pop(NAMES[0]) + areas.pop(NAMES[1])
    assert result.coverage("Asset") == approx(areas, rel=0.1)


def test_the_compositor_gets_passes_and_picks_a_matte_by_name(studio):
    studio.card("Héro.001", x=-1, z=2)
    studio.card("Other", x=1)
    studio.layer.use_pass_z = True
    use_cryptomattes(studio.layer)
    studio.scene.render.engine = "SHEAF"
    tree = studio.scene.compositing_node_group = bpy.data.node_groups.new("C", "CompositorNodeTree")
    tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    kinds = ("CompositorNodeRLayers", "CompositorNodeCryptomatteV2", "CompositorNodeCombineColor")
    layers, matte, combine = map(tree.nodes.new, kinds)
    assign(matte, scene=studio.scene, matte_id="Héro.001")
    tree.links.new(layers.outputs["Depth"], combine.inputs["Red"])
    tree.links.new(matte.outputs["Matte"], combine.inputs["Green"])
    tree.links.new(combine.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
    row = studio.render().get(letters="RG", layer="Composite")[8]
    assert row[[8, 24]] == approx(np.array([(3, 1), (5, 0)]), abs=1e-3)


def test_each_view_layer_has_its_own_collections(studio):
    studio.card("Both", x=-1, material=studio.glow())
    collection = bpy.data.collections.new("Props")
    studio.scene.collection.children.link(collection)
    prop = studio.card("Prop", x=1, material=studio.glow())
    studio.scene.collection.objects.unlink(prop)
    collection.objects.link(prop)
    studio.scene.view_layers.new("Bare").layer_collection.children[0].exclude = True
    result = studio.render()
    assert result.get()[8, [8, 24], 0] == approx((1, 1), abs=1e-3)
    assert result.get(layer="Bare")[8, [8, 24], 0] == approx((1, 0), abs=1e-3)
