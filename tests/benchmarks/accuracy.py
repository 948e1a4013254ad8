"""F1 on a new run of each simulated event, beside LightGBM on the file's own variables."""

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.metrics import f1_score

import avatar
from tests import events
from tests.benchmarks.timing import table


def lightgbm(labels, other, truth):
    def rows(dataset, steps):
        return np.vstack(
            [np.transpose([dataset.read(s, name) for name in dataset.fields]) for s in steps]
        )

    painted = np.concatenate([labels.painted(step) > 0 for step in labels.steps])
    models = (LGBMClassifier(verbose=-1, class_weight=weights) for weights in (None, "balanced"))
    fitted = (model.fit(rows(labels.dataset, labels.steps), painted) for model in models)
    return max(
        f1_score(truth.ravel(), model.predict(rows(other, range(len(truth))))) for model in fitted
    )


def main():
    found = []
    for event in (events.wave, events.fracture, events.vortices, events.hot_spots):
        (first, salient), (second, truth) = event(2), event(3)
        count = first.step_count
        paintings = [events.complete(first, salient, range(0, count, 2))]
        paintings += [
            events.dabs(first, salient, [count // 3, 2 * count // 3, count - 2], 0, tidy=tidy)
            for tidy in (True, False)
        ]
        cells = [
            f"{events.f1(avatar.train(first, labels).apply(second), truth, range(count)):.2f} "
            f"({lightgbm(labels, second, truth):.2f})"
            for labels in paintings
        ]
        found.append([event.__name__.replace("_", " "), *cells])
    table(["Event", "Complete labels", "A dozen dabs", "A dozen dabs that spill over"], found)


if __name__ == "__main__":
    main()
