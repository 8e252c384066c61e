"""Every row against every other, through BLAS where the measure is a matrix product.

A product loses the digits of nearly equal rows, so close calls are measured again by the kernels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Array, frozen, make_result, map_dtype
from .distances import Rows, measure_rows
from .histograms import as_rows

_OVERLAPS = "bhattacharyya", "bhattacharyya_coefficient", "matusita", "hellinger", "chernoff"
_PRODUCTS = (*_OVERLAPS, "kl_divergence", "symmetric_kl", "root_distance")
_MEASURES = (*_PRODUCTS, "jensen_shannon", "chi_square")
_BLOCK = 1 << 20  # values in a block of distances, or of rows


@dataclass(frozen=True, eq=False, repr=False)
class Neighbors:
    """k for each query, the nearest first. Of equal ones, the earlier row comes first."""

    indices: Array
    distances: Array

    def __repr__(self) -> str:
        return f"<Neighbors of shape {self.indices.shape}: indices, distances>"


class _Measure:
    """Its score falls as rows move apart, and is a product of their factors if it can be."""

    def __init__(self, name: str, s: float | None, dtype: np.dtype[Any], workers: int | None):
        if name not in _MEASURES:
            raise ValueError(f"measure must be one of {', '.join(_MEASURES)}, not {name!r}")
        if s is not None and (name != "chernoff" or not 0 <= s <= 1):
            raise ValueError("s belongs to the measure 'chernoff', and lies between 0 and 1")
        self.name = "best_chernoff" if name == "chernoff" and s is None else name
        self.s, self.dtype, self.workers = 0.5 if s is None else s, dtype, workers

    def exact(self, p: Array, q: Array) -> Array:
        return measure_rows(self.name, [p, q], self.s, None, self.workers)

    def exact_pairs(self, p: Array, q: Array, rows: Array, columns: Array) -> Array:
        if 8 * len(rows) > len(p) * len(q):  # cheaper than gathering so many
            return np.asarray(self.exact(p[:, None], q)[rows, columns])
        parts = _slices(len(rows), _BLOCK // p.shape[1])
        found = [self.exact(p[rows[part]], q[columns[part]]) for part in parts]
        return np.concatenate([np.empty(0, self.dtype), *found])

    def factors(self, rows: Array, side: int) -> Array:
        """Of p's rows for side 0, and of q's for side 1."""
        if self.name not in _PRODUCTS:
            return rows
        values = rows.astype(self.dtype, copy=False)
        with np.errstate(all="ignore"):
            totals = values @ np.ones(values.shape[1], self.dtype)
            if not (values.min() >= 0 and totals.min() > 1e-30 and totals.max() < 1e30):
                self.exact(rows, rows)  # refuses what is no histogram
                totals = values.sum(1, np.float64)
            if self.name == "root_distance":
                parts = [np.sqrt(values), -totals[:, None], np.ones((len(rows), 1))]
                return np.hstack(
                    [parts[0], *parts[:0:-1]] if side else [2 * parts[0], *parts[1:]],
                    dtype=self.dtype,
                )
            shares = (values * (1 / totals[:, None])).astype(self.dtype, copy=False)
            if self.name == "chernoff":
                power = 1 - self.s if side else self.s
                return np.asarray(np.power(shares, power, out=shares, where=shares > 0))
            if self.name in _OVERLAPS:
                return np.asarray(np.sqrt(shares, out=shares))
        return _log_factors(shares, side, self.name == "symmetric_kl")

    def scores(self, left: Array, right: Array, out: Array | None = None) -> tuple[Array, Any]:
        """With a bound on the error of each row's, as a column."""
        if self.name not in _PRODUCTS:
            return np.negative(self.exact(left[:, None], right), out=out), 0
        rounding = np.finfo(self.dtype).eps * (4 + left.shape[1] ** 0.5)
        if self.name in _OVERLAPS:
            return np.matmul(left, right.T, out=out), rounding
        if self.name == "root_distance":
            return np.matmul(left, right.T, out=out), rounding * (
                -2 * left[:, -2:-1] - right[:, -1].min()
            )
        width = left.shape[1] * (2 if self.name == "symmetric_kl" else 1)
        return _log_scores(left, right, self.name == "symmetric_kl", out), 4 * rounding * np.log(
            width
        )

    def finish(self, scores: Array) -> None:
        """Turns scores into the measure, in place."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.name in ("matusita", "hellinger"):
                np.subtract(1, scores, out=scores)
                scores *= 1 + (self.name == "matusita")
                np.sqrt(scores, out=scores)
            elif self.name != "bhattacharyya_coefficient":
                np.negative(
                    np.log(scores, out=scores) if self.name in _OVERLAPS else scores, out=scores
                )

    @property
    def best_score(self) -> int:
        return int(self.name in _OVERLAPS)


def _log_factors(shares: Array, side: int, symmetric: bool) -> Array:
    """-KL = Σ p ln q + H(p). The last columns say which bins a row has."""
    present = shares > 0
    logs = np.log(shares, out=np.zeros_like(shares), where=present)
    own, one = -np.einsum("ij,ij->i", shares, logs)[:, None], np.ones_like(shares[:, :1])
    forward, backward = [shares, own], [logs, one]
    first, second = (backward, forward) if side else (forward, backward)
    return np.hstack([*first, *(second if symmetric else []), present])


def _log_scores(left: Array, right: Array, symmetric: bool, out: Array | None) -> Array:
    bins = (left.shape[1] - 1 - symmetric) // (2 + symmetric)
    scores: Array = np.matmul(left[:, :-bins], right[:, :-bins].T, out=out)
    in_p, in_q = left[:, -bins:], right[:, -bins:]
    if not in_q.all() or (symmetric and not in_p.all()):
        shared = in_p @ in_q.T
        scores[shared < in_p.sum(1)[:, None]] = -np.inf
        if symmetric:
            scores[shared < in_q.sum(1)] = -np.inf
    return scores


def _slices(count: int, step: int) -> Iterator[slice]:
    step = max(step, 1)
    return (slice(start, start + step) for start in range(0, count, step))


def _tables(**named: Rows) -> list[Array]:
    tables = as_rows(-1, **named)
    for name, table in zip(named, tables, strict=True):
        if table.ndim > 2:
            raise ValueError(f"{name} must be a row or a table of rows, not of shape {table.shape}")
    return tables


def pairwise(
    p: Rows,
    q: Rows | None = None,
    measure: str = "bhattacharyya",
    *,
    s: float | None = None,
    out: Array | None = None,
    workers: int | None = None,
) -> Array:
    """The measure, by its function's name, from each row of `p` to each of `q`, or of `p` itself.

    >>> pairwise([[1, 1], [1, 0]]).round(6)
    array([[0.      , 0.346574],
           [0.346574, 0.      ]])
    """
    first, second = _tables(p=p, q=p if q is None else q)
    shape = first.shape[:-1] + second.shape[:-1]
    first, second = np.atleast_2d(first, second)
    chosen = _Measure(measure, s, map_dtype(first, second), workers)

    def fill(result: Array) -> None:
        if result.size == 0:
            return
        table = result.reshape(len(first), len(second))
        left, right = chosen.factors(first, 0), chosen.factors(second, 1)
        rows_at_once = max(16 * _BLOCK // len(second), 256)  # Ctrl-C can come between
        for part in _slices(len(first), rows_at_once):
            errors = chosen.scores(left[part], right, table[part])[1]
            _finish(chosen, first[part], second, errors, table[part])

    return make_result(out, shape, chosen.dtype, (first, second), fill)


def _finish(chosen: _Measure, p: Array, q: Array, errors: Any, table: Array) -> None:
    """Turns scores into the measure, and measures again where they keep under three digits."""
    close = chosen.best_score - 500 * np.broadcast_to(errors, (len(p), 1))
    for part in _slices(len(p), _BLOCK // 8 // len(q)):
        block = table[part]
        has_close = chosen.name in _PRODUCTS and block.max() > close[part].min()
        if has_close:
            rows, columns = np.divmod(np.flatnonzero(block > close[part]), len(q))
        chosen.finish(block)
        if has_close:
            block[rows, columns] = chosen.exact_pairs(p[part], q, rows, columns)


def nearest(
    queries: Rows,
    database: Rows,
    k: int = 1,
    measure: str = "bhattacharyya",
    *,
    s: float | None = None,
    workers: int | None = None,
) -> Neighbors:
    """The `k` rows of `database` nearest to each query, exactly, in bounded memory.

    >>> nearest([1, 1], [[1, 0], [3, 3], [2, 1]], 2).indices
    array([1, 2])
    """
    asked, stored = _tables(queries=queries, database=database)
    stored = np.atleast_2d(stored)
    if not isinstance(k, int | np.integer) or not 1 <= k <= len(stored):
        raise ValueError(f"k must be from 1 to the database's {len(stored)} rows, not {k!r}")
    chosen = _Measure(measure, s, map_dtype(asked, stored), workers)
    table = np.atleast_2d(asked)
    indices, distances = np.empty((len(table), k), np.intp), np.empty((len(table), k), chosen.dtype)
    for part in _slices(len(table), min(1024, _BLOCK // k)):
        indices[part], distances[part] = _search(chosen, table[part], stored, k)
    shape = *asked.shape[:-1], k
    return Neighbors(frozen(indices.reshape(shape)), frozen(distances.reshape(shape)))


def _search(chosen: _Measure, queries: Array, database: Array, k: int) -> tuple[Array, Array]:
    left, count = chosen.factors(queries, 0), len(queries)
    sign = -1 if chosen.name == "bhattacharyya_coefficient" else 1
    owners = np.repeat(np.arange(count), k)
    kept: list[Array] = []  # the index, the measure and the least score of each query's best
    for part in _slices(len(database), max(_BLOCK // max(4 * queries.shape[1], count), k)):
        rows = database[part]
        scores, error = chosen.scores(left, chosen.factors(rows, 1))
        if kept:
            least = kept[2].reshape(count, k).min(1, keepdims=True)
        else:
            least = np.partition(scores, -k, axis=1)[:, -k, None] - error
        least = least - error
        hopeful = np.flatnonzero(scores.max(1) >= least[:, 0])
        query, column = np.nonzero(scores[hopeful] >= least[hopeful])
        query = hopeful[query]
        margins = np.broadcast_to(error, (count, 1))[query, 0]
        found = [
            column + part.start,
            chosen.exact_pairs(queries, rows, query, column),
            scores[query, column] - margins,
        ]
        if kept:
            query = np.concatenate([owners, query])
            found = [np.concatenate(both) for both in zip(kept, found, strict=True)]
        order = np.lexsort((found[0], sign * found[1], query))
        best = order[
            (np.searchsorted(query[order], np.arange(count))[:, None] + np.arange(k)).ravel()
        ]
        kept = [each[best] for each in found]
    return kept[0].reshape(count, k), kept[1].reshape(count, k)
