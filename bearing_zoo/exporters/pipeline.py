"""Export of a serving graph. The output path is written only after the export has passed verification."""

import errno
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bearing_zoo.errors import InputError
from bearing_zoo.exporters.verification import verify_export
from bearing_zoo.utils.console import suppress_stderr
from bearing_zoo.utils.files import check_output_path, write_atomically
from bearing_zoo.utils.optional_imports import import_extra

if TYPE_CHECKING:
    from bearing_zoo.exporters.serving import ServingGraph


class UnsupportedGraphError(InputError):
    """The graph cannot be converted to a format, or gives other outputs in it."""


class ExportFormat(NamedTuple):
    """`module` has `write_graph` and `load_export`. The extra of the same name installs its imports."""

    module: str
    int8: bool = False


FORMATS = {name: ExportFormat(name) for name in ("savedmodel", "onnx", "litert")}
FORMATS["litert-int8"] = ExportFormat("litert", int8=True)
_FORMAT_BY_SUFFIX = {".onnx": "onnx", ".tflite": "litert"}
_SAVEDMODEL_ENTRIES = {"fingerprint.pb", "keras_metadata.pb", "variables", "assets", "assets.extra"}


@dataclass(frozen=True)
class ExportResult:
    """A verified export. It can be passed wherever a path is expected.

    Attributes:
        path (Path): The file, or the SavedModel's directory.
        format (str): `savedmodel`, `onnx`, `litert` or `litert-int8`.
        difference (float): The maximum absolute difference from the Keras model's outputs on the probe
            inputs. For `litert-int8`, the mean of each input's maximum.

    Examples:
        >>> os.fspath(ExportResult(Path("pump.onnx"), "onnx", 2e-7))
        'pump.onnx'
    """

    path: Path
    format: str
    difference: float

    def __fspath__(self) -> str:
        return str(self.path)


def export_graph(
    create_graph: Callable[[], "ServingGraph"],
    out: str | os.PathLike[str],
    format: str | None = None,
    overwrite: bool = False,
) -> ExportResult:
    """Validate the arguments, then write `create_graph()` to `out`, reload it and verify its outputs.

    `format` defaults to the format of the suffix of `out`, or else to `savedmodel`.
    """
    path = Path(out)
    format = format or _FORMAT_BY_SUFFIX.get(path.suffix, "savedmodel")
    if format not in FORMATS:
        raise InputError(f"Unknown format {format!r}. Choose from {', '.join(FORMATS)}.")
    _check_destination(path, format, overwrite)
    module, int8 = FORMATS[format]
    with suppress_stderr():
        exporter = import_extra(f"bearing_zoo.exporters.{module}", module)
        import tensorflow as tf

        with tf.device("CPU"):  # A GPU rounds float32 products by more than the tolerance.
            graph = select_graph(create_graph(), format)
            with write_atomically(path.absolute()) as temporary_path:
                try:
                    exporter.write_graph(graph, temporary_path, **({"int8": True} if int8 else {}))
                    difference = verify_export(graph, exporter.load_export(temporary_path), int8)
                    return ExportResult(path, format, difference)
                except OSError:
                    raise
                except Exception as error:  # Each converter and runtime has its own exception types.
                    raise _translate_error(error, path, format) from error


def select_graph(graph: "ServingGraph", format: str) -> "ServingGraph":
    """Return `graph`, or its last stage with all the stages if `format` supports only those."""

    def supports_format(part: "ServingGraph") -> bool:
        return part.formats is None or format in part.formats

    if supports_format(graph):
        return graph
    stages = list(graph.stages.values())
    if stages and all(map(supports_format, stages)):
        return replace(stages[-1], metadata=graph.metadata, stages=graph.stages)
    supported = " or ".join((stages[-1].formats if stages else None) or graph.formats or ())
    raise UnsupportedGraphError(f"The model needs operators that {format} lacks. Export it as {supported}.")


def _translate_error(error: Exception, path: Path, format: str) -> Exception:
    if (disk_full := os.strerror(errno.ENOSPC)) in str(error):
        return OSError(errno.ENOSPC, disk_full)
    cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
    return UnsupportedGraphError(
        f"{path}: not written, as the {format} export failed: {cause}. Try another format."
    )


def _check_destination(path: Path, format: str, overwrite: bool) -> None:
    if path.suffix == ".keras":
        raise InputError(f"{path}: .keras is the suffix of Keras's own files. Choose another name.")
    if path.is_dir():
        entries = {entry.name for entry in path.iterdir()} - {".DS_Store"}
        if format != "savedmodel":
            raise InputError(f"{path} is a directory, but format={format} writes one file. Name the file.")
        if entries and entries - _SAVEDMODEL_ENTRIES != {"saved_model.pb"}:
            raise InputError(
                f"{path} contains files that are not part of a SavedModel. Name a new directory."
            )
    check_output_path(path, overwrite)
