"""The grammar's forms and telling words, which are model-written, in three splits that share none.

In a form, `{d}` is a direction and any other name in braces is a kind of telling word. A telling word is one that
says whether a way is good. Words such as "not", "the" and "corridor" tell nothing alone, and are in every split.
"""

from typing import NamedTuple


class Phrases(NamedTuple):
    words: dict[str, tuple[str, ...]]
    """The telling words, by kind."""
    right: tuple[str, ...]
    """Clauses that recommend a way. Some negate a bad word."""
    wrong: tuple[str, ...]
    """Clauses that warn against one. Some negate a good word."""
    fire: tuple[str, ...]
    pairs: tuple[str, ...]
    """How two clauses are joined."""
    corrections: tuple[str, ...]
    """How a speaker names the wrong way in `{said}`, and then the right one, `{meant}`."""


def _listed(text: str) -> tuple[str, ...]:
    return tuple(entry.strip() for entry in text.split("|"))


TRAINING = Phrases(
    words={
        # What a way is.
        "good": _listed(
            "safe | clear | right | good | open | best | quick | fine | easy | short | recommended | useful | ideal"
            "| usable | free | direct | wise | better | great | proper | helpful | reliable | preferred | fast"
            "| promising | accessible | suitable | okay | nice | convenient"
        ),
        "bad": _listed(
            "wrong | bad | blocked | useless | dangerous | closed | hopeless | unsafe | slow | worse | risky | locked"
            "| forbidden | pointless | awful | foolish | shut | fatal | poor | unusable | barred | worst | harmful"
            "| misleading | horrible | futile | unwise | broken | obstructed | nasty"
        ),
        # Where it leads.
        "goal": _listed(
            "the exit | the way out | safety | the street | fresh air | the main entrance | the open air | rescue"
            "| help | the front door | daylight | shelter | the assembly point | the courtyard | survival | refuge"
        ),
        "trap": _listed(
            "a dead end | a trap | trouble | a blank wall | a mistake | certain death | a waste of time | a maze"
            "| a detour | harm | a locked room | ruin | a hazard | failure | a barrier | doom"
        ),
        # What to do with it.
        "take": _listed("take | use | follow | choose | try | pick | go down | run along | head for | trust | enter"),
        "shun": _listed(
            "avoid | forget | ignore | skip | keep out of | stay away from | leave | beware of | reject | give up on"
            "| fear"
        ),
        "blaze": _listed("fire | a fire | flame | heat | a wall of flame | a fireball"),
    },
    right=_listed(
        "{d} is {good} | the {d} corridor is {good} | going {d} is {good} | the {good} way is {d}"
        "| it is {good} to the {d} | the way {d} looks {good} | the {d} side seems {good} | the {good} route runs {d}"
        "| {goal} is to the {d} | {goal} lies {d} | {d} leads to {goal} | the {d} corridor brings you to {goal}"
        "| you will find {goal} to the {d} | for {goal}, go {d} | going {d} means {goal} | to the {d} is {goal}"
        "| {take} the {d} corridor | {take} the way {d} | you should {take} the {d} route | please {take} the {d} hall"
        "| {d} is not {bad} | the {d} hall is not {bad} at all | the {d} route isn't {bad}"
        "| do not {shun} the {d} corridor"
    ),
    wrong=_listed(
        "{d} is {bad} | the {d} corridor is {bad} | going {d} is {bad} | the {bad} way is {d}"
        "| it is {bad} to the {d} | the way {d} looks {bad} | the {d} side seems {bad} | the {bad} route runs {d}"
        "| {trap} is to the {d} | {trap} lies {d} | {d} leads to {trap} | the {d} corridor brings you to {trap}"
        "| you will find {trap} to the {d} | going {d} means {trap} | to the {d} is {trap}"
        "| {shun} the {d} corridor | {shun} the way {d} | you should {shun} the {d} route | please {shun} the {d} hall"
        "| {d} is not {good} | the {d} hall is not {good} at all | the {d} route isn't {good}"
        "| {goal} is not to the {d} | {d} does not lead to {goal} | do not {take} the {d} corridor"
        "| never {take} the way {d} | don't {take} the {d} stairs | not the {d} stairs"
    ),
    fire=_listed(
        "there is {blaze} to the {d} | I saw {blaze} in the {d} corridor | {d} leads into {blaze}"
        "| {blaze} fills the {d} hall"
    ),
    pairs=_listed("{a}. {B} | {a}, and {b} | {a}; {b} | {a}, while {b} | listen, {a}. {B} | {a}. Also, {b}"),
    corrections=_listed(
        "{said}. No, I mean {meant} | {said}. Sorry, {meant} | {said}. Wait, make that {meant}"
        "| {said}. Correction: {meant}"
    ),
)

