"""Where shafts lie: wandering lines with gaps, branches, parallel rebuilds and crossings."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ..noise import Image, log_uniform
from .shafts import Look, random_look


@dataclass(frozen=True)
class Qanat:
    xy_m: Image
    diameter_m: Image
    look: Look


@dataclass(frozen=True)
class Course:
    diameter_m: float
    spacing_m: float
    heading: float
    bend: float  # radians per 100 m
    scatter: float  # of a shaft about its place, as a share of the spacing
    loss: float  # chance that a gap starts at a shaft


def random_course(rng: Generator, look: Look, pixel_m: float) -> Course:
    """Shafts are at least about two pixels wide, or there would be nothing to see."""
    smallest_m, largest_m = look.widths_m
    smallest_m = min(max(smallest_m, 2.2 * pixel_m), largest_m - 2)
    diameter_m = log_uniform(rng, smallest_m, largest_m)
    gap = log_uniform(rng, 1.12, 1.9) if rng.random() < 0.65 else log_uniform(rng, 1.7, 4)
    scatter = 0.08 if look.kind == "hole" else 0.13  # only their order tells bare holes from bushes
    return Course(
        diameter_m,
        min(max(diameter_m * gap, 10, 3.4 * pixel_m), 80),
        rng.uniform(0, math.tau),
        log_uniform(rng, 0.03, 0.3),
        log_uniform(rng, 0.025, scatter),
        rng.choice((0, 0.04, 0.12)),
    )


def trace(rng: Generator, course: Course, start_m: Image, count: int, look: Look) -> Qanat:
    """Up to `count` shafts from `start_m` on."""
    steps = course.spacing_m * np.exp(np.cumsum(rng.normal(0, 0.02, count)))
    steps *= np.exp(rng.normal(0, course.scatter, count))
    turns = rng.normal(0, course.bend * math.sqrt(course.spacing_m / 100), count)
    turns += rng.normal(0, 0.4, count) * (rng.random(count) < 0.025)
    headings = course.heading + np.cumsum(turns)
    moves = steps[:, None] * np.column_stack((np.cos(headings), np.sin(headings)))
    xy_m = start_m + np.cumsum(moves, 0) - moves[0]
    xy_m += rng.normal(0, 0.6 * course.scatter * min(course.spacing_m, 35), xy_m.shape)
    diameter_m = course.diameter_m * np.exp(rng.normal(0, rng.uniform(0.05, 0.2), count))
    kept = np.ones(count, bool)
    for index in np.flatnonzero(rng.random(count) < course.loss):
        kept[index : index + rng.choice((1, 1, 1, 2, 3))] = False
    return Qanat(xy_m[kept], diameter_m[kept], look)


def random_system(rng: Generator, size_m: float, pixel_m: float) -> list[Qanat]:
    """One qanat through the scene, perhaps with rebuilds beside it and a branch."""
    look = random_look(rng, pixel_m)
    course = random_course(rng, look, pixel_m)
    through = rng.uniform(0.15, 0.85, 2) * size_m
    if rng.random() < 0.06 and look.is_distinctive:
        return [trace(rng, replace(course, loss=0), through, int(rng.integers(1, 3)), look)]
    # Worn heaps mark old qanats, which were rebuilt side by side many times.
    shares = (0.34, 0.15, 0.13, 0.16, 0.22) if look.kind == "blob" else (0.66, 0.18, 0.09, 0.05, 0.02)
    rows = int(rng.choice((1, 2, 3, 5, 7), p=shares))
    if rows > 2 and look.kind == "blob":
        spacing_m = min(course.spacing_m, course.diameter_m * rng.uniform(1.25, 1.9))
        course = replace(course, spacing_m=spacing_m, scatter=rng.uniform(0.05, 0.17))
    forward = np.array((math.cos(course.heading), math.sin(course.heading)))
    qanats = []
    for _ in range(rows):
        count = int(1.4 * size_m / course.spacing_m) + 2
        if rng.random() < (0.3 if course.spacing_m > 18 else 0.55):
            count = int(rng.integers(7 if look.kind == "hole" else 3, max(count // 2, 9)))
        row = replace(
            course,
            heading=course.heading + rng.normal(0, 0.13),
            diameter_m=course.diameter_m * math.exp(rng.normal(0, 0.08)),
            spacing_m=course.spacing_m * math.exp(rng.normal(0.02, 0.07)),
        )
        start_m = through - forward * count * row.spacing_m * rng.uniform(0.35, 0.65)
        qanats.append(trace(rng, row, start_m, count, look))
        aside_m = course.diameter_m * (1 + log_uniform(rng, 0.08, 2.5 if rows < 4 else 1.2)) + 2
        through = through + aside_m * np.array((-forward[1], forward[0]))
    if rng.random() < 0.2 and len(qanats[0].xy_m):
        heading = course.heading + rng.choice((-1, 1)) * rng.uniform(0.4, 1.1)
        start_m = rng.choice(qanats[0].xy_m) + course.spacing_m * np.array((math.cos(heading), math.sin(heading)))
        qanats.append(trace(rng, replace(course, heading=heading), start_m, int(rng.integers(4, 14)), look))
    return qanats


def without_overlaps(qanats: list[Qanat]) -> list[Qanat]:
    """Shafts may touch, but none is dug into another's heap."""
    result = []
    xy_m, diameter_m = np.empty((0, 2)), np.empty(0)
    for qanat in qanats:
        distance = np.linalg.norm(qanat.xy_m[:, None] - xy_m, axis=2)
        room = np.maximum(0.5 * (qanat.diameter_m[:, None] + diameter_m), 9)
        free = (distance > room).all(axis=1)
        result.append(Qanat(qanat.xy_m[free], qanat.diameter_m[free], qanat.look))
        xy_m = np.concatenate((xy_m, result[-1].xy_m))
        diameter_m = np.concatenate((diameter_m, result[-1].diameter_m))
    return result
