"""Boosted trees as flat arrays, scored by a kernel that tests each node on many rows at once.

A row starts with a bit for each leaf. Every node that sends it right clears the bits of its left branch, and
the lowest bit that is left is the row's leaf (QuickScorer: Lucchese et al., 2015). No step branches on the
data, so the loops over rows become vector instructions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from wardwatch.kernels import Int, inline, kernel

MAX_LEAVES = 32
CATEGORY_CODES = 256
BLOCK_ROWS = 512
ALL_LEAVES = 0xFFFFFFFF
# Multiplying a power of two by this puts a different pattern in the top five bits for each power.
DE_BRUIJN = 0x077CB531


@inline
def _lowest_bit(mask: Int) -> Int:
    return mask & (~mask + np.uint32(1))


@inline
def _leaf_slot(bit: Int) -> Int:
    return ((np.uint64(bit) * np.uint64(DE_BRUIJN)) & np.uint64(ALL_LEAVES)) >> np.uint64(27)


@inline
def _find_leaves(trees: Any, tree: int, columns: np.ndarray, start: int, masks: np.ndarray) -> None:
    starts, features, thresholds, left_leaves, category_sets, goes_left = trees
    for row in range(len(masks)):
        masks[row] = ALL_LEAVES
    for node in range(starts[tree], starts[tree + 1]):
        values = columns[features[node], start : start + len(masks)]
        others, threshold = np.uint32(~left_leaves[node]), thresholds[node]
        if category_sets[node] < 0:
            for row in range(len(masks)):
                masks[row] &= others if values[row] > threshold else np.uint32(ALL_LEAVES)
        else:
            left = goes_left[category_sets[node]]
            for row in range(len(masks)):
                masks[row] &= others | left[np.uint8(np.int32(values[row]))]


@kernel
def _add_leaves(
    trees: Any, leaves: np.ndarray, columns: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    for start in range(0, columns.shape[1], len(scratch)):
        masks = scratch[: min(len(scratch), columns.shape[1] - start)]
        for tree in range(len(leaves)):
            _find_leaves(trees, tree, columns, start, masks)
            values, sums = leaves[tree], out[tree % len(out), start : start + len(masks)]
            for row in range(len(masks)):
                sums[row] += values[_leaf_slot(_lowest_bit(masks[row]))]


@kernel
def _add_pushes(
    trees: Any,
    right_leaves: np.ndarray,
    steps: np.ndarray,
    columns: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    starts, features, _, left_leaves, _, _ = trees
    for start in range(0, columns.shape[1], len(scratch)):
        masks = scratch[: min(len(scratch), columns.shape[1] - start)]
        for tree in range(len(starts) - 1):
            _find_leaves(trees, tree, columns, start, masks)
            for node in range(starts[tree], starts[tree + 1]):
                pushes = out[features[node], start : start + len(masks)]
                left, right, to_left, to_right = (
                    left_leaves[node],
                    right_leaves[node],
                    steps[node, 0],
                    steps[node, 1],
                )
                for row in range(len(masks)):
                    leaf = _lowest_bit(masks[row])
                    pushes[row] += to_left * np.float32(leaf & left != 0) + to_right * np.float32(
                        leaf & right != 0
                    )


def _flatten(node: dict[str, Any], splits: list[tuple[Any, ...]], leaves: list[float]) -> tuple[int, float]:
    """Collect a branch of LightGBM's dump, and return the bits of its leaves and its mean value."""
    if "leaf_value" in node:
        leaves.append(node["leaf_value"])
        return 1 << (len(leaves) - 1), node["leaf_value"]
    (left, left_value), (right, right_value) = (
        _flatten(node[side], splits, leaves) for side in ("left_child", "right_child")
    )
    value = node["internal_value"]
    splits.append(
        (node["split_feature"], node["threshold"], left, right, (left_value - value, right_value - value))
    )
    return left | right, value


