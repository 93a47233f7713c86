"""The searched step against fixed ones, on the same mixtures (Dam et al., section IV)."""

import timeit
from contextlib import suppress
from functools import partial

import numpy as np

import unweave
from paper_scenes import FS, complexity_ratio, fixed_step_costs, reached
from reproduction.report import plot_costs
from tables import table

PAPER_STEP = 1.0
STEPS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, PAPER_STEP, 1.3)
MAX_ITER = 5000

fit = partial(unweave.fit, fs=FS, ref_channel=None, threads=1)


class Race:
    """Each fixed step runs until it has the searched step's final cost, or for MAX_ITER."""

    def __init__(self, mixtures):
        self.mixtures = mixtures
        self.method = unweave.SteepestDescent(max_iter=MAX_ITER)
        self.searched = [fit(x, method=self.method) for x in mixtures]
        self.goals = [found.cost[-1] for found in self.searched]
        self.costs = {
            step: [
                fixed_step_costs(x, step, goal, MAX_ITER)
                for x, goal in zip(mixtures, self.goals, strict=True)
            ]
            for step in STEPS
        }
        self.best_step = min(STEPS, key=lambda step: self.iterations(step).sum())

    def arrivals(self, step):
        return np.array(
            [reached(c[-1], g) for c, g in zip(self.costs[step], self.goals, strict=True)]
        )

    def iterations(self, step):
        return np.where(self.arrivals(step), [len(c) - 1 for c in self.costs[step]], MAX_ITER)

    def fixed_methods(self, step):
        return [
            unweave.FixedStep(step=step, tolerance=0, max_iter=n) for n in self.iterations(step)
        ]

    def filters(self):
        """The rows of a quality table: for each, a name and its {set: filter}."""
        yield "searched", {k: found.filter for k, found in enumerate(self.searched)}
        for step in dict.fromkeys((PAPER_STEP, self.best_step)):
            filters = {}
            for k, method in enumerate(self.fixed_methods(step)):
                with suppress(ValueError):  # it diverged
                    filters[k] = fit(self.mixtures[k], method=method).filter
            lost = len(self.mixtures) - len(filters)
            if filters:
                yield f"μ = {step:g}" + (f" ({lost} diverged)" if lost else ""), filters

    def complexity(self, step):
        """A row of `complexity_table`. Where a set never arrived, the ratio is an upper bound."""
        searched = sum(found.n_iter for found in self.searched)
        r = sum(found.cost_evaluations for found in self.searched) / searched
        fixed, arrivals, n_sets = self.iterations(step).sum(), self.arrivals(step), len(self.goals)
        ratio = complexity_ratio(searched, fixed, r, len(self.mixtures[0]))
        bound, times = "< ", "–"
        if arrivals.all():
            seconds = self._seconds([self.method] * n_sets), self._seconds(self.fixed_methods(step))
            bound, times = "", f"{seconds[0] / seconds[1]:.2f}"
        counts = f"{searched / n_sets:.0f}", f"{'> ' if bound else ''}{fixed / n_sets:.0f}"
        return [
            f"{r:.2f}",
            f"{step:g}",
            f"{arrivals.sum()} of {n_sets}",
            *counts,
            f"{bound}{ratio:.2f}",
            times,
        ]

    def plot(self, path, title):
        panels = {f"Fixed step, μ = {PAPER_STEP:g}": self.costs[PAPER_STEP]}
        if self.best_step != PAPER_STEP:
            panels[f"Best fixed step, μ = {self.best_step:g}"] = self.costs[self.best_step]
        panels["Searched step"] = [found.cost for found in self.searched]
        plot_costs(path, title, panels)

    def _seconds(self, methods):
        runs = (partial(fit, x, method=m) for x, m in zip(self.mixtures, methods, strict=True))
        return sum(min(timeit.repeat(run, number=1, repeat=3)) for run in runs)


def complexity_table(title, column, races):
    header = [column, "r", "μ", "Arrived", "Searched iterations", "Fixed iterations"]
    rows = [
        [str(name), *race.complexity(step)]
        for name, race in races.items()
        for step in dict.fromkeys((PAPER_STEP, race.best_step))
    ]
    return table(title, [*header, "Complexity ratio", "Time ratio"], rows)
