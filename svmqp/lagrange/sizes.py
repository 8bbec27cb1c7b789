"""The size that each residual is measured against.

The KKT equations, Pu + q − Aᵀz = 0 and s = Au + b, are linear in the unknowns (u, z). An equation's
size is the sum of its terms' magnitudes, so a verdict does not depend on the units of any one
variable or constraint, or of the objective.

That alone would fail an equation such as x ≥ 0 at x = −1e-12, where every term is a solver's noise.
So each unknown also gets a *resolution*: the least change in it that would upset some equation by
that equation's whole size. Equations with a constant term fix the first resolutions, and these
spread through the equations that have none. Such an equation takes its size from the *family* of
unknowns (one variable, or one constraint's multiplier) that it resolves most finely, so that
neither a huge penalty elsewhere nor one tiny coefficient decides it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.lagrange.arrays import Array
from svmqp.lagrange.point import Determined, atom_swings
from svmqp.lagrange.standard import StandardForm

# How many equations away from a constant a resolution may travel. Each step is one pass over the
# data. Unknowns farther away are treated as if the problem had no constants.
MOST_STEPS = 12
# A right-hand side such as 1e-16 is a zero that was rounded, and sets no scale. It is taken for one
# if it is this small against the largest right-hand side, and also against the row at the size of
# the largest variable. Either test alone is misled, by a loose bound or by an unrelated variable.
ROUNDED_AGAINST_CONSTANTS = 1e-14
ROUNDED_AGAINST_VARIABLES = 1e-9
# An entry that costs less than this share of the dearest in its variable is not taken as the
# cheapest: an optimum of 0 is found to an accuracy set by the dear ones.
LEAST_COST = 1e-3
# A constraint's own size counts as at least this share of the objective's. An interior-point solver
# spreads its gap evenly over the constraints, however small some of them are.
LEAST_SHARE = 1e-4


@dataclass(frozen=True)
class Magnitudes:
    """Sizes of the unknowns u and z, of the rows s, and of the entries of ∂L/∂u."""

    u: Array
    z: Array
    s: Array
    gradient: Array


class Ruler:
    """Measures one point of one problem.

    Attributes
    ----------
    M
        The magnitudes of the KKT equations' coefficients. It is symmetric.
    scale
        The size of the objective.
    sizes
        The sizes at the user's own values.
    """

    def __init__(self, form: StandardForm, point: Determined) -> None:
        self.form, self.point = form, point
        rows = sp.hstack([form.A, sp.csr_array((len(form.b),) * 2)], format="csr")
        self.M = abs(sp.vstack([sp.hstack([form.P, form.A.T.tocsr()]), rows], format="csr"))
        self._least_family = _least_family(self.M, _families(form))
        self._limits = np.full(self.M.shape[0], np.inf)
        terms, resolution = self._resolve(point.u, point.z)
        n = len(point.u)
        swings = atom_swings(form, point, resolution[:n])
        if np.isfinite(swings[:-1]).any():
            self._limits[n:] = terms[n:] + swings[:-1]
            terms, resolution = self._resolve(point.u, point.z)
        self.scale = self._objective_size(resolution, swings[-1])
        self.sizes = self._sizes(terms, resolution)

    def sizes_at(self, u: Array, z: Array) -> Magnitudes:
        """Return the sizes once the hidden parts of u and z are filled in."""
        return self._sizes(*self._resolve(u, z))

    def _sizes(self, terms: Array, resolution: Array) -> Magnitudes:
        M, n, own = self.M, len(self.form.q), np.flatnonzero(self.form.own)
        floor = _per_row(np.maximum, M, M.data * resolution[M.indices], 0.0)
        # A slope is not noise if, over one resolution, it would change the objective.
        floor[own] = np.minimum(floor[own], self.scale / resolution[own])
        equations = np.maximum(terms, np.minimum(floor, self._limits))
        return Magnitudes(resolution[:n], resolution[n:], equations[n:], equations[:n])

    def _objective_size(self, resolution: Array, swing: float) -> float:
        """Return the sum of the objective's terms' magnitudes, with its constant left out.

        Where all are noise, as at an optimum of 0, one resolution of its cheapest part stands in.
        """
        form, u, n = self.form, self.point.u, len(self.form.q)
        terms = np.abs(form.q) @ np.abs(u) + abs(u @ (form.P @ u)) / 2 + abs(self.point.atoms[-1])
        slopes = np.where(form.q != 0, np.abs(form.q), form.P.diagonal() * resolution[:n] / 2)
        steps = slopes * resolution[:n]
        if not np.any(steps > 0):  # A feasibility problem.
            return 1.0
        largest = np.maximum.reduceat(steps, form.starts)
        least = max(steps[steps > 0].min(), LEAST_COST * largest[largest != 0].min())
        return float(max(terms, min(least, swing)))

    def _resolve(self, u: Array, z: Array) -> tuple[Array, Array]:
        """Return the sum of each equation's terms, and each unknown's resolution."""
        n, unknowns = len(u), np.abs(np.concatenate([u, z]))
        terms = np.abs(np.concatenate([self.form.q, self.form.b])) + self.M @ unknowns
        terms[n:] += np.abs(self.point.atoms[:-1])
        resolution = self._spread(terms, unknowns[:n])
        for side in (resolution[:n], resolution[n:]):
            reached = np.isfinite(side)
            side[~reached] = min(1.0, side[reached].max(initial=0) or 1.0)
        return terms, np.maximum(resolution, unknowns)

    def _spread(self, terms: Array, u: Array) -> Array:
        """Return each unknown's resolution, or ∞ where none arrives."""
        M, own = self.M, np.flatnonzero(self.form.own)
        equations = np.where(_anchored(self.form, u), terms, self._limits)
        ceiling = np.full(len(terms), np.inf)
        for step in range(MOST_STEPS):
            resolution = _per_row(np.minimum, M, equations[M.indices] / M.data, np.inf)
            if step == 0:  # A loose bound such as x ≤ 1e9 says nothing about how large x is.
                ceiling[own] = max(u[own].max(initial=0), resolution[own].min(initial=1.0))
            resolution = np.where(np.isinf(resolution), np.inf, np.minimum(resolution, ceiling))
            if np.isfinite(equations).all():
                break
            least = self._least_family(resolution)
            fresh = np.isinf(equations) & np.isfinite(least)
            if not fresh.any():
                break
            equations[fresh] = np.maximum(terms, least)[fresh]
        return resolution


