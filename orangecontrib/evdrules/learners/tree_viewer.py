"""A tree as Orange's Tree Viewer and Pythagorean Tree read it. Prediction never uses this."""

import html
from collections.abc import Sequence

import numpy as np
from Orange.data import Domain, Table
from Orange.tree import Node

from ..core.model.tree import Tree
from ..exports.tree_text import branch_labels
from .encoding import schema_of

#: Orange's viewers recurse, so they are shown no deeper levels than this.
MAX_VIEWER_DEPTH = 100


class NoRows(Table):
    """A saved model's `instances`. Pythagorean Tree fails on None, Tree Viewer on a false table."""

    def __bool__(self) -> bool:
        return True


def viewer_nodes(tree: Tree, domain: Domain, members: Sequence[np.ndarray]) -> list[Node]:
    """Linked nodes, the root first. `members` gives each one's rows."""
    depths, first_child = tree.depths(), tree.first_children()
    nodes = [Node(None, -1, counts) for counts in tree.counts[depths <= MAX_VIEWER_DEPTH]]
    nodes[0].parent, schema = None, schema_of(domain)
    for index, node in enumerate(nodes):
        node.index, node.subset = index, members[index]
        if tree.column[index] < 0 or depths[index] == MAX_VIEWER_DEPTH:
            continue
        node.attr_idx = int(tree.column[index])
        node.attr = domain.attributes[node.attr_idx]
        # The viewers put the name into HTML as it is.
        if (escaped := html.escape(node.attr.name, quote=False)) != node.attr.name:
            node.attr = node.attr.renamed(escaped)
        node.children = nodes[first_child[index] : first_child[index] + tree.n_children[index]]
        for child, label in zip(node.children, branch_labels(tree, index, schema), strict=True):
            child.parent, child.description = node, label.removeprefix("= ")
    return nodes
