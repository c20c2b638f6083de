"""eclingo's method on clingo's package: generate a candidate, then test it by its consequences."""

import re

import clingo

_SUBJECTIVE = re.compile(r"&k\{(not )?(-?)([^}]*)\}")


def _with_guesses(program: str) -> str:
    """Turns each &k{L} into an atom that is free wherever the rule's domain atoms hold."""

    def guess(match: re.Match[str]) -> str:
        return f"{'never' if match[1] else 'always'}({match[2]}{match[3]})"

    lines = []
    for line in program.splitlines():
        lines.append(_SUBJECTIVE.sub(guess, line))
        domain = ", ".join(re.findall(r"\w+\(\w\)", line.rpartition("}")[2]))
        for match in _SUBJECTIVE.finditer(line):
            lines.append(f"{{ {guess(match)} }} :- {domain}.")
            # The candidate's own belief set must bear it out.
            lines.append(f":- {guess(match)}, {'' if match[1] else 'not '}{match[2]}{match[3]}.")
    return "\n".join(lines)


def _ground(program: str, *arguments: str) -> clingo.Control:
    control = clingo.Control(["--models=0", "--warn=none", *arguments])
    control.add("base", [], program)
    control.ground([("base", [])])
    return control


def _consequences(control: clingo.Control, mode: str, assumed: list[int]) -> set[clingo.Symbol]:
    control.configuration.solve.enum_mode = mode
    with control.solve(assumed, async_=True) as search:
        search.wait()
        last = search.last()
        return set(last.symbols(shown=True)) if last else set()


def first_world_view(program: str, presolve: bool) -> tuple[set[clingo.Symbol], int]:
    """What is known of the atoms under &k, and how many candidates it took."""
    guessing = _with_guesses(program)
    generator = _ground(guessing + "#project always/1. #project never/1.", "--project")
    # Without the constraints on guesses, the tester sees every belief set of the reduct.
    reduct = re.sub(r"(?m)^:- (always|never)\(.*$", "", guessing)
    shown = {
        (m[2], m[3].partition("(")[0], m[3].count(",") + ("(" in m[3]))
        for m in _SUBJECTIVE.finditer(program)
    }
    tester = _ground(
        reduct + "".join(f"#show {sign}{name}/{arity}." for sign, name, arity in shown)
    )
    guesses = [
        (
            atom.literal,
            tester.symbolic_atoms[atom.symbol].literal,
            name == "always",
            atom.symbol.arguments[0],
        )
        for name in ("always", "never")
        for atom in generator.symbolic_atoms.by_signature(name, 1)
    ]
    # What holds whatever is guessed is known. That pays on some programs, and costs on others.
    certain = _consequences(tester, "cautious", []) if presolve else set()
    settled = [own for own, _, always, atom in guesses if always and atom in certain]
    with generator.solve(settled, yield_=True) as candidates:
        for count, candidate in enumerate(candidates, 1):
            truths = [candidate.is_true(guess[0]) for guess in guesses]
            assumed = [
                guess[1] if truth else -guess[1]
                for guess, truth in zip(guesses, truths, strict=True)
            ]
            known = _consequences(tester, "cautious", assumed)
            pairs = list(zip(guesses, truths, strict=True))
            if any(always and (atom in known) != truth for (*_, always, atom), truth in pairs):
                continue
            possible = _consequences(tester, "brave", assumed)
            if all(
                always or (atom not in possible) == truth for (*_, always, atom), truth in pairs
            ):
                return known, count
    raise ValueError("the program has no world view")
