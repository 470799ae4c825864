"""From a CSV file with gaps to a learned network, a query, and the gaps filled.

It writes survey.csv and survey.bif into the current folder.
"""

import numpy as np
import pandas as pd

import bayesat

# A made-up survey: rain and a sprinkler each wet the lawn. One cell in ten is lost.
random, size = np.random.default_rng(1), 2000
rain, sprinkler = random.random(size) < 0.3, random.random(size) < 0.4
wet = random.random(size) < np.where(rain | sprinkler, 0.95, 0.05)
survey = pd.DataFrame({"rain": rain, "sprinkler": sprinkler, "wet": wet})
survey = survey.map(lambda truth: "yes" if truth else "no").mask(random.random((size, 3)) < 0.1)
survey.to_csv("survey.csv", index=False)

found = bayesat.learn("survey.csv")  # no row is dropped
print("Parents:", found.parents)
bayesat.save(found.network, "survey.bif")

engine = bayesat.Engine(found.network)
for seen in {"wet": "yes"}, {"wet": "yes", "sprinkler": "yes"}:
    print(f"Rain, given {seen}: {engine.probability({'rain': 'yes'}, seen):.2f}")

cases = pd.read_csv("survey.csv")
filled = engine.complete(cases)
print(f"Gaps: {cases.isna().sum().sum()} before, {filled.isna().sum().sum()} after")
