"""The layers that a command has made, and how they reach a GeoPackage."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pyproj import CRS

from ...schema import BRIDGES, Table
from ..assets.coverage import Cover
from ..assets.inventory import Inventory
from ..records import Joint
from ..tables.geopackage import write_geopackage
from ..tables.joint_layers import to_columns, to_layers
from ..tables.layers import Layer
from ..tables.survey_table import pixel_size_mm


@dataclass
class Results:
    joints: Sequence[Joint]
    layers: dict[str, Layer]
    provenance: dict[str, Any]
    failures: dict[Path, str] = field(default_factory=dict)
    """Why each image that could not be used was left out."""

    @classmethod
    def of(
        cls,
        joints: Sequence[Joint],
        crs: CRS | None,
        parts: Sequence[Table],
        inventory: Inventory,
        covers: Mapping[int, Cover] | None = None,
    ) -> Results:
        """With `covers` there is a `bridges` layer, which is empty if none was given."""
        layers = to_layers(joints, crs, parts)
        if covers is not None:
            bridges = inventory.bridges
            layers[BRIDGES.name] = inventory.summarise(bridges, joints, covers) if bridges else _no_bridges(crs)
        images = {joint.row["image"] for joint in joints} - {None}
        provenance = {
            "model": ", ".join(sorted({joint.row["model"] for joint in joints} - {None})),
            "settings": inventory.settings.given(),
            "id_field": inventory.bridges and inventory.bridges.id_field,
            "strips": {image: size for image in sorted(images) if (size := pixel_size_mm(inventory.survey_of(image)))},
        }
        return cls(joints, layers, provenance)

    def writing(self, destination: Path) -> AbstractContextManager[Path]:
        """The finished file under another name, which it keeps until the block has succeeded."""
        facts = self.provenance | {"failures": self.counts()["failed"]}
        provenance = {name: value for name, value in facts.items() if value or name == "settings"}
        return write_geopackage(destination, self.layers, provenance)

    def write(self, destination: Path) -> None:
        with self.writing(destination):
            pass

    def counts(self) -> dict[str, Any]:
        rows = [joint.row for joint in self.joints]
        return {
            "joints": len(rows),
            "statuses": dict(Counter(row["status"] for row in rows if row["status"])),
            "critical": sum(row["rating"] == "critical" for row in rows),
            "review": sum(bool(row["review"] and not row["decision"]) for row in rows),
            "failed": {str(path): why for path, why in self.failures.items()},
        }


def _no_bridges(crs: CRS | None) -> Layer:
    import pyarrow

    return Layer(BRIDGES.name, pyarrow.table(to_columns(BRIDGES, [])), np.empty(0, object), crs)
