"""Random ground programs, and their world views straight from the definitions."""

from dataclasses import dataclass
from itertools import chain, combinations, product

ATOMS = "abcd"


def subsets(items):
    items = list(items)
    return [frozenset(c) for c in chain(*(combinations(items, n) for n in range(len(items) + 1)))]


@dataclass(frozen=True)
class Subjective:
    negated: bool
    operator: str
    inner_negations: int
    atom: str

    def holds(self, view):
        truths = [(self.atom in beliefs) != (self.inner_negations == 1) for beliefs in view]
        return (all if self.operator == "k" else any)(truths) != self.negated

    def __str__(self):
        return (
            f"{'not ' * self.negated}&{self.operator}{{{'not ' * self.inner_negations}{self.atom}}}"
        )


@dataclass(frozen=True)
class Rule:
    head: frozenset
    is_choice: bool
    positive: frozenset
    negative: frozenset
    subjective: tuple

    def fires(self, beliefs):
        return self.positive <= beliefs and not self.negative & beliefs

    def __str__(self):
        head = ";".join(sorted(self.head))
        body = [*sorted(self.positive), *(f"not {a}" for a in sorted(self.negative))]
        body = ", ".join([*body, *map(str, self.subjective)]) or "#true"
        return f"{{{head}}} :- {body}." if self.is_choice else f"{head} :- {body}."


def random_program(random):
    def some(*sizes):
        return frozenset(random.sample(ATOMS, random.choice(sizes)))

    def subjective():
        return Subjective(
            random.random() < 0.3,
            random.choice("kkm"),
            random.choice([0, 0, 0, 0, 1, 2]),
            random.choice(ATOMS),
        )

    rules = []
    for _ in range(random.randint(1, 6)):
        head = some(0, 1, 1, 1, 1, 1, 2, 2)
        modal = tuple(subjective() for _ in range(random.choice([0, 0, 1, 1, 2])))
        rules.append(
            Rule(
                head, bool(head) and random.random() < 0.15, some(0, 0, 1), some(0, 0, 0, 1), modal
            )
        )
    return rules


def stable_models(rules):
    def satisfies(here, there):
        for rule in rules:
            if rule.positive <= here and not rule.negative & there:
                holds = rule.head & there <= here if rule.is_choice else rule.head & here
                if not holds:
                    return False
        return True

    return [m for m in subsets(ATOMS) if [h for h in subsets(m) if satisfies(h, m)] == [m]]


def is_founded(rules, view):
    def is_supported(part, beliefs, doubted):
        return any(
            rule.head & part
            and rule.fires(beliefs)
            and not rule.positive & part
            and (rule.is_choice or not (rule.head - part) & beliefs)
            and all(s.holds(view) for s in rule.subjective)
            and not any(Subjective(False, "k", 0, a) in rule.subjective for a in doubted)
            for rule in rules
        )

    for doubted in subsets(ATOMS)[1:]:
        parts = [
            x for i in view for x in subsets(i & doubted)[1:] if not is_supported(x, i, doubted)
        ]
        if frozenset().union(*parts) == doubted:
            return False
    return True


def world_views(rules, semantics):
    """Each as its known and its possible atoms."""
    modal = [rule for rule in rules if rule.subjective]
    found = set()
    for kept in product([False, True], repeat=len(modal)):
        reduct = [r for r in rules if not r.subjective] + [
            r for r, k in zip(modal, kept, strict=True) if k
        ]
        view = stable_models(reduct)
        reproduced = view and kept == tuple(all(s.holds(view) for s in r.subjective) for r in modal)
        if reproduced and (semantics == "g91" or is_founded(rules, view)):
            found.add(frozenset(view))
    return sorted((sorted(frozenset.intersection(*v)), sorted(frozenset.union(*v))) for v in found)
