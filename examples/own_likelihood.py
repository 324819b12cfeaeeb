"""A likelihood of your own: Student's t, which forgives outliers. `Tracker` takes one too."""

import numpy as np

from copmht.engine.likelihoods import Comparison
from copmht.engine.matrices import Floats
from copmht.estimator import COPMHT
from copmht.simulate import two_domains


def student(comparison: Comparison) -> Floats:
    residuals = comparison.residuals("news")  # one row for each story and candidate event
    freedom, width = 3, residuals.shape[1]
    return np.asarray(-(freedom + width) / 2 * np.log1p((residuals**2).sum(axis=1) / freedom))


data = two_domains()
model = COPMHT(likelihood=student).fit(data.X[:1], data.times[:1], data.seeds[:1])
print(f"{np.mean(model.labels_[0] == data.labels):.2f} right after {model.n_iter_} iterations")
