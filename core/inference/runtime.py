"""Run an exported network on the CPU."""

import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from core.processing.methods import contrast
from core.support.types import Array

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the runtime is imported

_AVX512_VNNI = 23  # OpenCV's number for this CPU feature


def load_runtime() -> Any:
    """ONNX Runtime, imported on first use to keep it off the path to the first picture."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


class Session:
    """One ONNX network. Each call uses one core, so callers run several side by side."""

    def __init__(self, path: Path, models_folder: Path) -> None:
        onnxruntime = load_runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        options.enable_cpu_mem_arena = False  # each network would keep its own peak for good
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(models_folder)
        )
        if not cv2.checkHardwareSupport(_AVX512_VNNI):
            # The fast 8-bit kernels of other x86 CPUs can saturate; these are slower and exact.
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0]
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, picture: Array) -> dict[str, Array]:
        """The named outputs for an 8-bit picture. An upright one is laid on its side and its map back."""
        upright = picture.shape[0] > picture.shape[1]
        picture = contrast.rgb(picture) if self._input.shape[-1] == 3 else np.atleast_3d(picture)
        batch = np.ascontiguousarray(picture.swapaxes(0, 1) if upright else picture)[None]
        outputs = dict(zip(self._outputs, self._session.run(None, {self._input.name: batch}), strict=True))
        if upright and "map" in outputs:
            outputs["map"] = outputs["map"].swapaxes(1, 2)
        return outputs
