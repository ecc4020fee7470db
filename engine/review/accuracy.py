"""Precision from a random sample, stratified by confidence."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import ResultError
from ..language import tr
from ..result.file import editing
from ..result.schema import SAMPLE
from ..result.table import Row
from ..values import OPERATING_CONFIDENCE
from .catalogue import decided_singly

SAMPLE_SIZE = 100
_STRATA_FROM = (OPERATING_CONFIDENCE, 0.6, 0.7, 0.8, 0.9)
_FEWEST_PER_STRATUM = 5
_Z_95 = 1.959964


@dataclass(frozen=True)
class Estimate:
    drawn: int
    judged: int
    unsure: int
    population: int
    precision: float | None = None
    low: float = 0
    high: float = 1

    def __str__(self) -> str:
        if self.precision is None:
            return tr(
                "{judged} of the {drawn} sampled detections are judged; that is too few for an estimate.",
                judged=self.judged,
                drawn=self.drawn,
            )
        unsure = tr(", leaving out {unsure} marked unsure", unsure=self.unsure) if self.unsure else ""
        return tr(
            "Precision {precision:.0%} (95% interval {low:.0%} to {high:.0%}) among the {population:,} "
            "detections of confidence {operating_confidence} or more, from {judged} judged in a random "
            "sample of {drawn}{unsure}.",
            precision=self.precision,
            low=self.low,
            high=self.high,
            population=self.population,
            operating_confidence=OPERATING_CONFIDENCE,
            judged=self.judged,
            drawn=self.drawn,
            unsure=unsure,
        )


def draw_sample(path: Path, layer: str, size: int = SAMPLE_SIZE, seed: int | None = None) -> None:
    """Replaces the layer's sample. It is drawn whatever the status, so earlier decisions cannot bias it."""
    rng = np.random.default_rng(seed)
    with editing(path) as result:
        rows = result.table(layer).rows(["uuid", "confidence", "superseded"], origin="model")
        rows = [row for row in rows if not row["superseded"] and (row["confidence"] or 0) >= OPERATING_CONFIDENCE]
        if not rows:
            raise ResultError(
                tr(
                    "{layer} has no detection of confidence {operating_confidence} or more to sample.",
                    layer=layer,
                    operating_confidence=OPERATING_CONFIDENCE,
                )
            )
        strata = np.digitize([row["confidence"] for row in rows], _STRATA_FROM)
        drawn = []
        for stratum in np.unique(strata):
            members = np.flatnonzero(strata == stratum)
            count = min(max(round(size * len(members) / len(rows)), _FEWEST_PER_STRATUM), len(members))
            common = {"layer": layer, "stratum": stratum, "population": len(members)}
            drawn += [common | {"feature_uuid": rows[i]["uuid"]} for i in rng.choice(members, count, replace=False)]
        table = result.ensure(SAMPLE)
        table.delete(row["fid"] for row in table.rows(layer=layer))
        table.insert(drawn[index] for index in rng.permutation(len(drawn)))


def estimate(sample: Sequence[Row], features: Mapping[str, Row]) -> Estimate:
    """Bulk decisions do not count. A sampled feature that is no longer in `features` was not real.

    The interval is Wilson's, at the effective size that the strata's unequal weights leave.
    """
    answers: dict[int, list[bool]] = defaultdict(list)
    unsure = 0
    for drawn in sample:
        row = features.get(drawn["feature_uuid"], {"status": "rejected", "bulk": False})
        if decided_singly(row) and row["status"] == "unsure":
            unsure += 1
        elif decided_singly(row):
            answers[drawn["stratum"]].append(row["status"] == "accepted")
    sizes = {drawn["stratum"]: drawn["population"] for drawn in sample}
    total = sum(sizes.values())
    counts = (len(sample), sum(map(len, answers.values())), unsure, total)
    if not sample or len(answers) < len(sizes):
        return Estimate(*counts)
    precision = sum(sizes[stratum] / total * sum(said) / len(said) for stratum, said in answers.items())
    size = 1 / sum((sizes[stratum] / total) ** 2 / len(said) for stratum, said in answers.items())
    pull = _Z_95**2 / size
    centre = (precision + pull / 2) / (1 + pull)
    half = _Z_95 * math.sqrt(max(precision * (1 - precision), 0) / size + pull / (4 * size)) / (1 + pull)
    return Estimate(*counts, precision, max(centre - half, 0), min(centre + half, 1))
