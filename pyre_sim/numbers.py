"""Numbers as words, which take fewer tokens than digits."""

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBERS = (
    *_SMALL.split(),
    *(f"{tens}-{unit}".removesuffix("-zero") for tens in _TENS.split() for unit in _SMALL.split()[:10]),
)


def in_words(count: int) -> str:
    return NUMBERS[count] if count < len(NUMBERS) else "a hundred or more"


def counted(count: int, noun: str) -> str:
    return f"one {noun}" if count == 1 else f"{in_words(count)} {noun}s"
