"""Safety rule 3: claim nothing that one image cannot show."""

from dataclasses import replace

from radcarve.language.editing import REDACTED, clean
from radcarve.language.reading import read
from radcarve.language.vocabulary import Vocabulary
from radcarve.reporting.draft import Draft, Ledger, normalised


def hold_to_one_image(draft: Draft, vocabulary: Vocabulary, ledger: Ledger) -> Draft:
    def stated(text: str) -> set[str]:
        return {mention.finding for mention in read(text, vocabulary).positives}

    text = clean(draft.text, vocabulary)
    if REDACTED in text:
        return ledger.edit(draft, "", "redaction", review=bool(stated(draft.text) | stated(text)))
    if normalised(text) == normalised(draft.text):
        return replace(draft, text=text)
    return ledger.edit(draft, text, "single-image", review=bool(stated(draft.text) - stated(text)))
