"""Taking named findings out of what a sentence states."""

from collections.abc import Collection

from radcarve.language.editing.prose import tidy, without_clauses
from radcarve.language.reading import read
from radcarve.language.vocabulary import Vocabulary


def drop_findings(sentence: str, findings: Collection[str], vocabulary: Vocabulary) -> str:
    """The sentence without the clauses that state these findings, or "" where the cut would change the rest."""
    before = read(sentence, vocabulary)
    dropped = {
        at
        for at, claim in enumerate(before.claims)
        if any(mention.status != "absent" and mention.finding in findings for mention in claim.mentions)
    }
    if not dropped:
        return sentence
    # "Otherwise clear" means nothing once its exception is gone.
    dropped |= {at for at, claim in enumerate(before.claims) if claim.normal and claim.clause.excepts}
    text = tidy(without_clauses(sentence, [claim.clause for claim in before.claims], dropped))
    expected = {mention for at, claim in enumerate(before.claims) if at not in dropped for mention in claim.mentions}
    found = {mention for claim in read(text, vocabulary).claims for mention in claim.mentions}
    return text if found and found == expected else ""
