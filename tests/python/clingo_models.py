"""clingo as the oracle for programs that have no modal literals."""

import clingo


def stable_models(text):
    """Each as the set of its atoms."""
    control = clingo.Control(["0", "--warn=none"])
    control.add(text)
    control.ground()
    with control.solve(yield_=True) as handle:
        return [set(map(str, model.symbols(atoms=True))) for model in handle]
