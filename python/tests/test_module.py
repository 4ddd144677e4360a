"""The installed wheel, as a program uses it."""

import os
import signal
import subprocess
import sys
import threading
import time
from importlib import resources
from pathlib import Path

import numpy as np
import pytest

import sheaf

SQUARE = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
SHOT = """
settings = { resolution = [16, 12], spp = 16, reference = true, filter.type = "box" }
camera = { position = [0, 0, 5], orthographic = 6 }
lights.sky = { type = "dome", colour = [1, 2, 4] }
materials.grey = { colour = 0.5 }
"""


@pytest.fixture
def shot(tmp_path):
    path = tmp_path / "scène.toml"
    path.write_text(SHOT)
    return path


@pytest.fixture
def scene(shot):
    scene = sheaf.Scene(shot)
    scene.add_mesh("card", SQUARE, [[0, 1, 2, 3]], material="grey", translate=(1, 1, 0))
    return scene


def test_it_is_installed_with_its_types():
    assert Path(__file__).parent.parent not in Path(sheaf.__file__).parents
    assert all((resources.files(sheaf) / name).is_file() for name in ["py.typed", "_native.pyi"])


def test_a_mesh_covers_its_pixels_and_reflects_its_albedo(scene):
    picture = scene.render().picture
    alpha = np.zeros((12, 16))
    alpha[2:6, 8:12] = 1
    assert picture.dtype == np.float32
    np.testing.assert_array_equal(picture[..., 3], alpha)
    np.testing.assert_allclose(picture[2:6, 8:12, :3].mean((0, 1)), [0.5, 1, 2], rtol=0.02)
    np.testing.assert_allclose(picture[-1, 0, :3], [1, 2, 4], rtol=1e-4)


def test_overrides_take_pythons_values_and_the_last_wins(scene):
    scene.set("lights.sky.intensity", 7)
    scene.set("lights.sky.intensity", np.float32(0.5))
    scene.set("lights.sky", {"colour": np.array([2.0, 2.0, 8.0])})
    np.testing.assert_allclose(scene.render().picture[-1, 0, :3], [1, 1, 4], rtol=1e-4)


def test_layers_are_arrays_whatever_the_files_would_be(scene):
    normals = np.tile([0.6, 0, 0.8], (4, 1))
    uvs = (SQUARE[:, :2] + 1) / 2
    scene.add_mesh(
        "card", SQUARE, [[0, 1, 2], [0, 2, 3]], normals=normals, uvs=uvs, material="grey"
    )
    scene.set("outputs", {"half": True, "compression": "dwab"})
    result = scene.render(outputs=["depth", "normal", "uv", "classes"])
    assert result.channels["normal"] == ["X", "Y", "Z"]
    assert result.picture[2, 11, 3] == 0, "the first card has been replaced"
    np.testing.assert_allclose(result.layers["depth"][6, 8], [5], rtol=1e-5)
    np.testing.assert_allclose(result.layers["normal"][6, 8], normals[0], atol=1e-3)
    np.testing.assert_allclose(result.layers["uv"][6, 8], [0.625, 0.375], atol=0.02)
    light = result.layers["light_source"] + result.layers["direct_diffuse"]
    np.testing.assert_allclose(light[..., :3], result.picture[..., :3], rtol=1e-5)


def test_a_scene_needs_no_file_and_a_name_stays_text(tmp_path):
    scene, name = sheaf.Scene(), 'a "b".c = 日本\\'
    scene.add_mesh(name, SQUARE, [[0, 1, 2, 3]])
    with pytest.warns(sheaf.SceneWarning) as heard:
        result = scene.render(spp=2, resolution=(8, 6))
    assert any("camera" in str(warning.message) for warning in heard)
    assert result.picture.shape == (6, 8, 4) and result.picture[3, 4, 3] == 1
    assert result.statistics["objects"][0]["name"].startswith(name)
    result.write(tmp_path / "card.png")
    assert (tmp_path / "card.png").read_bytes().startswith(b"\x89PNG")


