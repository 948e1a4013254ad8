"""Simulated hands. Each labels the odd steps of a run from its truth, and may look as it goes."""

import numpy as np
from scipy.spatial import KDTree

from avatar.labels import Labels
from avatar.labels.strokes import IMPORT, Mark, Stroke


class Hand:
    def __init__(self, dataset, truth, seed):
        self.labels = Labels(dataset)
        self.truth = truth
        self.geometry = dataset.geometry()
        self.tree = KDTree(self.geometry.points)
        self.rng = np.random.default_rng(seed)
        self.steps = [step for step in range(0, len(truth), 2) if truth[step].any()]

    def brush(self, step, centre):
        """A tenth of the step's event in size, but shrunk until most of it is right."""
        size = max(4, self.truth[step].sum() // 10)
        near = self.tree.query(self.tree.data[centre], size)[1]
        right = np.cumsum(self.truth[step, near] == self.truth[step, centre])
        fits = np.flatnonzero(right >= 0.7 * np.arange(1, size + 1))
        return near[: max(4, fits[-1] + 1)]

    def paint(self, step, sites, level=1, tool="brush"):
        self.labels.paint(step, sites, int(level), tool)

    def aims(self, per_step, among=True):
        """Salient nodes of an early, a middle and a late step."""
        for share in (0.25, 0.55, 0.9):
            step = self.steps[int(share * len(self.steps))]
            seen = self.truth[step] & among
            for node in self.rng.choice(
                np.flatnonzero(seen if seen.any() else self.truth[step]), per_step
            ):
                yield step, node


def importing(hand, predict):
    """Every salient node, from a file."""
    ids = hand.geometry.ids_of(np.arange(hand.geometry.size))
    marks = (Mark.of([step], 1, ids[hand.truth[step]]) for step in hand.steps)
    hand.labels.add(Stroke(tuple(marks), IMPORT))


def neat(hand, predict, per_step=4):
    """Dabs that stop at the border."""
    for step, node in hand.aims(per_step):
        sites = hand.brush(step, node)
        hand.paint(step, sites[hand.truth[step, sites]])


def sloppy(hand, predict, per_step=4):
    """Dabs that spill over."""
    for step, node in hand.aims(per_step):
        hand.paint(step, hand.brush(step, node))


def dragging(hand, predict):
    """Six strokes, each of a brush that wanders through the event."""
    for step, node in hand.aims(2):
        sites = hand.brush(step, node)
        for _ in range(3):
            ahead = hand.brush(step, node)
            node = ahead[hand.truth[step, ahead]][-1]
            sites = np.union1d(sites, hand.brush(step, node))
        hand.paint(step, sites)


def one_sided(hand, predict):
    """Dabs on only the half of the model that faces the camera."""
    depth = hand.tree.data @ hand.rng.normal(size=hand.tree.m)
    is_visible = depth < np.median(depth[hand.truth.any(axis=0)])
    for step, node in hand.aims(4, is_visible):
        sites = hand.brush(step, node)
        hand.paint(step, np.append(sites[is_visible[sites]], node))


def slipping(hand, predict):
    """Nine dabs that spill over, and among them one that lands anywhere."""
    sloppy(hand, predict, 1)
    step = hand.rng.choice(hand.steps)
    hand.paint(step, hand.brush(step, hand.rng.choice(np.flatnonzero(~hand.truth[step]))))
    sloppy(hand, predict, 2)


def correcting(hand, predict):
    """Three dabs; then, three times, three more on what the prediction got wrong."""
    sloppy(hand, predict, 1)
    for _ in range(3):
        wrong = np.argwhere((predict(hand.labels) != hand.truth)[::2])
        for place, node in hand.rng.permutation(wrong)[:3]:
            hand.paint(2 * place, hand.brush(2 * place, node), hand.truth[2 * place, node])


def judging(hand, predict):
    """Six dabs; then, three times, verdicts on two regions that are clearly right or wrong."""
    neat(hand, predict, 2)
    for _ in range(3):
        verdicts = []
        for step, found in list(enumerate(predict(hand.labels)))[::2]:
            regions, count = hand.geometry.components(found)
            for sites in (np.flatnonzero(regions == region + 1) for region in range(count)):
                if abs((share := hand.truth[step, sites].mean()) - 0.5) > 0.3:
                    verdicts.append(
                        (step, sites, share > 0.5, "accept" if share > 0.5 else "reject")
                    )
        for index in hand.rng.permutation(len(verdicts))[:2]:
            hand.paint(*verdicts[index])


PAINTERS = [importing, neat, sloppy, dragging, one_sided, slipping, correcting, judging]
