"""Every number that steers learning, with its reason."""

from typing import NamedTuple

from avatar.features import Change


class Prior(NamedTuple):
    """What is believed of one kind of data before any stroke is seen."""

    #: The chance that what the user means is a look, and not one or two thresholds.
    look: float
    #: The chance that it takes two conditions.
    pair: float
    #: The chance that the first stroke, and the latest, says nothing about what is meant.
    first_slip: float
    last_slip: float
    #: Neighbours are near copies, so the rarer side counts as at most this many independent rows.
    evidence: float
    #: The share of values that the merge sees scrambled. Another light shifts some features.
    dropout: float = 0


#: An event in a simulation is mostly a threshold on some quantity. A class in a photograph is a
#: look, which no hypothesis fits everywhere and which takes more rules to copy.
PRIORS = {
    "mesh": Prior(look=0, pair=0.4, first_slip=0.004, last_slip=0.0001, evidence=1500),
    "volume": Prior(look=0.5, pair=0.4, first_slip=0.03, last_slip=0.01, evidence=6000),
    "image": Prior(look=0.999, pair=0, first_slip=0.8, last_slip=0.8, evidence=15_000, dropout=0.1),
}

# What a stroke says. Fitted to 900 simulated paintings of 14 events, and to strokes in the viewer.
#: The share of a stroke that must be right, give or take the softness. A stroke of low is aimed at
#: a mistake, and so lies across the border most often. A verdict is on a region seen whole.
SALIENT_RIGHT = 0.72
LOW_RIGHT = 0.58
VERDICT_RIGHT = 0.74
SOFTNESS = 0.045
LOW_SOFTNESS = 0.11
#: The hand aims with the middle of a stroke, so that share of its sites counts for more.
MIDDLE_SHARE = 0.25
MIDDLE_WEIGHT = 2
#: On a coarse mesh even a good aim takes in this many wrong sites more, of the smallest brush's.
SPILL_SITES = 1.6
SMALLEST_BRUSH = 4
#: Credit, over its size, for a stroke that only touches what it means, as where that is thin.
TOUCH = 1.3
#: The power of the size principle. It is over 1, since people dab at the plainest examples.
TIGHTNESS = 1.35
#: People dab at things larger than the dab, so tightness counts little below this many dabs' size.
ROOM = 2.5
#: How far a painted site overrules the posterior. Spill does not; a verdict or a correction does.
STROKE_TRUST = 0.4
CORRECTION_TRUST = 0.9
#: A correction weighs up to this share of all that is salient, so that the rules heed it.
CORRECTION_WEIGHT = 0.25
#: The hand may be neat instead, with these log odds. Its strokes are then all but wholly right.
NEAT_HAND = 0.0
NEAT_RIGHT = 0.97
NEAT_SOFTNESS = 0.015
#: The odds that such a stroke is neat rise with the share of the sites beside it that are low.
NEAT_INSIDE = 0.2
NEAT_SLOPE = 5.5
NEAT_AT_BORDER = 3.5

#: The posterior is cut in the middle of the peak of its F1, raised to this power. One more stroke
#: moves that far less than it moves the very top.
PEAK_SHARPNESS = 30

# What the rest says.
#: The log odds against an explanation that marks all of a step on which nobody saw anything.
#: Marking up to half of it costs nothing.
FLOOD = 10.0
#: A painting is complete if an explanation draws it with this F1, since no feature knows where a
#: hand stops. Imports are more often complete. OUTLINE is the log odds per unit of F1.
COMPLETE_DRAWN = 0.8
COMPLETE_IMPORTED = 0.62
OUTLINE = 40.0
#: A row of a complete step counts as this many whose level is only inferred.
COMPLETE_WEIGHT = 10.0
COMPLETE_EVIDENCE = 1500
LEAST_EVIDENCE = 100

