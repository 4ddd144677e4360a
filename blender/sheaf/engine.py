"""The render engine, which takes one frame of one view layer from export to passes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy

from . import export, main_thread, passes, process, properties, shot, toml
from .frame import Frame
from .messages import Cancelled, Failure


class SheafEngine(bpy.types.RenderEngine):
    bl_idname = "SHEAF"
    bl_label = "Sheaf"
    bl_use_eevee_viewport = True
    bl_use_shading_nodes_custom = False

    def update_render_passes(self, scene: bpy.types.Scene, layer: bpy.types.ViewLayer) -> None:
        for it in passes.wanted(layer):
            self.register_pass(scene, layer, it.name, len(it.letters), it.letters, it.socket)

    def render(self, depsgraph: bpy.types.Depsgraph) -> None:
        try:
            program = properties.program()
            with _folder(depsgraph) as folder:
                self._render(program, depsgraph, folder)
        except Cancelled:
            pass
        except (Failure, OSError) as failure:
            self._fail(str(failure))
        except Exception as fault:
            # Blender would only print it, and go on to save a frame that has no pixels.
            self._fail(f"A fault in Sheaf's add-on: {fault!r}")
            raise

    def is_cancelled(self) -> bool:
        return bool(self.test_break())

    def _fail(self, message: str) -> None:
        self.error_set(message)
        self.report({"ERROR"}, message)

    def _render(self, program: str, depsgraph: bpy.types.Depsgraph, folder: Path) -> None:
        said: set[str] = set()

        def warn(message: str) -> None:
            message = message.replace(f"{folder}{os.sep}", "")
            if message not in said:
                said.add(message)
                self.report({"WARNING"}, message)

        frame = Frame(depsgraph, self.camera_override, warn)
        stage, shot_file = folder / shot.STAGE, folder / "shot.toml"
        self.update_stats("", "Exporting")
        main_thread.call(lambda: export.write(frame, stage), self.is_cancelled)
        index = export.complete(frame, stage, self.frame_set)
        description = shot.describe(frame, index)
        shot_file.write_text(toml.dumps(description), encoding="utf-8")

        def on_event(event: process.Event) -> None:
            if event["event"] == "warning":
                warn(event["message"])
            elif event["event"] == "progress":
                self.update_progress(event["percent"] / 100)
            elif event["event"] == "iteration":
                done = f"Sample {event['spp_done']}/{event['spp']}"
                self.update_stats("", f"{done}, {event['seconds_left'] or 0:.0f} s left")
                passes.preview(self, frame, folder)

        self.update_stats("", "Loading")
        own = frame.scene.sheaf.shot_file
        shots = [str(shot_file), *([os.path.abspath(bpy.path.abspath(own))] if own else [])]
        flags = [*passes.flags(description, folder), "--checkpoints", "off"]
        process.run([program, "render", *shots, *flags], on_event, self.is_cancelled)
        passes.deliver(self, frame, index, folder)


@contextmanager
def _folder(depsgraph: bpy.types.Depsgraph) -> Iterator[Path]:
    """A new folder for a frame's files, which goes afterwards unless the scene keeps them."""
    scene = depsgraph.scene
    if scene.sheaf.export_folder:
        parent = os.path.abspath(bpy.path.abspath(scene.sheaf.export_folder))
        os.makedirs(parent, exist_ok=True)
        yield Path(tempfile.mkdtemp(prefix=f"{scene.frame_current:04}-", dir=parent))
    else:
        with tempfile.TemporaryDirectory(prefix="sheaf-", dir=bpy.app.tempdir) as folder:
            yield Path(folder)


def register() -> None:
    bpy.utils.register_class(SheafEngine)


def unregister() -> None:
    bpy.utils.unregister_class(SheafEngine)
