"""The page and `avatar query` give the same rows, notes and refusals, for generated questions."""

import random

import numpy as np
import pytest

import avatar
from avatar.data import Geometry, Grid
from avatar.data.memory import ArrayDataset
from avatar.labels import Levels
from tests.report.making import CLASSES, avatar_for, cube

QUESTIONS = 400
STEPS = 12
HUGE = ["99999", "999999999999999999", "9999999999999999999"]
JUNK = ["x", "1.5", "9-3", "-4", "1--2", "٣", "1:2", "constructor", ","]
CASES = {
    "mesh": (cube(4, np.arange(64)[::-1] * 2 + 3, ["Can", "lid", "LID", "5"]), Levels()),
    "image": (Grid((6, 9)), CLASSES),
    "volume": (Grid((3, 4, 5)), Levels(("calm", "a, b", "Hot-spot"))),
    "table": (Geometry(30), Levels(("-1", "1", "4"), ordered=False)),
}
# The page's own modules, as its table and its download use them.
ASK_PAGE = """async (questions) => {
    const { resolve } = await import("state.js");
    const { Rows } = await import("rows.js");
    const { levelAt, nameOf } = await import("report.js");
    const answers = [];
    for (const question of questions) {
        const { answer, sort } = await resolve(question);
        const rows = [];
        for (const { step, site } of (await Rows.of(answer.sites, sort)).slice(0, answer.count))
            rows.push(`${step.number} ${await nameOf(step, site)} ${levelAt(step, site)}`);
        answers.push([answer.isRefused, answer.notes, rows.join(";")]);
    }
    return answers;
}"""


def number(rng, most):
    return rng.choice(HUGE) if rng.random() < 0.05 else str(rng.randint(0, most))


def span(rng, most):
    if rng.random() < 0.03:
        return rng.choice(JUNK)
    ends = sorted((number(rng, most) for _ in range(rng.randint(1, 2))), key=int)
    return rng.choice(["-", "-", " - ", "–"]).join(ends)


def several(rng, part, separators=(",", ", ", " ", ";")):
    return rng.choice(separators).join(part() for _ in range(rng.choice([1, 1, 2, 3])))


def respelt(rng, word):
    return rng.choice([word, word, word.upper(), word.title(), word.replace(" ", "_")])


def question(rng, geometry, levels):
    def box():
        axes = geometry.dimension if geometry.shape and rng.random() < 0.95 else 2
        return rng.choice(["{}", "({})"]).format(",".join(span(rng, 7) for _ in range(axes)))

    def step():
        words = ["odd", "even", "all", "last", "5-", "40-", "3-last", "2-:3", "0-40:5", "13-20:2"]
        return respelt(rng, rng.choice(words)) if rng.random() < 0.4 else span(rng, STEPS + 2)

    def level():
        words = [*levels.names, "0", "1", "2", "3", "all", "salient", "no data", "toString"]
        return respelt(rng, rng.choice(words))

    filters = {
        "node": lambda: several(rng, lambda: span(rng, 2 * geometry.size)),
        "pixel": lambda: several(rng, box, [";", "; "]),
        "step": lambda: several(rng, step),
        "level": lambda: several(rng, level, [",", ", "]),
        "block": lambda: respelt(rng, rng.choice(["Can", "lid", "5", "base"])),
        "region": lambda: several(rng, lambda: span(rng, 6)),
        "outcome": lambda: respelt(rng, rng.choice(["missed", "false", "wrong", "right"])),
    }
    weights = [2, 3 if geometry.shape else 0.2, 4, 3, 2 if geometry.blocks else 0.2, 1, 1]
    return {key: filters[key]() for key in rng.choices(list(filters), weights, k=rng.randint(1, 3))}


def ask_python(result, filters):
    try:
        answer = result.query(**filters, why=False)
    except avatar.AvatarError as error:
        return [True, [f"{error}."], ""]
    rows = [
        f"{row['step']} {','.join(map(str, row.get('pixel', [row['node']])))} {row['level']}"
        for row in answer["rows"]
    ]
    return [False, answer["notes"], ";".join(rows)]


@pytest.mark.parametrize("kind", CASES)
def test_the_page_and_the_query_say_the_same(kind, written, visit):
    geometry, levels = CASES[kind]
    generator = np.random.default_rng(0)
    heat = generator.random(geometry.size) ** 6 * generator.uniform(0.7, 1, (STEPS, geometry.size))
    heat[9:, ::5] = np.nan
    dataset = ArrayDataset(geometry, {"heat": heat})
    labels = avatar.Labels(dataset, levels=levels)
    for step in (2, 3, 9):
        labels.paint(step, np.arange(0, geometry.size, 4), 1)
    result, path = written(dataset, avatar_for(dataset, levels=levels), "2-5,7-12:3", labels)

    rng = random.Random(kind)
    questions = [question(rng, geometry, levels) for _ in range(QUESTIONS)]
    on_page = visit(path).page.evaluate(ASK_PAGE, questions)
    for filters, answer in zip(questions, on_page, strict=True):
        assert answer == ask_python(result, filters), filters
    for part in zip(*on_page, strict=True):  # refusals, notes and rows all come up, but not always
        assert QUESTIONS / 10 < sum(map(bool, part)) < QUESTIONS * 0.9
