"""An FMI 2.0 FMU for Model Exchange and Co-Simulation: a C source, and the package's own binary."""

import json
import re
import struct
import sys
import uuid
from collections.abc import Mapping
from importlib.resources import files
from importlib.util import find_spec
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from hybridfit import _core
from hybridfit._errors import HybridFitError
from hybridfit._export._c import CSource
from hybridfit._export._exported import Exported
from hybridfit._export._fmu_description import describe
from hybridfit._export._fmu_inputs import held_inputs
from hybridfit._export._fmu_variables import variables_of
from hybridfit._export._fmu_xml import model_description
from hybridfit._files import StrPath, as_path, replacing
from hybridfit.plugins import GuardedInterpolator

_PARTS = ("fmu.h", "copies.c", "stepper.c", "instance.c", "fmi2.c")
_LICENCES = ("Eigen.txt", "nlohmann-json.txt")  # of the code in the binary


def write_fmu(
    core: _core.Model, interpolators: Mapping[str, GuardedInterpolator], file: StrPath, bands: bool
) -> None:
    model = Exported(core, open_constants=True)
    model_text, bands = core.to_json("{}"), bands and bool(model.stored["bands"])
    variables = variables_of(model, held_inputs(model.process.inputs, interpolators), bands)
    description = describe(model, variables, bands)
    description["guid"] = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, model_text + json.dumps(description))}}}"
    name = as_path(file).stem
    # It names the binary and must be a C identifier.
    identifier = "hybridfit_" + re.sub("[^A-Za-z0-9]", "_", name)
    texts: dict[str, str | bytes] = {
        "modelDescription.xml": model_description(model, variables, description, name, identifier),
        "resources/model.json": model_text,
        "resources/description.json": json.dumps(description),
        f"sources/{identifier}.c": _source(model, description),
    }
    for licence in _LICENCES:
        texts[f"documentation/licenses/{licence}"] = (files("hybridfit") / "licenses" / licence).read_bytes()
    system, suffix = {"win32": ("win", "dll"), "darwin": ("darwin", "dylib")}.get(
        sys.platform, ("linux", "so")
    )
    binary = _find_binary()
    with replacing(file) as stream, ZipFile(stream, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path, text in texts.items():
            archive.writestr(path, text)
        archive.write(binary, f"binaries/{system}{8 * struct.calcsize('P')}/{identifier}.{suffix}")


def _source(model: Exported, description: dict[str, Any]) -> str:
    """One file, so that any tool or a bare compiler builds it."""
    source = CSource(model, "model", rate_factors=True)
    parts = {name: (files("hybridfit._export") / "fmu" / name).read_text(encoding="utf-8") for name in _PARTS}
    sigmas = [_sigma(source, output) for output in range(len(model.stored["bands"]))]
    return source.render("fmu.c.jinja", description=description, fixed=parts, sigmas=sigmas)


def _sigma(source: CSource, index: int) -> str | None:
    """A statement that sets `sigma` from `x`, where an output's sigma needs no column of the data."""
    model = source.model
    output, x = model.process.outputs[index], model.graph.variable(model.x)
    known = {output.name: x, "value": x}
    known |= {each.name: model.function_of_x(repr(each.value)) for each in model.process.constants}
    if not output.sigma or not set(_core.names_in(output.sigma)) <= known.keys():
        return None
    return source.statements([("sigma = {};", model.graph.parse(output.sigma, known))])


def _find_binary() -> str:
    spec = find_spec("hybridfit._fmu_binary")
    if spec is None or spec.origin is None:
        raise HybridFitError("This hybridfit lacks the binary for FMUs. Install it again with pip.")
    return spec.origin
