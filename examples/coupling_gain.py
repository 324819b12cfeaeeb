"""PMHT against CO-PMHT on the two-domain simulator. Nothing is downloaded."""

import numpy as np

from copmht.estimator import COPMHT
from copmht.simulate import two_domains

for name, coupling in [("PMHT", 0.0), ("CO-PMHT", 0.5), ("CO-PMHT", 1.0)]:
    right = []
    for data in map(two_domains, range(10)):
        model = COPMHT(coupling=coupling, noise=data.noise)
        model.fit(data.X, data.times, data.seeds, data.pairs)
        right.append([np.mean(labels == data.labels) for labels in model.labels_])
    news, social = np.mean(right, axis=0)
    print(f"{name:8} lambda {coupling}: right in news {news:.2f}, in social {social:.2f}")
