"""The group level of a study, with a name for each number."""

import numpy as np

from jaxmem.core.naming import value_names
from jaxmem.inference.hierarchy import Point
from jaxmem.inference.layout import Layout
from jaxmem.inference.priors import Priors, correlations


def effect_names(layout: Layout, name: str) -> list[str]:
    """``mu_loc[age]`` and so on, in the order of the parameter's effects."""
    regression, width = layout.regression(name), layout.effects(name).shape[1]
    if regression is None:
        return []
    entries = value_names(name, width if regression.support.vector else None)
    return [f"{entry}_loc[{term}]" for term in regression.terms.effects for entry in entries]


def group_level(layout: Layout, priors: Priors, point: Point) -> dict[str, np.ndarray]:
    """Each number with the point's leading axes: shared values first, then medians and scales."""
    shared, medians, scales = (dict[str, np.ndarray]() for _ in range(3))
    own = iter(np.moveaxis(point.scale, -1, 0))
    for name in layout.free:
        effects = point.loc[..., layout.effects(name)]
        if labels := effect_names(layout, name):
            medians |= zip(
                labels, np.moveaxis(effects.reshape(*effects.shape[:-2], -1), -1, 0), strict=True
            )
        for index, entry in enumerate(layout.of(name)):
            if not entry.is_term:
                natural = np.moveaxis(
                    entry.unit * entry.support.from_link(effects[..., index, :]), -1, 0
                )
                found = shared if entry.shared else medians
                found |= {
                    x + ("" if entry.shared else "_median"): y
                    for x, y in zip(entry.names, natural, strict=True)
                }
            for label in () if entry.shared else entry.link_names:
                scales[label.replace("[", "_scale[", 1) if entry.is_term else f"{label}_scale"] = (
                    next(own)
                )
    shifted = [f"{name}_item_scale" for x in layout.regressions for name in x.shift_names]
    scales |= zip(shifted, np.moveaxis(point.item_scale, -1, 0), strict=True)
    for kind, pairs in correlations(layout, priors, point.slants, point.item_slants).items():
        scales |= {f"{kind}[{pair}]": values for pair, values in pairs.items()}
    return shared | medians | scales
