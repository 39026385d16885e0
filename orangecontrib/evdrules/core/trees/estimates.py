"""What the nodes of a tested tree state: shrunken probabilities, and intervals around them."""

import numpy as np
from scipy.special import rel_entr

from ..model.tree import Tree
from .significance import SplitTest

# A child is drawn back by this many rows, times its split's optimism and its class's rarity².
_RARITY_ROWS = 3.0
# The LRS by which a node's own rows may contradict what it states: a constant, and so much a row.
LEEWAY, LEEWAY_PER_ROW = 20.0, 0.2
# An interval's reach in standard errors, around the stated and the observed probability. With
# the binomial's 1.96 around the former, it misses the truth in about 15% of searched leaves.
STATED_ERRORS, _OBSERVED_ERRORS = 2.6, 1.0
_BISECTIONS = 30


def shrink(tree: Tree, tests: dict[int, SplitTest], sizes: np.ndarray) -> np.ndarray:
    """Nodes × classes: each node's frequencies, drawn towards its parent's probabilities.

    `sizes` are the nodes' effective numbers of rows.
    """
    parents, optimism = tree.parents(), optimism_of(tree, tests)
    # A search can fit a small leaf tightly around the few rows of a rare class that chance put
    # side by side. So each child is also an m-estimate, by its own size.
    own = (1 - optimism) * sizes / (sizes + _RARITY_ROWS * optimism * _rarity(tree) ** 2)
    probabilities = tree.frequencies
    for level in tree.levels()[1:]:
        observed, above = probabilities[level], probabilities[parents[level]]
        probabilities[level] = _within_leeway(observed, above, own[level], sizes[level])
    return probabilities


def optimism_of(tree: Tree, tests: dict[int, SplitTest]) -> np.ndarray:
    """Per node: the share of its difference from its parent that is not believed."""
    optimism = np.zeros(tree.n_nodes)
    optimism[list(tests)] = [1 - test.shrinkage for test in tests.values()]
    return optimism[tree.parents()]


def intervals(
    tree: Tree, probabilities: np.ndarray, sizes: np.ndarray, favour: np.ndarray
) -> np.ndarray:
    """Nodes × (low, high): 95% for the true probability of each node's likeliest class.

    The `probabilities` weigh each class by its `favour`, and the tree's counts do not.
    """
    likeliest = np.arange(tree.n_nodes), probabilities.argmax(axis=1)
    even = probabilities / favour / (probabilities @ (1 / favour))[:, None]
    stated, observed = even[likeliest], tree.frequencies[likeliest]
    # Nothing was searched to find the root.
    errors = np.where(np.arange(tree.n_nodes) > 0, STATED_ERRORS, 1.96)
    ends = [*_wilson(stated, sizes, errors), *_wilson(observed, sizes, _OBSERVED_ERRORS)]
    even += 1e-12 * (tree.frequencies[0] + 1e-12)  # a pure node's others are the table's
    even[likeliest] = 0
    odds = favour[likeliest[1]] * (even.sum(axis=1) + 1e-300) / (even @ favour + 1e-300)
    ends = [odds * each / (1 + (odds - 1) * each) for each in (*ends, observed)]
    ends.append(probabilities[likeliest])  # which rounding could leave out at 0 and 1
    return np.column_stack([np.min(ends, axis=0), np.max(ends, axis=0)]).clip(0, 1)


def _rarity(tree: Tree) -> np.ndarray:
    """Per node: -ln of the table's share of the class it gains most of, as if there were two."""
    frequencies = tree.frequencies
    # Single precision lets classes that gain alike tie, whatever the order of the sums.
    gains = (frequencies - frequencies[tree.parents()]).astype(np.float32)
    prior = np.where(frequencies[0] > 0, frequencies[0], 1)
    shares = np.where(gains == gains.max(axis=1, keepdims=True), prior, 1).min(axis=1)
    return np.maximum(-np.log(shares * np.count_nonzero(frequencies[0]) / 2), 0)


def _within_leeway(
    observed: np.ndarray, above: np.ndarray, own: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """The mixtures that give `observed` the share `own`, or more if their rows insist on it."""

    def mixed(share: np.ndarray) -> np.ndarray:
        return share[:, None] * observed + (1 - share[:, None]) * above

    def is_too_far(share: np.ndarray) -> np.ndarray:
        return 2 * rel_entr(observed, mixed(share)).sum(axis=1) > LEEWAY / sizes + LEEWAY_PER_ROW

    low, high = own, np.where(is_too_far(own), 1.0, own)
    for _ in range(_BISECTIONS if np.any(low < high) else 0):
        middle = (low + high) / 2
        too_far = is_too_far(middle)
        low, high = np.where(too_far, middle, low), np.where(too_far, high, middle)
    return mixed(high)


def _wilson(
    share: np.ndarray, sizes: np.ndarray, errors: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    spread = errors**2 / sizes
    reach = np.sqrt(spread * np.maximum(share * (1 - share), 0) + spread**2 / 4)
    return (share + spread / 2 - reach) / (1 + spread), (share + spread / 2 + reach) / (1 + spread)