def product_size(own: Array, scale: float) -> Array:
    """Return the size of a constraint's zᵀs: its own, but never more than the objective's."""
    return np.clip(own, LEAST_SHARE * scale, scale)


def _anchored(form: StandardForm, u: Array) -> Array:
    """Mark the equations that have a constant term."""
    b, reach = np.abs(form.b), abs(form.A).sum(axis=1) * np.abs(u).max()
    real = (b > ROUNDED_AGAINST_CONSTANTS * b.max(initial=0)) | (
        b > ROUNDED_AGAINST_VARIABLES * reach
    )
    return np.concatenate([form.q != 0, real])


def _families(form: StandardForm) -> Array:
    """Number the family of each unknown. Scalars share one, as if they had been stacked."""
    n, families = len(form.q), []
    heights = np.array([block.rows.stop - block.rows.start for block in form.blocks], dtype=int)
    for offset, counts in ((1, np.diff(form.starts, append=n)), (n + 2, heights)):
        own = np.where(counts > 1, np.arange(len(counts)), -1)
        families.append(offset + np.repeat(own, counts))
    return np.concatenate(families)


def _least_family(M: Any, families: Array) -> Callable[[Array], Array]:
    """Return the map from v to each row's least, over families, of the largest finite Mᵢⱼvⱼ."""
    order = np.argsort(families, kind="stable")
    M = M[:, order].sorted_indices()
    columns, rows = order[M.indices], np.repeat(np.arange(M.shape[0]), np.diff(M.indptr))
    starts = np.flatnonzero(np.diff(rows, prepend=-1) | np.diff(families[columns], prepend=0))

    def least(v: Array) -> Array:
        largest = np.maximum.reduceat(M.data * np.where(np.isfinite(v), v, 0)[columns], starts)
        result = np.full(M.shape[0], np.inf)
        np.minimum.at(result, rows[starts], np.where(largest > 0, largest, np.inf))
        return result

    return least


def _per_row(reduction: np.ufunc, M: Any, values: Array, empty: float) -> Array:
    """Reduce one value per stored entry of M along each row."""
    result = np.full(M.shape[0], empty)
    filled = np.diff(M.indptr) > 0
    result[filled] = reduction.reduceat(values, M.indptr[:-1][filled])
    return result
