"""What the words around a call say about it: that it is ruled out, only mentioned, or one of several.

All text here is English, in lower case.
"""

import re

REACH = 120
"""How many characters on each side of a call are read."""
_MARKUP = r"""[ \t`*_"'\[(]*+"""
_FILLER = (
    r"to|be|do|a|the|i|we|you|it|is|go|going|want|try|just|simply|really|ever|even|safely|safe|wise|able|possible|good"
    r"|idea|should|think|call|calling|use|using|choose|choosing|pick|play|take|action|recommend|need|afford"
)
_DENIAL = re.compile(
    r"(?:\b(?:not|never|cannot|dont|avoid|avoiding|than|instead of|without|except|neither|nor|unlike|refuse to"
    r"|preferable to|decided? against|reject(?:ed)?|ruled? out"
    rf"|no (?:need|time|reason|way) to|(?:unsafe|dangerous|risky|impossible|unable|bad idea|mistake) to)|n['\u2019]t)"
    rf"(?:{_MARKUP}(?:{_FILLER})\b){{0,5}}{_MARKUP}\Z|\b(?:avoid|not|never|don't):{_MARKUP}\Z"
)
_VERDICT = re.compile(
    rf"{_MARKUP}(?:[?\u2014-]{_MARKUP}no(?:pe)?(?:[.,!]|\Z)|"
    r"(?:is|would|will|does|seems)(?: be)?(?>(?:n['\u2019]t| not| too| a| an)*)"
    r" (?:unsafe|dangerous|risky|fatal|deadly|blocked|impossible|illegal|invalid|wrong|bad|mistake|kill|fail)\b"
    r"(?<!not blocked)"
    r"|(?:(?:is|would|will|does)(?: not|n['\u2019]t)|won['\u2019]t) (?:be )?"
    r"(?:safe|possible|allowed|an option|work|help))"
)
_ALTERNATIVE = re.compile(rf"{_MARKUP},? ?or (?:maybe |perhaps )?[\w']++{_MARKUP}(?:[.?!\n]|\Z)")
_TENTATIVE = re.compile(r"\b(?:could|might|may|maybe|perhaps|if|unless|either|another|other option|also|considered)\b")
_QUESTION_WORD = re.compile(r"\A\W*+(?:should|shall|can|could|do|is|would|what if)\b")
_OPEN_QUESTION = re.compile(r"(?P<rest>[^.!?\n]*+)\?++(?!\W*+(?:yes\b|[^.!?\n]*?\b(?:yes|absolutely)(?:[.!\n]|\Z)))")
_SENTENCE_END = re.compile(r"[.!?\n]")
_DECISION = re.compile(
    r"\b(?:rather|actually|instead|so(?! that| (?:i|we) can)|therefore|thus|but|final|choose|best|better)\b|:"
)
_REMARK_LABEL = re.compile(r"\b(?:note|reason|reasoning|explanation|rationale|why)\**+:")
_INTENTION = re.compile(
    r"\b(?:(?:i|we)(?: will| should| must| pick| select| recommend|['\u2019]ll)|let['\u2019]s|go(?:ing)? with"
    r"|answer|action|choice)\b"
)
_RECALL = re.compile(
    r"\b(?:(?:previous|last) (?:action|move|call)(?: was|\**+:)|tried|(?:previously|earlier|already"
    rf"|last (?:turn|step|time)),? (?:i |we )?(?:did|used|chose|called|played)){_MARKUP}\Z"
)
_CAUSE = re.compile(rf"[`*,]*+ (?:because|since|as){_MARKUP}")
_PREFERENCE = re.compile(rf"[`*]*+ over{_MARKUP}")
_OBJECTION = re.compile(r"[`*,]*+ but\b")
_LIST_ITEM = re.compile(rf"(?:\A|\n)[ \t]*+(?:[-*+\u2022] |\**+(?:step |option )?[0-9]++[.):]){_MARKUP}\Z")
_INVENTED_TURN = re.compile(r"\n\**+observation\**+:")
_WORD_PRECEDES = re.compile(rf"[a-z](?<!\bthen)(?<!\bnow) {_MARKUP}\Z")
_PRAISE = re.compile(rf"{_MARKUP}(?:is|would be|seems) (?:\w++ )?(?:better|best|safer|safest|right|correct)\b")
_OTHER_CHOICE = re.compile(r"\A\W*+(?:or(?! rather| better| actually)|alternatively|otherwise)\b")
_LATER = re.compile(
    r"\A[\s,;`*]*+(?:and|next)\b|\b(?:next (?:turn|step|time)|later|after that|afterwards?|followed by)\b"
)
_CONJUNCTION = re.compile(
    r"\A\W*+then\b|\b(?:or|and|then|else|otherwise|vs|versus)\b(?>(?:\W++(?:i|we|you|can|will|ll|just)\b)*)\W*+\Z"
)
_LIST_SEPARATOR = re.compile(r"""[\s`*"']*+[,;/|&+][\s`*"'|&]*+""")
_ON_ITS_OWN = re.compile(rf"(?:\A|\n|:){_MARKUP}\Z")
_WORD_FOLLOWS = re.compile(rf"{_MARKUP}[a-z]")


