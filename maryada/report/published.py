"""The scores published in papers, and their matching to the systems that reproduce them."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from maryada.report.systems import Section, SystemResult


class PublishedScore(NamedTuple):
    """A published score. `when` holds the columns, config choices and settings of the runs that reproduce it."""

    when: Mapping[str, Any]
    split: str
    metric: str
    value: float

    def matches_system(self, system: SystemResult) -> bool:
        record = system.results[0].record
        settings = {**record["settings"], **record.get("choices", {}), **record["columns"]}
        return all(
            value == ("none" if settings.get(key) is None else settings[key]) for key, value in self.when.items()
        )


class Paper(NamedTuple):
    experiments: list[str]
    data: str | None  # None if the corpus is not public, in which case any corpus matches
    source: str
    caveat: str
    scores: list[PublishedScore]

    def covers_system(self, system: SystemResult) -> bool:
        """Return whether `system` was trained by one of this paper's experiments, on its corpus."""
        experiments = {result.record.get("choices", {}).get("experiment") for result in system.results}
        return self.data in (None, system.results[0].columns["data"]) and not experiments.isdisjoint(self.experiments)


@cache
def load_papers() -> list[Paper]:
    entries = json.loads(files(__package__).joinpath("published.json").read_text(encoding="utf-8"))
    return [Paper(**entry | {"scores": [PublishedScore(**score) for score in entry["scores"]]}) for entry in entries]


def find_published_score(section: Section, system: SystemResult) -> float | None:
    """Return the published score with the same system, split and metric, if there is one."""
    scores = (score for paper in load_papers() if paper.covers_system(system) for score in paper.scores)
    expected = section.evaluation_set.split, section.metric
    return next(
        (score.value for score in scores if (score.split, score.metric) == expected and score.matches_system(system)),
        None,
    )
