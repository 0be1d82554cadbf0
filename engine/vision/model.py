"""A model file: two networks in one ONNX graph that says what it is.

The scout finds likely joints in a coarse overview. The U-Net segments a strip that lies along one of them.
"""

from __future__ import annotations

import hashlib
import json
import os
from functools import lru_cache
from pathlib import Path
from threading import Semaphore
from typing import Any

import numpy as np

from ..errors import JointGapError
from ..parallel import WORKERS

SHIPPED_MODEL = Path(__file__).parents[2] / "models" / "jointgap.onnx"
METADATA_KEY = "jointgap"
FORMAT_VERSION = 1

SCOUT_PIXEL_MM = (13.0, 26.0)
SCOUT_STRIDE = 2
SIZE_STEP_PX = 32  # both networks take pictures whose sides are multiples of this

_UNUSED = np.zeros((1, SIZE_STEP_PX, SIZE_STEP_PX, 3), np.uint8)


def open_session(content: bytes) -> Any:
    """An ONNX graph, ready to run."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports each session to Microsoft
    import onnxruntime  # slow to import, and the steps that only handle tables do without it

    onnxruntime.disable_telemetry_events()  # for builds that do not read the variable
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1  # several small pictures at once use the cores better
    options.enable_mem_pattern = False  # it would keep a block for every size of picture
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


class Model:
    def __init__(self, path: Path) -> None:
        try:
            content = path.read_bytes()
            self._session = open_session(content)
            description = json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
        except OSError as error:
            raise JointGapError(f"The model {path} cannot be read ({error.strerror}); check the path.") from error
        except ImportError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise JointGapError(
                f"{path} is damaged or is not a JointGap model; use the shipped one or one made by 'jointgap train'."
            ) from error
        if description["format_version"] > FORMAT_VERSION:
            raise JointGapError(f"The model {path} was made by a newer JointGap; upgrade the plugin to use it.")
        self.path = path
        self._turns = Semaphore(WORKERS)  # each run holds its own working memory
        self.name = f"{path.stem} {hashlib.sha256(content).hexdigest()[:12]}"

    def scout(self, overview: np.ndarray) -> np.ndarray:
        """Chance of a joint in each cell of `SCOUT_STRIDE` pixels, for RGB bytes."""
        return self._session.run(["joint"], {"overview": overview[None], "strip": _UNUSED})[0][0, 0]

    def segment(self, strip: np.ndarray) -> np.ndarray:
        """Share of each pixel in each of `CLASSES` (first axis), for RGB bytes with the joint along the rows."""
        with self._turns:
            return self._session.run(["classes"], {"overview": _UNUSED, "strip": strip[None]})[0][0]


def load_model(path: Path | None = None) -> Model:
    """Load a model, by default the shipped one. A file that has not changed is loaded once."""
    path = Path(path or SHIPPED_MODEL)
    return _load(path, path.stat().st_mtime_ns if path.exists() else None)


@lru_cache(maxsize=2)
def _load(path: Path, _modified_ns: int | None) -> Model:
    return Model(path)
