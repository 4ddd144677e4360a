"""Installing, progress, cancelling, failures and animation."""

import importlib
import os
import subprocess
import sys
import threading
import time
import tomllib
from pathlib import Path

import bpy
import pytest
from conftest import assign, headless
from pytest import approx


def module(name):
    return importlib.import_module(f"{headless.MODULE}.{name}")


def test_it_runs_from_the_installed_zip_and_leaves_cleanly(studio):
    assert Path(module("engine").__file__).is_relative_to(os.environ["BLENDER_USER_RESOURCES"])
    names = ("RENDER_PT_format", "DATA_PT_lens", "DATA_PT_EEVEE_light", "EEVEE_MATERIAL_PT_surface")
    panels = [getattr(bpy.types, name) for name in names]
    assert all("SHEAF" in panel.COMPAT_ENGINES for panel in panels)
    bpy.ops.preferences.addon_disable(module=headless.MODULE)
    try:
        assert not any("SHEAF" in panel.COMPAT_ENGINES for panel in panels)
        assert not hasattr(studio.scene, "sheaf")
    finally:
        bpy.ops.preferences.addon_enable(module=headless.MODULE)


def test_its_version_is_the_programs():
    manifest = Path(module("engine").__file__).with_name("blender_manifest.toml")
    said = subprocess.run([os.environ["SHEAF"], "--version"], capture_output=True, text=True)
    assert tomllib.loads(manifest.read_text())["version"] in said.stdout.split()


def test_panels_show_only_properties_that_exist(studio):
    class Layout:
        def column(self, **_):
            return self

        def prop(self, owner, name, *_):
            shown.append(owner.bl_rna.properties[name].identifier)

        prop_search = prop

    panels, shown = module("panels"), []
    studio.world()
    studio.scene.render.use_motion_blur = True
    for own in (studio.sun(), studio.card("Card")):
        with bpy.context.temp_override(object=own):
            for panel in panels._Panel.__subclasses__():
                panel.draw(assign(panels._Panel(), layout=Layout()), bpy.context)
    settings = {it.identifier for it in studio.scene.sheaf.bl_rna.properties} - {"name", "rna_type"}
    assert settings | {"is_holdout", "use_shadow", "lightgroup"} <= set(shown)


@pytest.fixture
def stats():
    lines = []
    bpy.app.handlers.render_stats.append(bpy.app.handlers.persistent(lambda it: lines.append(it)))
    yield lines
    bpy.app.handlers.render_stats.pop()


def test_progress_is_shown(studio, stats):
    studio.card("Card", material=studio.glow())
    studio.scene.sheaf.samples = 40
    studio.render()
    text = "\n".join(stats)
    assert text.index("Exporting") < text.index("Loading") < text.index("Sample 40/40")
    assert len({line for line in stats if "Sample" in line}) > 1


def test_cancelling_ends_sheaf_and_keeps_the_picture_so_far(studio, stats, monkeypatch):
    studio.card("Card", half=3, material=studio.glow((0.25, 0.5, 0.75)))
    assign(studio.scene.sheaf, samples=2**20, export_folder="")
    started, start = [], subprocess.Popen

    def spy(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", spy)
    # Without a window there is no Esc to press.
    engine = module("engine").SheafEngine
    monkeypatch.setattr(engine, "is_cancelled", lambda _: any("Sample" in it for it in stats))
    result = studio.render()
    (process,) = started
    assert process.returncode in (143, -15)
    assert result.get()[8, 16] == approx((0.25, 0.5, 0.75), abs=1e-3)
    assert not list(Path(bpy.app.tempdir).glob("sheaf-*"))


def test_a_render_thread_borrows_the_main_one():
    main_thread, seen = module("main_thread"), []

    def task():
        seen.append(threading.current_thread())
        raise KeyError

    def work(is_cancelled):
        try:
            main_thread.call(task, lambda: is_cancelled)
        except Exception as error:
            seen.append(type(error).__name__)

    abandoned = threading.Thread(target=work, args=(True,))
    abandoned.start()
    abandoned.join()
    served = threading.Thread(target=work, args=(False,))
    served.start()
    while served.is_alive():
        time.sleep(main_thread.serve())
    assert seen == ["Cancelled", threading.main_thread(), "KeyError"]
    assert bpy.app.timers.is_registered(main_thread.serve)


def test_a_failure_shows_sheafs_message(studio):
    studio.scene.sheaf.memory = "plenty"
    with pytest.raises(RuntimeError, match="Sheaf failed with status 1: .* expected a size"):
        studio.render()


@pytest.mark.parametrize(
    ("program", "message"),
    [("/no/such/sheaf", 'no program "/no/such/sheaf"'), (sys.executable, "can't open file")],
)
def test_the_preference_comes_before_the_environment(studio, program, message):
    preferences = bpy.context.preferences.addons[headless.MODULE].preferences
    preferences.program = program
    try:
        with pytest.raises(RuntimeError, match=message):
            studio.render()
    finally:
        preferences.program = ""


def test_a_shot_file_is_stacked_and_sheafs_warnings_are_passed_on(studio):
    studio.card("Card", half=3, material=studio.glow())
    notes = studio.folder / "my notes.toml"
    notes.write_text('[settings]\ngain = 3\n[overrides."nothing"]\nenabled = false\n')
    studio.scene.sheaf.shot_file = str(notes)
    assert studio.render().luminance() == approx(3, rel=1e-3)
    assert 'no object matches "nothing"' in studio.log


def test_what_is_left_out_is_named(studio):
    studio.card("Plate").is_shadow_catcher = True
    studio.place("Soft", assign(bpy.data.lights.new("Soft", "AREA"), spread=1), location=(0, 0, 2))
    for name in ("Oak.1", "Oak 1"):
        studio.card(name, material=studio.matte(0.5, name))
    studio.layer.use_pass_mist = True
    background = studio.world()
    tree = studio.scene.world.node_tree
    tree.links.new(tree.nodes.new("ShaderNodeTexNoise").outputs[1], background.inputs["Color"])
    bpy.ops.object.grease_pencil_add(type="STROKE")
    studio.render()
    for words in (
        'Object "Plate": a shadow catcher',
        'Light "Soft": its spread',
        'no pass "Mist"',
        'one material of "Oak 1" and "Oak.1"',
        'World "World": Noise Texture is ignored',
        'Object "Stroke": Blender\'s USD export leaves it out',
    ):
        assert words in studio.log


@pytest.mark.parametrize("is_blurred", [False, True])
def test_an_animation_has_each_frame_and_leaves_the_scene_as_it_was(studio, is_blurred):
    card = studio.card("Card", half=0.5, material=studio.glow())
    for frame in (0, 4):
        card.location.x = frame - 2
        card.keyframe_insert("location", frame=frame)
    scene = assign(studio.scene, frame_start=1, frame_end=3)
    scene.frame_set(2)
    assign(scene.render, engine="SHEAF", use_motion_blur=is_blurred)
    scene.render.filepath = f"{studio.folder}/frame#"
    headless.use_multilayer(scene)

    def state():
        counts = [len(it) for it in (bpy.data.objects, bpy.data.materials, bpy.data.node_groups)]
        return scene.frame_start, scene.frame_end, scene.frame_current, card.location[:], counts

    before = state()
    bpy.ops.render.render(animation=True)
    assert state() == before
    for frame in (1, 2, 3):
        row = headless.Result.read(studio.folder / f"frame{frame}.exr").get()[6:10, :, 0].sum(0)
        scene.frame_set(frame)
        assert row @ range(32) / row.sum() == approx(15.5 + 8 * card.location.x, abs=0.5)
