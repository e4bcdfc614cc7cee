"""An FMU's modelDescription.xml."""

from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from hybridfit._export._exported import Exported, printable
from hybridfit._export._fmu_variables import Role, Variable, require_unique
from hybridfit._version import __version__


def model_description(
    model: Exported, variables: list[Variable], description: dict[str, Any], name: str, identifier: str
) -> bytes:
    counts = description["counts"]
    copies = [f"member {each}" for each in range(counts["members"])]
    copies += [f"probe {each}" for each in range(counts["probes"])]
    root = Element(
        "fmiModelDescription",
        fmiVersion="2.0",
        modelName=printable(name),
        guid=description["guid"],
        generationTool=f"hybridfit {__version__}",
        variableNamingConvention="flat",
        numberOfEventIndicators=str(len(copies) * counts["indicators"] or 1),
    )
    both = {
        "modelIdentifier": identifier,
        "canGetAndSetFMUstate": "true",
        "canNotUseMemoryManagementFunctions": "true",
    }
    stepping = {"canHandleVariableCommunicationStepSize": "true", "canInterpolateInputs": "true"}
    for interface in (
        SubElement(root, "ModelExchange", both),
        SubElement(root, "CoSimulation", both | stepping),
    ):
        SubElement(SubElement(interface, "SourceFiles"), "File", name=f"{identifier}.c")
    categories = SubElement(root, "LogCategories")
    for category in ("logStatusWarning", "logStatusError"):
        SubElement(categories, "Category", name=category)

    listing = SubElement(root, "ModelVariables")
    for variable in variables:
        _add_variable(listing, variable)
    states = [printable(f"{state} of {copy}") for copy in copies for state in model.names["states"]]
    for state in states:
        SubElement(_add_entry(listing, state, "State in Model Exchange", "local"), "Real")
    for index, state in enumerate(states, len(variables) + 1):
        entry = _add_entry(listing, f"der({state})", "Derivative in Model Exchange", "local")
        SubElement(entry, "Real", derivative=str(index))
    require_unique([entry.attrib["name"] for entry in listing])
    root.append(_structure(variables, len(states), counts))
    indent(root)
    return bytes(tostring(root, encoding="UTF-8", xml_declaration=True))


def _add_entry(listing: Element, name: str, description: str, causality: str, held: bool = False) -> Element:
    return SubElement(
        listing,
        "ScalarVariable",
        name=name,
        valueReference=str(len(listing)),
        description=description,
        causality=causality,
        variability="fixed" if causality == "parameter" else "discrete" if held else "continuous",
    )


def _add_variable(listing: Element, variable: Variable) -> None:
    role = variable.role
    causality = "input" if role < Role.START else "parameter" if role < Role.RESULT else "output"
    entry = _add_entry(listing, variable.name, variable.description, causality, variable.held)
    is_boolean = role in (Role.IN_DOMAIN, Role.LONG_PULSES)
    value = SubElement(entry, "Boolean" if is_boolean else "Real")
    if causality != "output":
        value.set("start", "false" if is_boolean else repr(variable.start))
    for key, bound in {"min": variable.min, "max": variable.max}.items():
        if bound is not None:
            value.set(key, repr(bound))


def _structure(variables: list[Variable], states: int, counts: dict[str, int]) -> Element:
    """Here variables count from 1."""
    structure, first_state = Element("ModelStructure"), len(variables) + 1
    outputs = {index: each for index, each in enumerate(variables, 1) if each.role >= Role.RESULT}
    listed = SubElement(structure, "Outputs")
    for index, variable in outputs.items():
        output = SubElement(listed, "Unknown", index=str(index))
        if variable.role == Role.RESULT and variable.place < counts["states"]:
            # No input reaches it at once, so feedback makes no algebraic loop.
            own = (
                first_state + member * counts["states"] + variable.place
                for member in range(counts["members"])
            )
            output.set("dependencies", " ".join(map(str, own)))
    unknowns = {
        "Derivatives": [*range(first_state + states, first_state + 2 * states)],
        "InitialUnknowns": [*outputs, *range(first_state, first_state + 2 * states)],
    }
    for tag, indices in unknowns.items():
        if indices:
            SubElement(structure, tag).extend([Element("Unknown", index=str(index)) for index in indices])
    return structure
