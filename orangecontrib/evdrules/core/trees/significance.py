"""Each split against the best split on shuffled classes: its p-value, shrinkage and pruning."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.special import chdtri

from ..correction import fit_gumbel, log_gumbel_tail
from ..dataset import Dataset
from ..tasks import Progress, no_progress, part, run_tasks
from . import scan
from .columns import regroup, sort_columns
from .growth import Grown, chance_level
from .pruning import Verdict, cheapest_subtree
from .splitting import Search, Settings, combine, tally
from .tree import Tree

#: A larger node is shuffled on a sample of about this many rows; in a sparse table, on more.
SAMPLE_ROWS = 400
# Cells scanned in one task: enough to hide joblib's cost, few enough to cancel promptly.
_CELLS_PER_TASK = 3_000_000


@dataclass(frozen=True, eq=False)
class SplitTest:
    """One split against chance. Saved models hold this class, so it never moves."""

    lrs: float
    penalty: float  #: the part of `lrs` that its feature's number of possible splits accounts for
    maxima: np.ndarray  #: per shuffle: the best LRS of any feature, as if it had this `penalty`
    mu: float
    beta: float
    log_p: float
    corrected_lrs: float

    @property
    def p_value(self) -> float:
        return math.exp(self.log_p)

    @property
    def shrinkage(self) -> float:
        """λ: the weight of a child's own frequencies against its parent's probabilities."""
        return math.sqrt(self.corrected_lrs / self.lrs) if self.lrs > 0 else 0.0


def judge(lrs: float, penalty: float, maxima: np.ndarray, freedom: int) -> SplitTest:
    """The paper's steps 2 and 3, with χ² on `freedom` degrees. `maxima` are net of penalties."""
    maxima = maxima + penalty
    mu, beta = map(float, fit_gumbel(maxima))
    log_p = float(log_gumbel_tail((lrs - mu) / beta))
    # Where P underflows, the χ² quantile grows by 2 for each unit of -ln P.
    corrected = chdtri(max(freedom, 1), math.exp(max(log_p, -700))) + 2 * max(-700 - log_p, 0)
    return SplitTest(lrs, penalty, maxima, mu, beta, log_p, min(float(corrected), lrs))


def judge_splits(
    grown: Grown,
    data: Dataset,
    settings: Settings,
    n_permutations: int,
    seed: int,
    n_jobs: int | None = 1,
    progress: Progress = no_progress,
) -> dict[int, SplitTest]:
    """Test the root, and every split that has a chance to survive pruning."""
    tree = grown.tree
    margin = grown.lrs - grown.penalty - chance_level(tree.counts, data.features.n_columns)
    hopeful = cheapest_subtree(tree, np.zeros(tree.n_nodes), -margin - HOPE).stays
    hopeful[0] = tree.column[0] >= 0
    nodes = np.flatnonzero(hopeful & tree.reachable(hopeful))
    upper = tree.pruned(hopeful)
    members = upper.members(upper.route(data.features, part(progress, 0, 0.1)))
    groups = [members[node] for node in np.flatnonzero(upper.column >= 0)]
    step = part(progress, 0.1, 1)
    maxima = shuffled_maxima(data, groups, settings, n_permutations, seed, n_jobs, step)
    freedom = (np.count_nonzero(tree.counts, axis=1) - 1) * (tree.n_children > 0)
    return {
        node: judge(float(grown.lrs[node]), float(grown.penalty[node]), each, freedom[node])
        for node, each in zip(nodes.tolist(), maxima, strict=True)
    }


HOPE = 2.0


