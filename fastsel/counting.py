"""How many subsets the constraints allow: for progress, and to refuse a search with no end."""

from decimal import Decimal

from fastsel.constraints import NO_RULE, Constraints, members

_MOST_STEPS = 50_000  # counting is #P-hard; past this, the rules left are ignored
_DEEPEST = 200


class SubsetCounter:
    """Counts by size, as polynomials: unrelated sets of terms multiply, and branches add."""

    def __init__(self, constraints: Constraints) -> None:
        self.constraints = constraints
        self.known: dict[tuple[int, int], list[int]] = {}
        self.steps = 0

    def total(self) -> int:
        return self.count(self.constraints.taken, self.constraints.free)

    def count(self, taken: int, free: int) -> int:
        return sum(self.by_size(taken, free).values())

    def by_size(self, taken: int, free: int) -> dict[int, int]:
        """The counts of the sizes that have any; too high if the rules are too tangled to count."""
        size = taken.bit_count()
        room = self.constraints.max_size - size
        counts = enumerate(self._by_size(free, room, 0) if room >= 0 else [], size)
        return {s: count for s, count in counts if count and s >= self.constraints.min_size}

    def _links(self, term: int, free: int) -> int:
        needs, bars, needed_by = self.constraints.rules.get(term, NO_RULE)
        return (needs | bars | needed_by) & free

    def _by_size(self, free: int, room: int, depth: int) -> list[int]:
        counts, plain = [1], free
        for term in self.constraints.rules if room else ():
            if plain >> term & 1 and self._links(term, free) and self._may_go_on(depth):
                related = self._related(term, free)
                plain &= ~related
                counts = _product(counts, self._branch(related, room, depth), room)
        return _product(counts, _binomials(plain.bit_count(), room), room)

    def _may_go_on(self, depth: int) -> bool:
        return self.steps < _MOST_STEPS and depth < _DEEPEST

    def _related(self, term: int, free: int) -> int:
        related, new = 0, 1 << term
        while new:
            related |= new
            for member in members(new):
                new |= self._links(member, free)
            new &= ~related
        return related

    def _branch(self, related: int, room: int, depth: int) -> list[int]:
        """Sum over which term is the first taken, trying the most linked first."""
        if (related, room) not in self.known:
            counts, free = [1] + [0] * min(room, related.bit_count()), related
            order = sorted(members(related), key=lambda t: -self._links(t, related).bit_count())
            for term in order:
                if free >> term & 1:
                    self.steps += 1
                    taken, rest = self.constraints.take(0, free, term)
                    if (size := (taken & free).bit_count()) <= room:
                        for more, count in enumerate(self._by_size(rest, room - size, depth + 1)):
                            counts[size + more] += count
                    free = self.constraints.skip(free, term)
            self.known[related, room] = counts
        return self.known[related, room]


def _binomials(n: int, most: int) -> list[int]:
    counts = [1]
    for size in range(min(n, most)):
        counts.append(counts[-1] * (n - size) // (size + 1))
    return counts


def _product(a: list[int], b: list[int], most: int) -> list[int]:
    result = [0] * min(len(a) + len(b) - 1, most + 1)
    for i, left in enumerate(a):
        for j, right in enumerate(b[: len(result) - i]):
            result[i + j] += left * right
    return result


def counted(count: int, noun: str) -> str:
    return f"{describe_count(count)} {noun}{'' if count == 1 else 's'}"


def describe_count(count: int) -> str:
    if count < 10**13:
        return f"{count:,}"
    return f"{Decimal(count):.1e}".replace("+", "")