def test_progress_grows_on_the_callers_thread_and_can_end_the_render(scene):
    calls = []

    def progress(share):
        calls.append((share, threading.get_ident()))
        return np.less(len(calls), 3)

    result = scene.render(spp=1 << 20, resolution=(64, 48), progress=progress)
    shares, threads = zip(*calls)
    assert list(shares) == sorted(shares) and 0 < shares[-2] < shares[-1] == 1
    assert set(threads) == {threading.get_ident()}
    assert 0 < result.statistics["spp_done"] < 1 << 20


def test_an_exception_in_the_callback_stops_the_workers(scene):
    with pytest.raises(ZeroDivisionError):
        scene.render(spp=1 << 20, resolution=(256, 256), progress=lambda share: share and 1 / 0)
    for _ in range(20):
        before = time.process_time()
        time.sleep(0.25)
        if time.process_time() - before < 0.01:
            return
    pytest.fail("it goes on rendering")


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
def test_ctrl_c_interrupts_a_render_and_the_scene_renders_again(shot):
    program = """if True:
        import signal, sys, sheaf
        signal.signal(signal.SIGINT, signal.default_int_handler)
        scene = sheaf.Scene(sys.argv[1])
        try:
            scene.render(spp=1 << 20, resolution=(512, 512), progress=lambda _: print(flush=True))
        except KeyboardInterrupt:
            print(scene.render().picture.shape)
    """
    words = [sys.executable, "-W", "ignore", "-c", program, shot]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0].strip() == "(12, 16, 4)"
    assert child.returncode == 0


def test_faults_name_their_cause(scene, tmp_path):
    with pytest.raises(sheaf.Error, match="absent.usd"):
        sheaf.Scene(tmp_path / "absent.usd")
    with pytest.raises(TypeError, match="None"):
        scene.set("spp", None)
    with pytest.raises(sheaf.Error, match="nowhere"):
        scene.render().write(tmp_path / "nowhere" / "card.exr")
    scene.set("lights.sky.intensty", 2)
    with pytest.raises(sheaf.Error, match="intensity"):
        scene.render()
    scene.unset("lights.sky.intensty")
    assert "depth" in scene.render(outputs="depth").layers


def test_a_scene_that_needs_an_override_opens_with_it(shot):
    shot.write_text(SHOT.replace("colour = [1, 2, 4]", "file = 'absent.exr'"))
    with pytest.raises(sheaf.Error, match="absent.exr"):
        sheaf.Scene(shot)
    with pytest.warns(sheaf.SceneWarning) as heard:
        sheaf.Scene(shot, overrides={"allow_missing": True}).render()
    assert any("absent.exr" in str(warning.message) for warning in heard)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"points": SQUARE[:, :2]}, "points have the shape"),
        ({"points": SQUARE * np.nan}, "not all finite"),
        ({"uvs": SQUARE[:3, :2]}, "uvs have the shape"),
        ({"faces": [0, 1, 2]}, "faces have the shape"),
        ({"faces": [[0, 1, 4]]}, "from 0 to 3"),
        ({"faces": [[0, 1, -1]]}, "from 0 to 3"),
        ({"faces": [[0, 1, 2.5]]}, "whole numbers"),
    ],
)
def test_arrays_that_make_no_mesh_are_refused(scene, arrays, cause):
    with pytest.raises(ValueError, match=cause):
        scene.add_mesh("bad", **{"points": SQUARE, "faces": [[0, 1, 2]], **arrays})


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    root = Path(__file__).parents[2]
    example = (root / "docs/python.md").read_text().split("```python")[1].split("```")[0]
    monkeypatch.chdir(tmp_path)
    exec(example.replace("examples/", f"{root.as_posix()}/examples/"), {})
    assert (tmp_path / "pyramid.png").exists()