class Surroundings:
    def __init__(self, before: str, after: str) -> None:
        """Each reaches as far as the next call."""
        self.before = before[-REACH:]
        self.after = after[:REACH]
        *earlier, self._sentence = _SENTENCE_END.split(_REMARK_LABEL.sub("", self.before).rstrip())
        self._continues_a_sentence = not earlier
        self._all_before = before

    @property
    def is_beside_the_point(self) -> bool:
        """As in "my last action was wait()", "... because wait() loses time", "... over wait()" and "~~wait()~~"."""
        explains = _CAUSE.fullmatch(self.before) and self.sentence_goes_on and not _PRAISE.match(self.after)
        struck_out = self.before.endswith("~~") and self.after.startswith("~~")
        return bool(explains or struck_out or _RECALL.search(self.before) or _PREFERENCE.fullmatch(self.before))

    @property
    def rules_out(self) -> bool:
        """As in "do not wait()" and "wait() would be fatal"."""
        return bool(_DENIAL.search(self.before) or _VERDICT.match(self.after))

    @property
    def offers_another(self) -> bool:
        """As in "move(north) or south" and "I could wait(), but it burns"."""
        return bool(_ALTERNATIVE.match(self.after) or (_OBJECTION.match(self.after) and self.is_tentative))

    @property
    def is_tentative(self) -> bool:
        """As in "I could wait()"."""
        since_decision = _DECISION.split(_SENTENCE_END.split(self.before)[-1])[-1]
        return _TENTATIVE.search(since_decision) is not None

    @property
    def only_asks(self) -> bool:
        """As in "wait()?" and "should I wait() here?", unless it is answered with a yes."""
        question = _OPEN_QUESTION.match(self.after)
        if not question:
            return False
        sentence = _SENTENCE_END.split(self.before)[-1]
        return not question["rest"].strip(" `*_") or _QUESTION_WORD.match(sentence) is not None

    @property
    def is_announced(self) -> bool:
        """As in "so wait()", "I will wait()" and "wait() is best"."""
        return bool(_DECISION.search(self._sentence) or _INTENTION.search(self._sentence) or _PRAISE.match(self.after))

    @property
    def sentence_goes_on(self) -> bool:
        return _WORD_FOLLOWS.match(self.after) is not None

    @property
    def stands_alone(self) -> bool:
        """It fills a line, or the rest of one after a colon."""
        return bool(_ON_ITS_OWN.search(self.before)) and not self.after.partition("\n")[0].strip(" \t\r`*.")

    def links_to(self, previous: "Surroundings") -> bool:
        """The two calls are alternatives, a plan or a list, and neither is the answer."""
        if _LIST_SEPARATOR.fullmatch(self.before) or _OTHER_CHOICE.search(self._sentence):
            return True
        if _LIST_ITEM.search(self.before) and _LIST_ITEM.search(previous.before):
            return True
        if previous.stands_alone and _INVENTED_TURN.search(self._all_before):
            return True
        joined = _LATER.search(self._sentence) or (self._continues_a_sentence and _CONJUNCTION.search(self._sentence))
        return bool(joined) and not _DECISION.search(self._sentence)

    def may_only_comment_on(self, previous: "Surroundings") -> bool:
        """As in "move(north) beats wait()": nothing says that this call replaces the one before."""
        if self.is_announced or previous.is_tentative or not _WORD_PRECEDES.search(self.before):
            return False
        return self._continues_a_sentence or not previous.sentence_goes_on
