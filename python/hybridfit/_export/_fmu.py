"""An FMI 2.0 Co-Simulation FMU: the binary that ships with the package, the model and a description."""

import ctypes
import re
import sys
import uuid
from collections import Counter
from collections.abc import Mapping
from importlib.util import find_spec
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from zipfile import ZIP_DEFLATED, ZipFile

from hybridfit._errors import HybridFitError, ModelError
from hybridfit._export._fmu_inputs import with_standard_inputs
from hybridfit._files import StrPath, as_path, replacing
from hybridfit._version import __version__
from hybridfit.plugins import GuardedInterpolator

_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")
_Report = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_double, ctypes.c_bool)

# The causality and the description of each role in cpp/fmu/variables.hpp.
_ROLES = {
    "input": ("input", "Input"),
    "event": ("input", "Event: fires when this changes to an amount other than 0"),
    "total": ("input", "Event: fires when this running total changes, with the change as its amount"),
    "long_pulses": ("parameter", "True if an event's amount that lasts several steps is one dose"),
    "start": ("parameter", "Starting value of a state"),
    "state": ("output", "State"),
    "output": ("output", "Output"),
    "rate": ("output", "Output of the network"),
    "in_domain": ("output", "False where the network extrapolates"),
}


class _Variable(NamedTuple):
    name: str
    role: str
    start: float
    held: bool


def write_fmu(model_text: str, interpolators: Mapping[str, GuardedInterpolator], file: StrPath) -> None:
    model_text = with_standard_inputs(model_text, interpolators)
    binary = _find_binary()
    name = as_path(file).stem
    # It names the binary and must be a C identifier.
    identifier = "hybridfit_" + re.sub("[^A-Za-z0-9]", "_", name)
    guid = f"{{{uuid.uuid5(uuid.NAMESPACE_OID, model_text)}}}"
    description = _describe(_list_variables(binary, model_text), name, identifier, guid)
    system, suffix = {"win32": ("win", "dll"), "darwin": ("darwin", "dylib")}.get(
        sys.platform, ("linux", "so")
    )
    bits = 8 * ctypes.sizeof(ctypes.c_void_p)
    with replacing(file) as stream, ZipFile(stream, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr("modelDescription.xml", description)
        archive.writestr("resources/model.json", model_text)
        archive.writestr("resources/guid.txt", guid)
        archive.write(binary, f"binaries/{system}{bits}/{identifier}.{suffix}")


def _find_binary() -> str:
    spec = find_spec("hybridfit._fmu_binary")
    if spec is None or spec.origin is None:
        raise HybridFitError("This hybridfit lacks the binary for FMUs. Install it again with pip.")
    return spec.origin


def _list_variables(binary: str, model_text: str) -> list[_Variable]:
    """The binary is asked, so that the description cannot differ from what runs."""
    variables = []

    def report(name: bytes, role: bytes, start: float, held: bool) -> None:
        variables.append(_Variable(_printable(name.decode()), role.decode(), start, held))

    list_variables = ctypes.CDLL(binary).hybridfitListVariables
    list_variables.restype = ctypes.c_bool
    if not list_variables(model_text.encode(), _Report(report)):
        raise ModelError("The binary for FMUs cannot read this model. Install hybridfit again.")
    for name, count in Counter(variable.name for variable in variables).items():
        if count > 1:
            raise ModelError(
                f"The FMU needs the name '{name}' for a variable of its own. Rename it in the study."
            )
    return variables


def _describe(variables: list[_Variable], name: str, identifier: str, guid: str) -> bytes:
    root = Element(
        "fmiModelDescription",
        fmiVersion="2.0",
        modelName=_printable(name),
        guid=guid,
        generationTool=f"hybridfit {__version__}",
        variableNamingConvention="flat",
    )
    SubElement(
        root,
        "CoSimulation",
        modelIdentifier=identifier,
        canHandleVariableCommunicationStepSize="true",
        canInterpolateInputs="true",
        canGetAndSetFMUstate="true",
        canNotUseMemoryManagementFunctions="true",
    )
    categories = SubElement(root, "LogCategories")
    for category in ("logStatusWarning", "logStatusError"):
        SubElement(categories, "Category", name=category)
    listing, structure = SubElement(root, "ModelVariables"), SubElement(root, "ModelStructure")
    outputs, unknowns = SubElement(structure, "Outputs"), SubElement(structure, "InitialUnknowns")

    for reference, variable in enumerate(variables):
        causality, description = _ROLES[variable.role]
        changing = "discrete" if variable.held else "continuous"
        entry = SubElement(
            listing,
            "ScalarVariable",
            name=variable.name,
            valueReference=str(reference),
            description=description,
            causality=causality,
            variability="fixed" if causality == "parameter" else changing,
        )
        is_boolean = variable.role in ("in_domain", "long_pulses")
        value = SubElement(entry, "Boolean" if is_boolean else "Real")
        if causality != "output":
            value.set("start", "false" if is_boolean else repr(variable.start))
            continue
        SubElement(unknowns, "Unknown", index=str(reference + 1))
        output = SubElement(outputs, "Unknown", index=str(reference + 1))
        if variable.role == "state":  # no input reaches it at once, so feedback makes no algebraic loop
            output.set("dependencies", "")
    indent(root)
    return bytes(tostring(root, encoding="UTF-8", xml_declaration=True))


def _printable(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)
