from radcarve_training.data.sample import Statement
from radcarve_training.data.supervision import build_units, merge_statements, unbound_units

RIGHT, LEFT, HEART = "right lung", "left lung", "cardiac silhouette"
MEDIASTINUM, UPPER, ARCH = "mediastinum", "upper mediastinum", "aortic arch"

# The paper's Table 7.
S1, S2 = "The lungs are clear.", "No signs of pneumonia or CHF."
S3, S4 = "Cardiomediastinal silhouette appears normal.", "The aorta is slightly unfolded."
EXAMPLE = [
    Statement(text=S1, regions=(RIGHT, LEFT)),
    Statement(text=S2, regions=(RIGHT, LEFT, HEART)),
    Statement(text=S3, regions=(MEDIASTINUM, UPPER, HEART)),
    Statement(text=S4, regions=(MEDIASTINUM, ARCH)),
]


def table(units):
    return [(set(unit.regions), list(unit.statements)) for unit in units]


def test_worked_example():
    assert table(build_units(EXAMPLE)) == [
        ({RIGHT, LEFT}, [S1, S2]),
        ({RIGHT, LEFT, HEART}, [S1, S2, S3]),
        ({UPPER, HEART}, [S2, S3]),
        ({ARCH}, [S4]),
    ]


def test_worked_example_without_pruning():
    assert table(build_units(EXAMPLE, rules=()))[2:] == [
        ({MEDIASTINUM, UPPER, HEART}, [S2, S3, S4]),
        ({MEDIASTINUM, ARCH}, [S3, S4]),
    ]


def test_worked_example_as_single_regions():
    units = {region: list(unit.statements) for unit in unbound_units(EXAMPLE, merge=False) for region in unit.regions}
    assert units == {RIGHT: [S1, S2], LEFT: [S1, S2], HEART: [S2, S3], MEDIASTINUM: [S3, S4], UPPER: [S3], ARCH: [S4]}


def test_worked_example_as_merged_overlaps():
    everything = {RIGHT, LEFT, HEART, MEDIASTINUM, UPPER, ARCH}
    assert table(unbound_units(EXAMPLE, merge=True)) == [(everything, [S1, S2, S3, S4])]
    assert [texts for _, texts in table(unbound_units(EXAMPLE[::3], merge=True))] == [[S1], [S4]]


def test_a_target_takes_statements_by_their_unpruned_sets():
    base = Statement(text="Left basilar opacity.", regions=(LEFT, "left lower lung zone"))
    both = Statement(text="No pneumothorax.", regions=(RIGHT, LEFT))
    assert table(build_units([base, both])) == [
        ({"left lower lung zone"}, [base.text]),
        ({RIGHT, LEFT}, [base.text, both.text]),
    ]


def test_units_whose_pruned_sets_coincide_stay_two():
    statements = [Statement(text="A.", regions=(MEDIASTINUM, ARCH)), Statement(text="B.", regions=(ARCH,))]
    assert table(build_units(statements)) == [({ARCH}, ["A.", "B."])] * 2


def test_equal_phrases_merge_under_their_first_spelling():
    phrases = [("No  effusion..", RIGHT), ("Cardiomegaly.", HEART), ("no effusion", LEFT), (" . ", ARCH)]
    merged = merge_statements(Statement(text=text, regions=(region,)) for text, region in phrases)
    assert [(each.text, each.regions) for each in merged] == [
        ("No  effusion..", (RIGHT, LEFT)),
        ("Cardiomegaly.", (HEART,)),
    ]


def test_a_statement_with_no_region_makes_no_unit():
    assert build_units([Statement(text="Thank you.", regions=())]) == []
