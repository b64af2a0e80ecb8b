"""The state of a stepwise selection: which moves are allowed, which is best, and those made."""

import math
from typing import NamedTuple

from fastsel.kernels import bits
from fastsel.kernels.jit import Floats, Ints, kernel
from fastsel.kernels.loss import SAWA, Objective, loss_of
from fastsel.kernels.pricing import sse_if_toggled
from fastsel.kernels.ranking import TIE_TOLERANCE
from fastsel.kernels.significance import log_p_value
from fastsel.kernels.tableau import RANK, SSE, WORK, Tableau, add, drop, reset, stage
from fastsel.kernels.tree import BARS, NEEDED_BY, NEEDS, width
from fastsel.kernels.vector import bit_count

BY_P_VALUE, BY_CRITERION, MOST_GAIN, LEAST_GAIN = range(4)  # how moves are ranked
ENTRY, REMOVAL, CLASH = range(3)  # a CLASH is the removal of a term that another one bars
# Why a call returned.
RUNNING, EXHAUSTED, PERFECT_FIT, NO_GAIN, STOP_CRITERION, CYCLE = range(6)
# `progress`: the models logged; the terms in the model; those of `start` tried, plus one.
MODELS, SIZE, LOADED = range(3)
# A row of the log: the step that led to a model, with -1 for no term, and the model's fit.
ENTERED, REMOVED, F_VALUE, LOG_P, NEW_SLOPES, NEW_SSE = range(6)
LOG_FIELDS = 6
NONE = -1

_UNDEFINED = 1e4  # more than any loss


class Plan(NamedTuple):
    """The rules of one selection."""

    ranking: int
    enters: bool
    removes: bool
    competitive: bool
    # By p-value, the logs of slentry and slstay. An infinite level passes every move, by any
    # ranking; a finite one, by criterion, passes those that improve it.
    entry_level: float
    stay_level: float
    has_stop: bool
    min_size: int
    max_size: int
    total_df: float  # n, less the intercept


class Walk(NamedTuple):
    tableau: Tableau
    plan: Plan
    criterion: Objective
    stop: Objective
    start: Ints  # the first model's terms, needs first; one that cannot enter becomes NONE
    forced: Ints  # a mask
    mask: Ints
    progress: Ints
    prices: Floats  # by term: the SSE after toggling it, as of the last search
    declined: Floats  # rows like the log's: the best ENTRY and REMOVAL, if last looked for
    log: Floats
    masks: Ints  # of the logged models


@kernel
def load_start(walk: Walk, budget: int) -> bool:
    """Work towards the first model, and say whether it has been reached and logged."""
    tableau, progress = walk.tableau, walk.progress
    if progress[LOADED] == 0:
        reset(tableau)
        progress[LOADED] = 1
    while progress[LOADED] <= len(walk.start):
        if tableau.counts[WORK] >= budget:
            return False
        term = walk.start[progress[LOADED] - 1]
        if not _touches(walk, term, NEEDS) and stage(tableau, term, True):
            add(tableau, term)
            mark(walk, term)
        else:
            walk.start[progress[LOADED] - 1] = NONE
        progress[LOADED] += 1
    while progress[MODELS] == 0:
        term = best_move(walk, CLASH, NONE, 0.0) if tableau.allows_drops else NONE
        if term == NONE:
            record(walk, NONE, NONE, 0.0, 0.0)
        else:
            toggle(walk, term)
    return True


@kernel
def toggle(walk: Walk, term: int) -> float:
    """Add a term that has been priced, or drop one; return the size of the change in SSE."""
    mark(walk, term)
    if walk.tableau.inside[term]:
        return drop(walk.tableau, term)
    stage(walk.tableau, term, False)
    return add(walk.tableau, term)


@kernel
def mark(walk: Walk, term: int) -> None:
    """Toggle a term in the mask, with those that need it and that it needs: they move as one."""
    terms, mask = walk.tableau.terms, walk.mask
    size = _size_of(walk, term)
    walk.progress[SIZE] += -size if bits.contains(mask, term) else size
    mask[term >> 6] ^= 1 << (term & 63)
    rule = terms.rule_of[term]
    for word in range(len(mask) if rule >= 0 else 0):
        mask[word] ^= terms.rules[rule, NEEDS, word] & terms.rules[rule, NEEDED_BY, word]


@kernel
def _size_of(walk: Walk, term: int) -> int:
    rules, rule, size = walk.tableau.terms.rules, walk.tableau.terms.rule_of[term], 1
    for word in range(len(walk.mask) if rule >= 0 else 0):
        size += bit_count(rules[rule, NEEDS, word] & rules[rule, NEEDED_BY, word])
    return size


@kernel
def _touches(walk: Walk, term: int, kind: int) -> bool:
    """Whether a term NEEDS one that is out, or BARS or is NEEDED_BY one that is in."""
    rules, rule = walk.tableau.terms.rules, walk.tableau.terms.rule_of[term]
    for word in range(len(walk.mask) if rule >= 0 else 0):
        partners = rules[rule, NEEDS, word] & rules[rule, NEEDED_BY, word]
        side = ~walk.mask[word] if kind == NEEDS else walk.mask[word]
        if rules[rule, kind, word] & side & ~partners:
            return True
    return False


