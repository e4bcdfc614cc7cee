"""Two more plants for `lab.py` of the shared workloads, to check that nothing is tuned to its own three."""

import numpy as np

YEAST = """
[inputs]
T = "Const"

[network]
inputs = ["S", "E", "N", "T"]
outputs = ["mu", "qS", "qE", "qN"]

[states]
X = "mu * X"
S = "-qS * X"
E = "qE * X"
N = "-qN * X"

[initial]
E = 0
"""

ENZYME = """
[inputs]
F = "Const"
pH = "Const"

[parameters]
kd = { start = 0.1, min = 0 }

[network]
inputs = ["A", "B", "pH"]
outputs = ["v1", "v2"]

[terms]
D = "F / V"

[states]
Enz = "-kd * Enz - D * Enz"
A = "-v1 * Enz + D * (900 - A)"
B = "(v1 - v2) * Enz - D * B"
C = "v2 * Enz - D * C"
V = "F"

[initial]
V = 1
B = 0
C = 0
"""


def _yeast(c, k):
    """A wine fermentation: nitrogen ends the growth early, and ethanol slows the rest."""
    warmth = np.exp(0.09 * (c["T"] - 22))
    growth = k[0] * 0.9 * warmth * c["N"] / (c["N"] + 60) * c["S"] / (c["S"] + 15)
    uptake = k[1] * 4.5 * warmth * c["S"] / (c["S"] + 25) / (1 + (c["E"] / 70) ** 2)
    death = k[2] * 0.05 * (c["E"] / 80) ** 3
    rates = {"X": growth - death, "S": -uptake - 3 * growth, "E": k[3] * 0.47 * uptake, "N": -35 * growth}
    return {name: rate * c["X"] for name, rate in rates.items()}


def _enzyme(c, k):
    """A -> B -> C by an enzyme that decays, that too much A inhibits, and that has a best pH."""
    dilution, active = c["F"] / c["V"], np.exp(-(((c["pH"] - 7.2) / 1.4) ** 2))
    first = k[0] * 45 * active * c["A"] / (30 + c["A"] + c["A"] ** 2 / 400) * c["Enz"]
    second = k[1] * 9 * np.exp(0.4 * (c["pH"] - 7)) * c["B"] / (80 + c["B"] + 0.5 * c["A"]) * c["Enz"]
    return {
        "Enz": -(k[2] * 0.06 + dilution) * c["Enz"],
        "A": -first + dilution * (900 - c["A"]),
        "B": first - second - dilution * c["B"],
        "C": second - dilution * c["C"],
        "V": c["F"],
    }


def plants(plant, knob):
    """`plant` and `knob` are the classes of `plants.py`."""
    return {
        "wine": plant(
            study=YEAST,
            duration=12,
            sample_every=1,
            start={"X": 0.3, "S": 220, "E": 0, "N": 200},
            noise={"X": 0.03, "S": 1, "E": 0.3, "N": 2},
            knobs={"S": knob(180, 260), "N": knob(120, 300), "T": knob(16, 26, (0, 5))},
            slopes=_yeast,
            rates=4,
            maximize="E",
            limits={"X": 7},
        ),
        "enzyme": plant(
            study=ENZYME,
            duration=10,
            sample_every=1,
            start={"Enz": 1, "A": 100, "B": 0, "C": 0, "V": 1},
            noise={"Enz": 0.01, "A": 0.5, "B": 0.5, "C": 0.1},
            knobs={"Enz": knob(0.6, 1.6), "F": knob(0, 0.04, (0, 4)), "pH": knob(6, 8, (0,))},
            slopes=_enzyme,
            rates=3,
            maximize="B * V",
            limits={"C": 30},
        ),
    }
