"""The default model's tuned constants, each with its reason. doc/method.md gives the formulas.

They were chosen with our benchmark sets in view, so each is a round number on a plateau.
"""

#: A condition's price in log-likelihood, times ln(the tests that it was chosen from).
LUCK = 0.4
#: Beyond this many columns, their number counts in full, so that more bring no more junk.
WIDE = 32
#: Its conditions cost so many times that in a conjunction, so simple rules win a close contest.
CONJUNCTION = 1.5
#: A line must add this share of what the model explains, which keeps models of large tables
#: short. It falls with the root of the share that is left, since a close fit shows small errors.
BREVITY = 0.0015
#: Of a test and its opposite, the one of fewer rows wins by up to this much.
WORDING = 0.1
#: The precision of a normal prior on each weight. Sound lines are tested under the weak one, or two
#: would gain by sharing one line's weight. The other joins it, times the share that is unexplained,
#: and is on the scale of log-odds whatever the loss.
SOUND_RIDGE, RIDGE = 0.1, 0.8
#: A trend's weight is over its whole range, which is about twice a step's for the same effect.
TREND_RIDGE = 0.25
#: A weight shrinks by this share of its line's optimism, times the share that is unexplained.
SHRINKAGE = 0.8
#: The shares of `alpha` for lines of one condition, of two, and of more; and for conditions.
ALPHA_SHARES, CONDITIONS_SHARE = (0.6, 0.2, 0.1), 0.1
#: Times the null's μ: a sound rule would have been found without luck, a supporting one only with.
SOUND_MU, SUPPORTING_MU = 0.6, 1.1
#: With more classes than this, none is simple, and it is the luckiest that get rules. μ then
#: gains the second number, times ln(classes / the first).
MANY_CLASSES, MU_PER_CLASSES = 4, 3.4
#: Above this Jaccard index, two rules say the same.
MAX_OVERLAP = 0.8
#: Rules found whole must beat those built up by this log-likelihood, and by as much for each line.
MARGIN = 3
#: From this many rows on, a step is worth a thread, and the null is worth cutting short.
MANY_ROWS = 5_000
#: Under the log link without exposure, the variance goes with this power of the mean: halfway
#: between counts and prices, and unlike the latter it allows zeros.
POWER = 1.5
