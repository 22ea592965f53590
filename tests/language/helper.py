from radcarve.language.reading import read
from radcarve.language.vocabulary import load_vocabulary

VOCABULARY = load_vocabulary()
MARKS = {"present": "+", "possible": "?", "absent": "-"}


def said(sentence, vocabulary=VOCABULARY):
    """A sentence's mentions in short: {"+left pleural effusion", "-pneumothorax"}."""
    mentions = read(sentence, vocabulary).mentions
    return {MARKS[each.status] + " ".join(filter(None, (each.side, each.finding))) for each in mentions}
