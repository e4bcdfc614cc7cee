"""The `Description` of fmu/fmu.h. The FMU's sources get it as C, and its binary as JSON."""

import math
from typing import Any

import numpy as np

from hybridfit import _core
from hybridfit._export._exported import Exported
from hybridfit._export._fmu_variables import Variable


def describe(model: Exported, variables: list[Variable], bands: bool) -> dict[str, Any]:
    names, equations, prior = model.names, model.equations, _core.run_prior(model.core)
    probes = _probes(model, prior) if bands else []
    coordinates = [probe["coordinate"] for probe in probes]
    covariance = np.array(prior["covariance"] or [[]])[np.ix_(coordinates, coordinates)]
    factors = [0.0 if is_exponent else 1.0 for is_exponent in equations["exponents"]]
    constants = [each.value for each in model.process.constants]
    places = {name: place for place, name in enumerate(names["inputs"])}
    counts = {
        kind: len(names[kind]) for kind in ("states", "inputs", "outputs", "rates", "events", "parameters")
    }
    counts |= {
        "members": len(model.members),
        "central_member": model.stored["central_member"],
        "network_inputs": len(equations["network_inputs"]),
        "numbers": len(names["parameters"]) + len(factors) + len(constants),
        "indicators": len(equations["indicators"]),
        "probes": len(probes),
        "variables": len(variables),
        "has_bands": int(bands),
        "has_covariance": int(covariance.any()),
        "uses_time": int(equations["variables"]["t"][0] in model.graph.variables(equations["balances"])),
    }
    return {
        "counts": counts,
        "duration": model.stored["structure"]["duration"],
        "variable": [_variable(each) for each in variables],
        "state": [_state(model, prior, state) for state in range(len(names["states"]))],
        "probe": probes,
        "volume_input": [places.get(event.volume or "", -1) for event in model.process.events],
        "slope_input": [places.get(f"der({name})", -1) for name in places],
        "tables": {
            "member_numbers": [
                number for member in model.members for number in member["parameters"] + factors + constants
            ],
            "model_factor": [band["model_factor"] for band in model.stored["bands"]],
            "covariance": covariance.ravel().tolist() if covariance.any() else [],
        },
    }


def _variable(variable: Variable) -> dict[str, Any]:
    name, role, place, _, start, low, high, held = variable
    return {
        "name": name,
        "role": int(role),
        "index": place,
        "start": start,
        "min": low,
        "max": high,
        "held": int(held),
    }


def _state(model: Exported, prior: "_core.RunPrior", index: int) -> dict[str, Any]:
    scale, state, equations = model.scales[index], model.process.states[index], model.equations
    output, initial = prior["measuring_outputs"][index], equations["initial"].get(index)
    read = [] if initial is None else model.graph.variables([initial])
    typical, variance, only_sample = prior["initial"].get(index, (0.0, 0.0, None))
    return {
        "size": scale["size"],
        "floor": scale["floor"],
        "guarded": int(scale["guard"] != "none"),
        "is_volume": int(index in equations["volumes"]),
        "has_initial": int(bool(state.initial or state.fit)),
        "fit": int(bool(state.fit)),
        "output": output,
        "reads_sample": int(output >= 0 and equations["variables"]["samples"][output] in read),
        "typical": typical,
        "variance": variance,
        "only_sample": only_sample,
    }


def _probes(model: Exported, prior: "_core.RunPrior") -> list[dict[str, Any]]:
    """One for each coordinate in which a run may differ from the typical one."""
    probes = [{"coordinate": state, "spread": 0.0} for state in prior["initial"]]
    central = model.members[model.stored["central_member"]]["parameters"]
    for number, variance in enumerate(prior["between_runs"]):
        coordinate = len(model.names["states"]) + number
        size = abs(central[number]) if number < len(central) else 1
        if variance > 0 or prior["covariance"][coordinate][coordinate] > 0:
            probes.append({"coordinate": coordinate, "spread": math.sqrt(variance) / (size or 1)})
    return probes
