"""From a model to the text of a rule file, and back."""

import base64
import json
import logging
import zlib
from dataclasses import replace
from pathlib import Path

from avatar.errors import AvatarError
from avatar.features import Recipe, describe
from avatar.rules.editable.conditions import Features, expression_of
from avatar.rules.editable.scoring import scores_of, targets_of
from avatar.rules.editable.syntax import AVERAGED, LEARNED, RuleFile, name_text, naming, parse_file
from avatar.rules.model import MAX_BYTES, Model
from avatar.rules.provenance import precision_text
from avatar.rules.ruleset import UNREACHABLE, Rule, RuleSet

log = logging.getLogger("avatar")


def rules_text(model: Model) -> str:
    """The text from which `read_rules` gets the same model back."""
    levels = model.levels
    how = (
        "A site gets the level that the points of the rules that hold there add up to."
        if levels.ordered
        else "Each rule that holds at a site adds its points to its class, and the most points win."
    )
    lines = [
        f"# {how}",
        "# Edit freely, and give this file wherever an avatar is asked for.",
        f"category: {name_text(model.category)}",
        f"{levels.noun}: {', '.join(_levels_text(model))}",
    ]
    if not model.recipe.extremes:
        lines.append(f"element variables: {AVERAGED}  # to the nodes, where a mesh has any")
    lines += ["", *(_rule_text(model, rule) for rule in model.rules), ""]
    for term in model.recipe.terms:
        if describe(term) != str(term) and term.args:
            lines.append(" ".join(f"# {term}: {describe(term)}".split()))
    packed = zlib.compress(json.dumps(model.to_json()).encode(), 9)
    lines += [
        "",
        "# The next line remembers the training runs, so that other runs can be vouched for.",
        LEARNED + base64.b64encode(packed).decode(),
    ]
    return "\n".join(lines) + "\n"


def read_rules[AnyModel: Model](path: Path, user: str, kind: type[AnyModel]) -> AnyModel:
    """A model from a rule file. It keeps its score only while the rules are those learned."""
    from avatar.data.text.delimited import read_utf8  # loads Arrow

    if path.stat().st_size > MAX_BYTES:
        raise AvatarError(f"{path}: neither an avatar nor rules: it is far too large")
    parsed = parse_file(read_utf8(path).decode(), path)
    origin = _unpacked(parsed.learned, path, kind)
    if origin and parsed == parse_file(rules_text(origin), path):
        return replace(origin, category=parsed.category or origin.category)
    if not parsed.rules:
        raise AvatarError(f"{path} holds no rules; write one a line, such as EQPS > 0.3")
    blank = kind(user, path.stem, parsed.levels, Recipe((), {}, {}), RuleSet((), ()), [])
    return _edited(origin or blank, parsed, path)


def _edited[AnyModel: Model](origin: AnyModel, parsed: RuleFile, path: Path) -> AnyModel:
    """The file's rules, with what is still true of the model that they came from."""
    features = Features([line.condition for line in parsed.rules], parsed.averaged)
    targets = targets_of(parsed)
    points, cuts = scores_of(parsed, targets)
    rules = []
    for line, worth, level in zip(parsed.rules, points, targets, strict=True):
        with naming(line.place):
            rules.append(Rule(features.conditions_of(line.condition), worth, level))
    ruleset = RuleSet(tuple(rules), cuts, parsed.levels.ordered)
    with naming(path):
        ruleset.check(len(parsed.levels))
    places = {
        features.terms[condition.feature]: line.place
        for line, rule in reversed(list(zip(parsed.rules, rules, strict=True)))
        for condition in rule.conditions
    }
    extremes = {term: how for term, how in features.extremes.items() if term in places}
    ranges = dict(zip(origin.recipe.terms, origin.ranges, strict=True))
    return replace(
        origin,
        category=parsed.category or origin.category,
        levels=replace(parsed.levels, colours=origin.levels.colours),
        recipe=replace(origin.recipe.with_terms(features.terms), extremes=extremes, origins=places),
        ruleset=ruleset,
        ranges=[ranges.get(term, (0, 0)) for term in features.terms],
        committee=[],
        held_out=None,
        trained_on=[replace(source, conflicts=[]) for source in origin.trained_on],
        options={},
        edited=True,
    )


def _unpacked[AnyModel: Model](learned: str, path: Path, kind: type[AnyModel]) -> AnyModel | None:
    if not learned:
        return None
    try:
        stored = zlib.decompressobj().decompress(base64.b64decode(learned), MAX_BYTES)
        return kind.from_json(json.loads(stored))
    except Exception:
        log.warning("%s: its line `%s…` is damaged, so only the rules are used", path, LEARNED)
        return None


def _levels_text(model: Model) -> list[str]:
    cuts = model.ruleset.cuts
    starts = [UNREACHABLE, *cuts] if model.levels.ordered else cuts
    sign = 1 if model.levels.ordered else -1
    return [
        name_text(name) if cut == UNREACHABLE else f"{name_text(name)} from {sign * cut}"
        for name, cut in zip(model.levels.names, starts, strict=True)
    ]


def _rule_text(model: Model, rule: Rule) -> str:
    terms = model.recipe.terms
    tests = (expression_of(condition, terms[condition.feature]) for condition in rule.conditions)
    target = "" if model.levels.ordered else f" -> {name_text(model.levels[rule.level])}"
    remark = f"  # as learned: {precision_text(rule)}" if rule.support else ""
    return f"{rule.points:+}: {' and '.join(tests)}{target}{remark}"