# Which features are preferred.
#: The log odds against a feature for each change between runs that alters its values.
FRAGILITY = {
    Change.ROTATION: 4.0,
    Change.MOTION: 1.5,
    Change.OFFSET: 1.5,
    Change.SCALE: 1.5,
    Change.MESH: 2.5,
    Change.RATE: 2.5,
    Change.EXTREMES: 1.0,
    Change.RESOLUTION: 1.0,
}
#: What a feature must gain in log-likelihood to enter the rules: any, per nanosecond that it takes
#: at a site, and per unit of fragility. Few features are easy to read and quick to apply.
FEATURE_PRICE = 15.0
COST_PRICE = 0.1
FRAGILITY_PRICE = 8.0
#: A feature at this many times the least price is tried for replacing, in all its rules at once.
DEAR = 1.4
#: An optional family must cut the held-out error by this share, and by more per nanosecond.
FAMILY_GAIN = 0.10
FAMILY_GAIN_PER_NANOSECOND = 2e-4
FAMILY_FOLDS = 3

# The hypotheses. The sizes keep an answer within a second; larger ones gained nothing.
#: Pairs are tried for this many likely first conditions.
PAIR_BASES = 8
POSTERIOR_DRAWS = 128
EVIDENCE_ROWS = 24_000
MOST_STROKES = 64
FOREST_FOLDS = 4
FOREST_TREES = 24
#: Each from least to most. With few strokes, a look's forest tries few features and keeps large
#: leaves, so that every feature gets a say.
FOREST_ROWS_PER_LEVEL = (500, 2000)
FOREST_LEAF_ROWS = (3, 12)
FOREST_FEATURES = (5, 20)
#: The share of the forest's low rows that are merely unpainted, so that what is common is low.
BACKGROUND_SHARE = 0.4
#: A look starts at about this share of the vote that its strokes get when held out. That vote is
#: taken to be even until there are more than a few strokes to tell.
LOOK_START = 0.73
LOOK_START_SPREAD = 0.035
EVEN_STROKES = 6
#: However sure the strokes are, a clear majority is enough: other scenes win fewer votes.
LATEST_LOOK_START = 0.55

# The rules. The sizes bound the time of a round; larger ones gained nothing.
#: The rules that each round may add, before and after the held-out labels join.
ROUNDS = (4, 8, 10, 10, 10)
LAST_ROUNDS = (8, 6)
#: What a rule, and each of its conditions, must gain in log-likelihood.
RULE_PRICE = 1.0
CONDITION_PRICE = 1.0
#: On √(1 + logit²). Unlike a square, that gains nothing from splitting one rule into two copies.
POINTS_PENALTY = 2.0
#: Rounding a threshold may cost this much log-likelihood.
ROUNDING_LOSS = 0.5
#: More conditions are hard to read.
MAX_CONDITIONS = 4
#: Each split tries a share of the features, so that the partitions offer different rules.
SPLIT_FEATURE_SHARE = 0.3
LEAST_SPLIT_FEATURES = 8
LEAST_TREES = 4
TREE_LEAVES = 12
LEAST_PARTITION_ROWS = 32
ACTIVE_ROWS = 16_000
SELECTION_ROWS = 16_384
TREE_ROWS = 8_000
BINNING_ROWS = 4096
#: The committee is only a hint of doubt, so it is small.
COMMITTEE_MEMBERS = 8
COMMITTEE_ROWS = 600
COMMITTEE_LEAVES = 8

# The score.
#: Strokes that are imagined to have been missed, so that a few lucky ones prove little.
DOUBTED_STROKES = 0.8
#: The range of F1 that is stated, as quantiles.
RANGE = (0.1, 0.9)
#: Rules explain nothing if held-out recall exceeds the rate of false alarms by less than this.
LEAST_LIFT = 0.15
#: Unless they fit their own labels this well: then it is the held-out steps that are unlike them.
FITTED_LIFT = 0.6
#: With nothing held out, chance alone gives some lift.
LEAST_STROKE_LIFT = 0.2
#: The rules contradict a stroke if they agree with less than this share of it.
CONFLICT = 0.25