def shuffled_maxima(
    data: Dataset,
    groups: Sequence[np.ndarray],
    settings: Settings,
    n_permutations: int,
    seed: int,
    n_jobs: int | None = 1,
    progress: Progress = no_progress,
) -> np.ndarray:
    """Groups × shuffles: the best LRS less penalty, with the classes shuffled within the group."""
    features, matrix = data.features, data.features.matrix
    settings = replace(settings, impurity="entropy", feature_order=(), min_gain=0, corrected=True)
    if sp.issparse(matrix):
        matrix = matrix.tocsr()
        density = max(matrix.nnz, 1) / max(math.prod(matrix.shape), 1)
    else:
        density = 1.0
    rng = np.random.default_rng(seed)
    samples = [_sample(rows, data.classes, SAMPLE_ROWS / density, rng) for rows in groups]
    work = np.cumsum([len(rows) for rows in samples]) * features.n_columns * density
    batch_of = work * n_permutations // _CELLS_PER_TASK
    tasks = []
    for batch in np.unique(batch_of):
        members = [samples[index] for index in np.flatnonzero(batch_of == batch)]
        rows = np.concatenate(members)
        cut = matrix[rows if features.rows is None else features.rows[rows]]
        sample = replace(features, matrix=cut.tocsc() if sp.issparse(cut) else cut, rows=None)
        subset = Dataset(sample, data.classes[rows], data.weights[rows], data.n_classes)
        step = max(1, int(10 * _CELLS_PER_TASK // max(cut.size, 1)))
        for start in range(0, n_permutations, step):
            count = min(step, n_permutations - start)
            key = [seed, int(batch), start]
            tasks.append((subset, list(map(len, members)), settings, count, key))
    results = run_tasks(_search_shuffles, tasks, n_jobs, progress)
    flat = np.concatenate([np.zeros(0), *(result.ravel() for result in results)])
    return np.concatenate(
        [np.zeros((0, n_permutations))]
        + [
            each.reshape(n_permutations, -1).T
            for each in np.split(flat, n_permutations * (np.flatnonzero(np.diff(batch_of)) + 1))
            if len(each)
        ]
    )


def _sample(
    rows: np.ndarray, classes: np.ndarray, size: float, rng: np.random.Generator
) -> np.ndarray:
    """About `size` of the rows, in which rare classes stay represented."""
    if len(rows) <= size:
        return rows
    labels = classes[rows]
    counts = np.maximum(np.bincount(labels), 1)
    chance = np.maximum(size / len(rows), size / 10 / counts)
    return rows[rng.random(len(rows)) < chance[labels]]


def _search_shuffles(
    data: Dataset, sizes: list[int], settings: Settings, count: int, key: list[int]
) -> np.ndarray:
    """Shuffles × groups, for groups of consecutive rows."""
    search, n_groups = Search(data, settings), len(sizes)
    group = np.repeat(np.arange(n_groups, dtype=np.int32), sizes)
    blocks = [regroup(b, group, n_groups) for b in sort_columns(data.features, settings.ranks)]
    counts = tally(data, np.arange(data.n_rows), group, n_groups)
    nodes = search.nodes(group, counts, np.array(sizes), np.zeros(n_groups, dtype=np.int64))
    classes, weights = search.classes, search.weights
    maxima = np.zeros((count, n_groups))
    rng = np.random.default_rng(key)
    for result in maxima:
        # A weight moves with its class, so that each group's totals hold.
        order = np.argsort(group + rng.random(data.n_rows))
        search.classes, search.weights = classes[order], weights[order] if len(weights) else weights
        found = combine([search.run(block, nodes, False) for block in blocks], n_groups)
        result[:] = found.best[:, scan.MERIT] / nodes.exchange
    return np.where(np.isfinite(maxima), maxima, 0.0)


def tree_log_p(tree: Tree, tests: dict[int, SplitTest]) -> np.ndarray:
    """Per node: ln of its split's p-value once all the splits that were tried are allowed for.

    This is a weighted Bonferroni bound. Depth d gets 1 / ((d + 1)(d + 2)) of the significance
    level, which sums to 1 over depths, and its nodes share that by their rows.
    """
    log_p, depth = np.zeros(tree.n_nodes), tree.depths()
    log_p[list(tests)] = [test.log_p for test in tests.values()]
    return np.minimum(log_p + np.log((depth + 1) * (depth + 2) * tree.rows[0] / tree.rows), 0)


def shrink(tree: Tree, tests: dict[int, SplitTest]) -> np.ndarray:
    """Nodes × classes: each node's frequencies, drawn towards its parent's probabilities."""
    own = np.zeros(tree.n_nodes)
    own[list(tests)] = [test.shrinkage for test in tests.values()]
    probabilities, parents = tree.frequencies, tree.parents()
    for level in tree.levels()[1:]:
        above, share = probabilities[parents[level]], own[parents[level], None]
        probabilities[level] = share * probabilities[level] + (1 - share) * above
    return probabilities


def prune(tree: Tree, tests: dict[int, SplitTest], split_alpha: float) -> Verdict:
    """Keep the subtrees whose splits' p-values have a geometric mean below `split_alpha`.

    So a weak split stays if strong ones below it pay for it, as in XOR.
    """
    cost = np.full(tree.n_nodes, np.inf)
    cost[list(tests)] = [test.log_p - math.log(split_alpha) for test in tests.values()]
    return cheapest_subtree(tree, np.zeros(tree.n_nodes), cost)
