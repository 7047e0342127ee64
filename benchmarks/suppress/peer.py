"""scikit-learn's retrain, at the loosest tolerance that comes within 1e-6 of the optimum. Prints its seconds."""

import sys
import time

import numpy as np
from sklearn.linear_model import LogisticRegression

given = np.load(sys.argv[1])
rows, labels, optimum, penalty = (given[name] for name in ("rows", "labels", "optimum", "penalty"))
times = []
for solver in ("lbfgs", "newton-cg", "newton-cholesky"):
    for tolerance in (1e-8, 1e-9, 1e-10, 1e-11, 1e-12):
        options = {"fit_intercept": False, "class_weight": "balanced", "solver": solver, "max_iter": 1000}
        began = time.perf_counter()
        model = LogisticRegression(alpha=float(penalty) * len(rows), tol=tolerance, **options).fit(rows, labels)
        if np.linalg.norm(model.coef_[0] - optimum) <= 1e-6:
            times.append((time.perf_counter() - began, solver))
            break
print(*min(times))
