"""Why will the car not start? Write a network, enter findings one by one, and explain them."""

import bayesat
from bayesat import Node

PART, ANSWER = ("ok", "faulty"), ("yes", "no")
FAULTS = ["battery", "starter", "fuel"]

# A table has a row for each joint state of the parents, the last parent changing fastest.
car = bayesat.BayesianNetwork(
    [
        Node("battery", PART, [0.95, 0.05]),
        Node("starter", PART, [0.98, 0.02]),
        Node("fuel", PART, [0.97, 0.03]),
        Node("lights", ANSWER, [[0.99, 0.01], [0.1, 0.9]], "battery"),
        Node("cranks", ANSWER, [[1, 0], [0.05, 0.95], [0.1, 0.9], [0, 1]], ("battery", "starter")),
        Node("starts", ANSWER, [[0.99, 0.01], [0.02, 0.98], [0, 1], [0, 1]], ("cranks", "fuel")),
    ]
)
engine = bayesat.Engine(car)

findings: dict[str, str] = {}
for name, state in ("starts", "no"), ("cranks", "no"), ("lights", "yes"):
    findings[name] = state
    posterior = engine.marginals(findings, variables=FAULTS)
    chances = ", ".join(f"{part} {posterior[part]['faulty']:.1%}" for part in FAULTS)
    print(f"After {name}={state}: {chances}")

print("The three most probable diagnoses:")
for diagnosis in engine.explanations(findings, variables=FAULTS, k=3):
    faulty = [part for part in FAULTS if diagnosis.assignment[part] == "faulty"]
    print(f"  {' and '.join(faulty)}: {engine.probability(diagnosis.assignment, findings):.1%}")