VALIDATION = Phrases(
    words={
        "good": _listed("sensible | perfect | favourable | swift | advisable | smart | decent | available"),
        "bad": _listed("hazardous | worthless | dreadful | sealed | stupid | prohibited | lethal | unsuitable"),
        "goal": _listed("the outdoors | salvation | the garden | a haven"),
        "trap": _listed("a catastrophe | a blind alley | an error | misery"),
        "take": _listed("select | prefer | hurry along | stick to"),
        "shun": _listed("dodge | refuse | sidestep | neglect"),
        "blaze": _listed("a furnace | a bonfire"),
    },
    right=_listed(
        "the {d} path is {good} | walking {d} would be {good} | the {good} choice is {d} | {goal} waits to the {d}"
        "| the {d} path ends in {goal} | {take} the {d} path | now {take} the path {d} | the {d} path is not {bad}"
    ),
    wrong=_listed(
        "the {d} path is {bad} | walking {d} would be {bad} | the {bad} choice is {d} | {trap} waits to the {d}"
        "| the {d} path ends in {trap} | {shun} the {d} path | the {d} path is not {good}"
        "| do not {take} the {d} path | {goal} does not lie {d}"
    ),
    fire=_listed("the {d} path is {blaze} | {blaze} roars to the {d}"),
    pairs=_listed("{a}, though {b} | {a}. Besides, {b}"),
    corrections=_listed("{said}. No, no, {meant} | {said}. Oops, I meant {meant}"),
)

EVALUATION = Phrases(
    words={
        "good": _listed(
            "correct | secure | excellent | passable | quickest | sound | superb | dependable | safest | viable"
        ),
        "bad": _listed(
            "deadly | incorrect | terrible | impassable | treacherous | fruitless | perilous | grim | disastrous"
            "| impossible"
        ),
        "goal": _listed("freedom | the outside | the escape door | the car park | sanctuary | the firefighters"),
        "trap": _listed("danger | a disaster | a cul-de-sac | a blunder | peril | an obstacle"),
        "take": _listed("opt for | aim for | rush down | rely on | hold to"),
        "shun": _listed("steer away from | shun | abandon | disregard | stay off"),
        "blaze": _listed("a blaze | an inferno | burning wreckage"),
    },
    right=_listed(
        "the {d} passage is {good} | heading {d} is {good} | the {good} direction is {d} | things are {good} to the {d}"
        "| {goal} can be reached to the {d} | the {d} passage gets you to {goal} | turn {d} for {goal}"
        "| {take} the {d} passage | you must {take} the passage {d} | the {d} passage is not {bad}"
    ),
    wrong=_listed(
        "the {d} passage is {bad} | heading {d} is {bad} | the {bad} direction is {d} | things are {bad} to the {d}"
        "| only {trap} can be reached to the {d} | the {d} passage gets you to {trap} | {shun} the {d} passage"
        "| you must {shun} the passage {d} | the {d} passage is not {good} | you must not {take} the {d} passage"
        "| heading {d} will not get you to {goal} | not the {d} passage"
    ),
    fire=_listed("{blaze} has taken the {d} passage | you would meet {blaze} to the {d}"),
    pairs=_listed("{a}, whereas {b} | {a}. Mind you, {b} | remember: {a}, and {b}"),
    corrections=_listed("{said}. Or rather, {meant} | {said}. Scratch that, {meant}"),
)
