"""Safety rule 3: claim nothing that one image cannot show."""

from dataclasses import replace

from radcarve.language.editing import REDACTED, clean
from radcarve.language.reading import read
from radcarve.language.vocabulary import Vocabulary
from radcarve.safety.ledger import Ledger, Line, normalised


def hold_to_one_image(line: Line, vocabulary: Vocabulary, ledger: Ledger) -> Line:
    def stated(text: str) -> set[str]:
        return {mention.finding for mention in read(text, vocabulary).positives}

    text = clean(line.text, vocabulary)
    if REDACTED in text:
        return ledger.edit(line, "", "redaction", review=bool(stated(line.text) | stated(text)))
    if normalised(text) == normalised(line.text):
        return replace(line, text=text)
    return ledger.edit(line, text, "single-image", review=bool(stated(line.text) - stated(text)))
