"""DECART's model: a regression tree whose settings are searched for by cross-validation."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from hotloop.modelling.fitting.factors import Floats
from hotloop.modelling.screening.features import FeatureMatrix

_FOLDS = 5
_LEAF_SIZES = (1, 3)
_LEAST_GAINS = (3e-2, 3e-3, 3e-4, 3e-5)
"""What a split must explain, as a part of the whole variance."""
_MOST_RUNS = 4000


@dataclass(frozen=True)
class Tree:
    options: tuple[str, ...]
    """Those that it uses, the most important first."""
    error: float
    """The root mean square of its errors in log time, on runs held out."""


def grow_tree(sample: FeatureMatrix) -> Tree:
    """The best tree, without the options that it predicts as well without.

    The last splits of a tree fit noise with whichever option comes to hand, so being used proves too little.
    """
    order = np.random.default_rng(0).permutation(len(sample.logs))[:_MOST_RUNS]
    features, logs = sample.features[order].astype(np.float32), sample.logs[order]
    owners = np.array(sample.owners)

    def fitted(rows: Any, options: list[str], leaf: int, gain: float) -> Any:
        from sklearn.tree import DecisionTreeRegressor

        tree = DecisionTreeRegressor(
            min_samples_leaf=leaf, min_impurity_decrease=gain * logs.var(), random_state=0
        )
        return tree.fit(features[rows] * np.isin(owners, options), logs[rows], check_input=False)

    def losses(options: list[str], leaf: int, gain: float) -> Floats:
        found = np.empty(len(logs))
        for fold in range(_FOLDS):
            held = np.arange(len(logs)) % _FOLDS == fold
            tree = fitted(~held, options, leaf, gain)
            found[held] = (tree.predict(features[held], check_input=False) - logs[held]) ** 2
        return found

    options = list(dict.fromkeys(sample.owners))
    tried = {settings: losses(options, *settings) for settings in product(_LEAF_SIZES, _LEAST_GAINS)}
    settings = min(tried, key=lambda each: tried[each].mean())
    importances = fitted(slice(None), options, *settings).feature_importances_
    weight = {option: float(importances[owners == option].sum()) for option in options}
    options = sorted(
        (option for option in options if weight[option] > 0), key=weight.__getitem__, reverse=True
    )
    current = losses(options, *settings)
    for option in options[::-1]:
        others = [other for other in options if other != option]
        without = losses(others, *settings)
        harm = without - current
        if harm.mean() <= 2 * harm.std() / len(harm) ** 0.5:
            options, current = others, without
    return Tree(tuple(options), float(current.mean() ** 0.5))