@kernel
def is_allowed(walk: Walk, kind: int, term: int) -> bool:
    """Whether the constraints, and the need for a residual degree of freedom, allow this move."""
    tableau, plan, size = walk.tableau, walk.plan, walk.progress[SIZE]
    if kind == ENTRY:
        if not tableau.counts[RANK] + width(tableau.terms, term) < plan.total_df:
            return False
        if tableau.terms.rule_of[term] < 0:
            return bool(size < plan.max_size)
        return bool(
            size + _size_of(walk, term) <= plan.max_size
            and not _touches(walk, term, NEEDS)
            and not _touches(walk, term, BARS)
        )
    if bits.contains(walk.forced, term) or _touches(walk, term, NEEDED_BY):
        return False
    if kind == CLASH:
        return _touches(walk, term, BARS)
    return bool(plan.ranking >= MOST_GAIN or size - _size_of(walk, term) >= plan.min_size)


@kernel
def slopes_after(walk: Walk, term: int) -> int:
    count = width(walk.tableau.terms, term)
    return int(walk.tableau.counts[RANK] + (-count if walk.tableau.inside[term] else count))


@kernel
def judged(objective: Objective, slopes: int, sse: float) -> float:
    """A fit's loss; where the criterion is undefined, worse than any other and ranked by SSE."""
    loss = loss_of(objective, slopes, sse)
    return _UNDEFINED + max(loss, -1e3) if math.isnan(objective.penalty[slopes]) else loss


@kernel
def _log_p(walk: Walk, slopes: int, sse: float) -> float:
    """The test of the current model against one with more or fewer slopes."""
    rank, now = walk.tableau.counts[RANK], walk.tableau.sums[SSE]
    error_df = walk.plan.total_df - max(rank, slopes)
    change, larger_sse = (now - sse, sse) if slopes > rank else (sse - now, now)
    return log_p_value(change, larger_sse, abs(slopes - rank), error_df)


@kernel
def _badness(walk: Walk, slopes: int, sse: float, ceiling: float) -> float:
    ranking = walk.plan.ranking
    if ranking == BY_CRITERION:
        return judged(walk.criterion, slopes, sse)
    if ranking == LEAST_GAIN:
        return -sse if sse < ceiling else 1.0
    if ranking == MOST_GAIN or walk.tableau.sums[SSE] == 0.0:  # a perfect fit has no F tests
        return sse
    log_p = _log_p(walk, slopes, sse)
    return log_p if slopes > walk.tableau.counts[RANK] else -log_p


@kernel
def best_move(walk: Walk, kind: int, barred: int, ceiling: float) -> int:
    """The best term to move, other than `barred`; or NONE. Its SSE is left in `walk.prices`.

    Ties go to the move that leaves fewer slopes, then earlier terms. Under LEAST_GAIN, the best SSE
    is the largest below `ceiling`.
    """
    tableau, prices, order = walk.tableau, walk.prices, walk.tableau.terms.narrowest
    least_gain = walk.plan.ranking == LEAST_GAIN
    # Between moves of one width the SSE nearly always decides, which spares most p-values.
    by_sse = not (
        least_gain or (walk.plan.ranking == BY_CRITERION and walk.criterion.shape == SAWA)
    )
    first, step = (0, 1) if kind == ENTRY else (len(order) - 1, -1)
    best, best_slopes, best_sse, least = NONE, -1, 0.0, math.inf
    tableau.counts[WORK] += 100 * len(order)
    for index in range(len(order)):
        term = order[first + step * index]
        prices[term] = math.nan
        if tableau.inside[term] == (kind == ENTRY) or term == barred:
            continue
        if not is_allowed(walk, kind, term):
            continue
        sse = prices[term] = sse_if_toggled(tableau, term)
        slopes = slopes_after(walk, term)
        if math.isnan(sse) or (by_sse and slopes == best_slopes and sse >= best_sse):
            continue
        badness = _badness(walk, slopes, sse, ceiling)
        if badness < least or best == NONE or (by_sse and slopes == best_slopes):
            best, best_slopes, best_sse, least = term, slopes, sse, badness
        if sse == 0.0 and not (least_gain and ceiling > 0.0):  # no later move can beat it
            break
    if best == NONE:
        return NONE
    tied_sse = best_sse * (1 + TIE_TOLERANCE)
    edge = least + TIE_TOLERANCE * best_sse
    if not least_gain:
        edge = least + abs(_badness(walk, best_slopes, tied_sse, ceiling) - least)
    for index in range(len(order)):
        term = order[first + step * index]
        sse = prices[term]
        if term == best:
            break
        if math.isnan(sse):
            continue
        slopes = slopes_after(walk, term)
        if by_sse and slopes == best_slopes:
            if sse <= tied_sse:
                return int(term)
        elif _badness(walk, slopes, sse, ceiling) <= edge:
            return int(term)
    return best


@kernel
def describe(walk: Walk, row: Floats, term: int, slopes: int, change: float, sse: float) -> None:
    """Fill in the F test of a term, given the slopes and SSE of the model that has it."""
    df, error_df = width(walk.tableau.terms, term), walk.plan.total_df - slopes
    row[F_VALUE] = change / df / (sse / error_df) if change > 0.0 else 0.0
    row[LOG_P] = log_p_value(change, sse, df, error_df)


@kernel
def record(walk: Walk, entered: int, removed: int, change: float, before: float) -> None:
    """Log the model. The last term to move changed the SSE by `change`, from `before`."""
    index, rank, sse = walk.progress[MODELS], walk.tableau.counts[RANK], walk.tableau.sums[SSE]
    row = walk.log[index]
    row[ENTERED], row[REMOVED], row[NEW_SLOPES], row[NEW_SSE] = entered, removed, rank, sse
    change = change if max(before, sse) > 0.0 else 0.0  # between perfect fits it is only rounding
    if entered != NONE:
        describe(walk, row, entered, rank, change, sse)
    elif removed != NONE:
        describe(walk, row, removed, slopes_after(walk, removed), change, before)
    bits.assign(walk.masks[index], walk.mask)
    walk.progress[MODELS] += 1
