"""Small simulations of other kinds of event, each with a truth that its fields do not hold."""

import numpy as np
from scipy.spatial import KDTree

from avatar.data import Block, Mesh
from avatar.data.memory import ArrayDataset
from avatar.labels import Labels


def plate(side):
    """A unit square of quadrilaterals."""
    y, x = np.mgrid[0 : 1 : side * 1j, 0 : 1 : side * 1j]
    corner = np.arange(side * side).reshape(side, side)[:-1, :-1].ravel()
    cells = corner[:, None] + [0, 1, side + 1, side]
    return Mesh(np.c_[x.ravel(), y.ravel()], [Block.uniform("plate", 9, 2, cells)])


def wave(seed, side=90, steps=24):
    """A pulse in a membrane with a slow patch. Salient: the front, where the energy is."""
    rng, mesh = np.random.default_rng(seed), plate(side)
    x, y = mesh.points[:, :2].T.reshape(2, side, side)
    (sx, sy), (px, py) = rng.uniform(0.25, 0.75, (2, 2))
    speed = 0.5 - 0.2 * np.exp(-((x - px) ** 2 + (y - py) ** 2) / 0.03)
    u, v = np.exp(-((x - sx) ** 2 + (y - sy) ** 2) / 0.002), np.zeros_like(x)
    heights, energies = [], []
    for _ in range(steps):
        for _ in range(4):
            p = np.pad(u, 1, mode="edge")
            v += speed**2 * (p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * u)
            u = u + v
        heights.append(u.ravel())
        energies.append(((v / speed) ** 2 + sum(g**2 for g in np.gradient(u))).ravel())
    return ArrayDataset(mesh, {"height": np.array(heights)}), np.array(energies) > 7e-4


def fracture(seed, side=64, steps=24):
    """A notched sheet of bonded particles, pulled apart. Salient: a fifth of the bonds broken."""
    rng, points = np.random.default_rng(seed), plate(side).points[:, :2] * (side - 1)
    i, j = KDTree(points).query_pairs(2.3, output_type="ndarray").T
    rest = np.linalg.norm(points[i] - points[j], axis=1)
    notch = side * rng.uniform(0.35, 0.65)
    whole = ~(((points[i, 1] < notch) != (points[j, 1] < notch)) & (points[i, 0] < side / 6))
    strength = 0.012 * rng.uniform(0.7, 1.3, len(i))
    u, v = np.zeros_like(points), (points - side / 2) * [0, rng.uniform(2e-4, 3e-4)]
    grips, frames, damage = np.abs(points[:, 1] - (side - 1) / 2) > side / 2 - 2, [], []

    def summed(values, sign=1):
        return np.bincount(i, values, len(points)) + sign * np.bincount(j, values, len(points))

    for _ in range(steps):
        for _ in range(12):
            bond = points[j] + u[j] - points[i] - u[i]
            length = np.linalg.norm(bond, axis=1)
            whole &= (length / rest - 1 < strength) | grips[i] | grips[j]
            pull = whole * (length / rest - 1) / length
            force = np.stack([summed(pull * bond[:, axis], -1) for axis in range(2)], axis=1)
            v += 0.3 * force * ~grips[:, None]
            u = u + 0.3 * v
        frames.append(np.c_[u, v].T)
        damage.append(summed(~whole) / summed(np.ones(len(i))))
    fields = dict(zip(["disp_x", "disp_y", "vel_x", "vel_y"], np.stack(frames, 1), strict=True))
    return ArrayDataset(Mesh(points, []), fields), np.array(damage) > 0.2


def vortices(seed, side=100, steps=16):
    """Vortices adrift beside a shear layer, which spins but does not swirl. Salient: the cores."""
    rng, mesh = np.random.default_rng(seed), plate(side)
    z = mesh.points[:, 0] + 1j * mesh.points[:, 1]
    starts, drifts = rng.uniform(0.1, 0.9, (7, 2)) @ [1, 1j], rng.normal(0, 0.012, (7, 2)) @ [1, 1j]
    radii, spins = rng.uniform(0.035, 0.06, 7), rng.choice([-1, 1], 7) * rng.uniform(20, 40, 7)
    layer, flows, cores = rng.uniform(0.3, 0.7), [], []
    for step in range(steps):
        arms = z[:, None] - starts - step * drifts
        reach = np.abs(arms / radii) ** 2 + 1e-12
        flow = (1j * arms * spins * (1 - np.exp(-reach)) / reach).sum(axis=1)
        flows.append(
            flow + np.tanh((z.imag - layer) / 0.03) + rng.normal(0, 0.02, (len(z), 2)) @ [1, 1j]
        )
        cores.append((reach < 1).any(axis=1))
    return ArrayDataset(mesh, {"vel_x": np.real(flows), "vel_y": np.imag(flows)}), np.array(cores)


def hot_spots(seed, side=160, steps=12):
    """Three nodes a step that are warmer than their surroundings: about 1 in 10,000."""
    rng, mesh = np.random.default_rng(seed), plate(side)
    x, y = mesh.points[:, :2].T
    phases = rng.uniform(0, 6, (2, 1, 1)) + 0.2 * np.arange(steps)[:, None]
    heat = 300 + 40 * np.sin(5 * x + phases[0]) * np.cos(4 * y + phases[1])
    truth = np.zeros(heat.shape, bool)
    truth[np.arange(steps)[:, None], rng.integers(mesh.size, size=(steps, 3))] = True
    fields = {
        "heat": heat + 6 * truth + rng.normal(0, 0.4, heat.shape),
        "noise": rng.random(heat.shape),
    }
    return ArrayDataset(mesh, fields), truth


def complete(dataset, truth, steps):
    """Every salient site of some steps, and nothing else."""
    labels = Labels(dataset)
    for step in steps:
        labels.review(step)
        for level in range(1, int(truth.max()) + 1):
            labels.paint(step, np.flatnonzero(truth[step] == level), level)
    return labels


def dabs(dataset, truth, steps, seed, count=4, share=0.25, tidy=True):
    """Round dabs that cover about `share` of the salient sites; untidy ones spill over."""
    rng, labels = np.random.default_rng(seed), Labels(dataset)
    for step in steps:
        points, salient = dataset.geometry(step).points, np.flatnonzero(truth[step])
        for centre in rng.choice(salient, count):
            distances = np.linalg.norm(points - points[centre], axis=1)
            inside = distances <= np.quantile(distances[salient], share / count)
            spill = distances <= 0.5 * distances[inside].max() * (not tidy)
            labels.paint(step, np.flatnonzero(inside & (truth[step] > 0) | spill), 1)
    return labels


def f1(result, truth, steps):
    """Averaged over the salient levels."""
    found = np.minimum([result.levels(step + 1) for step in steps], int(truth.max()))
    truth = truth[list(steps)]
    pairs = [(found == level, truth == level) for level in range(1, int(truth.max()) + 1)]
    return float(np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs]))