@dataclass
class Forest:
    """Takes float32 `columns` of shape (features, rows), with no NaN."""

    starts: np.ndarray  # each tree's first node, and the end of the last
    features: np.ndarray
    thresholds: np.ndarray
    left_leaves: np.ndarray
    right_leaves: np.ndarray
    category_sets: np.ndarray  # a node's row of `goes_left`, or -1 if it tests a number
    goes_left: np.ndarray  # all bits set for each category code that goes left
    steps: np.ndarray  # how a node's value changes to the left and to the right
    leaves: np.ndarray
    outputs: int

    @classmethod
    def from_booster(cls, booster: Any, more_trees: Sequence[dict[str, Any]] = ()) -> Self:
        """`more_trees` are added to LightGBM's, and are described as it describes its own."""
        dump = booster.dump_model()
        trees = [*(tree["tree_structure"] for tree in dump["tree_info"]), *more_trees]
        return cls.from_trees(trees, dump["num_tree_per_iteration"])

    @classmethod
    def from_trees(cls, trees: Sequence[dict[str, Any]], outputs: int = 1) -> Self:
        splits, starts = list[tuple[Any, ...]](), [0]
        leaves = np.zeros((len(trees), MAX_LEAVES), np.float32)
        slots = [_leaf_slot(1 << leaf) for leaf in range(MAX_LEAVES)]
        for tree, described in enumerate(trees):
            values: list[float] = []
            _flatten(described, splits, values)
            leaves[tree, slots[: len(values)]] = values
            starts.append(len(splits))
        features, tests, left, right, steps = zip(*splits, strict=True) if splits else [()] * 5
        is_set = np.array([isinstance(test, str) for test in tests], dtype=bool)
        goes_left = np.zeros((is_set.sum(), CATEGORY_CODES), np.uint32)
        for row, node in enumerate(np.flatnonzero(is_set)):
            goes_left[row, list(map(int, tests[node].split("||")))] = ALL_LEAVES
        exact = np.array([0 if isinstance(test, str) else test for test in tests], np.float64)
        rounded = exact.astype(np.float32)
        return cls(
            np.array(starts, np.int32),
            np.array(features, np.int32),
            np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
            np.array(left, np.uint32),
            np.array(right, np.uint32),
            np.where(is_set, np.cumsum(is_set) - 1, -1).astype(np.int32),
            goes_left,
            np.array(steps, np.float32).reshape(-1, 2),
            leaves,
            outputs,
        )

    def check(self) -> None:
        """Kernels do not check bounds, so a forest from a file must show that it keeps within them."""
        nodes = len(self.features)
        per_node = (self.features, self.thresholds, self.left_leaves, self.right_leaves, self.category_sets)
        if not (
            all(array.shape == (nodes,) for array in per_node)
            and all(array.dtype == np.int32 for array in (self.starts, self.features, self.category_sets))
            and self.steps.shape == (nodes, 2)
            and self.leaves.shape == (len(self.starts) - 1, MAX_LEAVES)
            and self.goes_left.shape[1:] == (CATEGORY_CODES,)
            and 0 <= self.starts.min() <= self.starts.max() <= nodes
            and self.features.min(initial=0) >= 0
            and self.category_sets.max(initial=-1) < len(self.goes_left)
            and self.outputs > 0
        ):
            raise ValueError("its trees are inconsistent")

    @property
    def cost(self) -> int:
        """The tests that scoring one row takes."""
        return len(self.features)

    @property
    def _trees(self) -> tuple[np.ndarray, ...]:
        return (
            self.starts,
            self.features,
            self.thresholds,
            self.left_leaves,
            self.category_sets,
            self.goes_left,
        )

    def _arguments(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.features.max(initial=-1) >= len(columns):
            raise ValueError(f"the trees read more than the {len(columns)} columns that they were given")
        return np.ascontiguousarray(columns, np.float32), np.empty(BLOCK_ROWS, np.uint32)

    def all_margins(self, columns: np.ndarray) -> np.ndarray:
        """Raw scores, of shape (outputs, rows)."""
        out = np.zeros((self.outputs, columns.shape[1]), np.float32)
        if out.size:
            _add_leaves(self._trees, self.leaves, *self._arguments(columns), out)
        return out

    def margins(self, columns: np.ndarray) -> np.ndarray:
        """Each row's log-odds, for a forest with one output."""
        return self.all_margins(columns)[0].astype(np.float64)

    def pushes(self, columns: np.ndarray) -> np.ndarray:
        """How far each feature moved each row's log-odds along its paths, in the shape of `columns`."""
        out = np.zeros(columns.shape, np.float32)
        _add_pushes(self._trees, self.right_leaves, self.steps, *self._arguments(columns), out)
        return out
