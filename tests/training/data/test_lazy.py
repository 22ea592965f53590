import pytest

from radcarve_training.data.corpus import first_values
from radcarve_training.data.lazy import chunks, joined, selected, spooled


def test_lazy_sequences_read_as_lists_do():
    items = joined(spooled("ab"), [], selected(str.isupper, spooled("cDEf")))
    assert (list(items), items[-1], list(items[1::2])) == (["a", "b", "D", "E"], "E", ["b", "E"])
    assert list(chunks(items, 3)) == [["a", "b", "D"], ["E"]]
    assert not spooled([])
    with pytest.raises(IndexError):
        items[4]


def test_the_first_value_stands():
    with first_values() as first:
        assert [first("a\udce9", "1"), first("b", "2"), first("a\udce9", "3")] == ["1", "2", "1"]
