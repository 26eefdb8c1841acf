"""A message as English sentences, in the wording of its episode's split."""

from random import Random

from pyre_sim.pyre.memo import memoised
from pyre_sim.pyre.state import DIRECTIONS
from pyre_sim.streams import STREAM_BITS, Stream
from pyre_sim.voices import phrases
from pyre_sim.voices import sources as s

SPLITS = {"training": phrases.TRAINING, "validation": phrases.VALIDATION, "evaluation": phrases.EVALUATION}
OPENINGS = {
    s.SIGN: "A sign reads",
    s.OLD_SIGN: "A faded sign reads",
    s.CALM_PERSON: "Someone says",
    s.FRIGHTENED_PERSON: "Someone screams",
    s.ANNOUNCEMENT: "A loudspeaker says",
}
CORRECTED_SHARE = 0.25
"""Of the remarks in which a person names a wrong way and then a right one."""


def split_of(seed: int) -> str:
    """Held-out episodes have held-out wording."""
    held_out: dict[int, str] = {Stream.VALIDATION: "validation", Stream.EVALUATION: "evaluation"}
    return held_out.get(seed >> STREAM_BITS, "training")


def _pick(options: tuple[str, ...], draws: Random) -> str:
    # Of Random's methods, only this one is promised to give the same numbers in every Python.
    return options[int(draws.random() * len(options))]


def _capitalised(text: str) -> str:
    """A direction keeps its small letter, so that it is always spelt as its label is."""
    return text if text.startswith(DIRECTIONS) else text[0].upper() + text[1:]


def _clause(wording: phrases.Phrases, way: int, verdict: int, draws: Random) -> str:
    form = _pick((wording.right, wording.wrong, wording.fire)[verdict], draws)
    words = {kind: _pick(options, draws) for kind, options in wording.words.items()}
    return form.format(d=DIRECTIONS[way], **words)


@memoised
def sentence(split: str, source: int, ways: tuple[int, int], verdicts: tuple[int, int], key: int) -> str:
    """`key` decides the forms and the words."""
    wording, draws = SPLITS[split], Random(key)
    speaks = source in (s.CALM_PERSON, s.FRIGHTENED_PERSON)
    if ways[1] == s.NO_WAY:
        text = _clause(wording, ways[0], verdicts[0], draws)
    elif speaks and verdicts == (s.WRONG, s.RIGHT) and draws.random() < CORRECTED_SHARE:
        said = _clause(wording, ways[0], s.RIGHT, draws)
        text = _pick(wording.corrections, draws).format(said=said, meant=DIRECTIONS[ways[1]])
    else:
        first, second = (_clause(wording, way, verdict, draws) for way, verdict in zip(ways, verdicts, strict=True))
        text = _pick(wording.pairs, draws).format(a=first, b=second, B=_capitalised(second))
    return f'{OPENINGS[source]}: "{_capitalised(text)}."'
