"""From sampled rows to a model."""

from collections.abc import Sequence

from avatar.labels import Labels
from avatar.learning.learner import Learner
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.rows import Rows


def learner_for(rows: Rows, labels: Sequence[Labels], options: TrainOptions) -> Learner:
    return Learner(
        rows.candidates,
        rows.levels,
        independent=not labels[0].dataset.geometry().dimension,
        exhaustive=all(own.is_exhaustive for own in labels),
        partitions=options.partitions,
        partition_by=options.partition_by,
        max_rules=options.max_rules,
        workers=options.workers,
    )
