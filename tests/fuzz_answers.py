"""Looks for answers that crash the parser or slow it: `python tests/fuzz_answers.py [COUNT [SEED]]`."""

import re
import sys
from random import Random
from time import process_time
from typing import NamedTuple

from answer_forms import FORMS, THOUGHTS, legal_actions, worlds

from rollout.prompts.text import Prompt, read_free

AWKWARD = ["\0", "\ud800", "\\", "\\u", "9" * 5000, "1e999", "[" * 300, "(" * 300, "{" * 300, "-" * 1500, "İ", "\u201c"]
AWKWARD += [
    "1+" * 4000,
    " ",
    "\n",
    "\r",
    "not ",
    " or ",
    "*",
    "{[]: 1}",
    "{**a}",
    "lambda",
    "...",
    "b'a'",
    "{1, 2}",
    "null",
]


class Report(NamedTuple):
    inputs: int
    worst_seconds: float
    worst_text: str


def _samples():
    actions = {(world.name, verb): (verb, arguments) for world, _, verb, arguments in legal_actions()}.values()
    return [*(form(*action) for form in FORMS.values() for action in actions), *map("".join, THOUGHTS)]


def _pieces(text):
    return re.findall(r"<[^<>]+>|\w+|\W", text)


def _timed(pairs):
    count, worst = 0, (0.0, "")
    for world, text in pairs:
        start = process_time()
        action = read_free(Prompt(world, ""), text).action
        worst = max(worst, (process_time() - start, text))
        assert world.parse_action(world.action_text(action)) == action, text
        count += 1
    return Report(count, *worst)


def fuzz(worlds, count, seed):
    """Real answers, with pieces cut out, swapped and put in."""
    random, samples = Random(seed), list(map(_pieces, _samples()))

    def mutated():
        pieces = list(random.choice(samples))
        for _ in range(random.randint(1, 4)):
            at, other = random.randrange(len(pieces) + 1), random.choice(samples)
            pieces[at : at + random.randint(0, 2)] = random.choice(
                [[], [random.choice(AWKWARD)], [random.choice(other)], other]
            )
        return "".join(pieces)

    return _timed((world, text) for text in (mutated() for _ in range(count)) for world in worlds)


def long_texts(count, seed, length):
    """The start of a real answer, and then a short run of its pieces over and over."""
    random, samples = Random(seed), list(map(_pieces, _samples()))
    for _ in range(count):
        pieces = random.choice(samples)
        at = random.randrange(len(pieces))
        unit = random.choice([random.choice(AWKWARD), "".join(pieces[at : at + random.randint(1, 8)]), "".join(pieces)])
        yield "".join(pieces[:at]) + unit * (length // len(unit)) + random.choice(["", "".join(pieces[at:])])


def _show(kind, report):
    print(f"{report.inputs} {kind}: at most {report.worst_seconds:.3f} s, for {report.worst_text[:100]!a}", flush=True)


if __name__ == "__main__":
    given = list(map(int, sys.argv[1:]))
    count, seed = [*given, *(20_000, 0)[len(given) :]]
    _show("mutated answers", fuzz(worlds(), count, seed))
    for share, length in ((20, 2**15), (500, 2**20)):
        texts = long_texts(count // share, seed, length)
        _show(f"texts of {length} characters", _timed((worlds()[at % 6], text) for at, text in enumerate(texts)))
