import pytest

from radcarve.language.grammar import mend_number


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("There is streaky opacities in the left lung base.", "There are streaky opacities in the left lung base."),
        ("There is a surgical clips.", "There are surgical clips."),
        ("There is no evidence of effusions.", None),
        ("There is an opacity and clips.", None),
        ("There is atelectasis at the bases.", None),
    ],
)
def test_number(written, mended):
    assert mend_number(written) == (mended or written)
