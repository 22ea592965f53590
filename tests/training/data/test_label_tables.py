"""A user's own table of labels and boxes."""

import pytest

from radcarve.cli import main
from radcarve_training.data.sample import FindingLabel
from tests.phantoms import phantom
from tests.training.data.published_files import write

YES, NO = FindingLabel(present=True), FindingLabel(present=False)


@pytest.fixture
def table(tmp_path):
    for seed, name in enumerate("abc"):
        write(tmp_path / f"images/{name}.png", phantom(seed)[0])

    def save(*lines):
        write(tmp_path / "labels.csv", lines)
        return tmp_path / "labels.csv"

    return save


def findings(prepared):
    return {sample.image.stem: sample.findings for sample in prepared[0].values()}


@pytest.mark.parametrize(
    ("yes", "no", "unknown"),
    [("1", "0", ""), ("1.0", "0.0", "-1.0"), ("Yes", "NO", "uncertain"), ("TRUE", "FALSE", "NaN")],
)
def test_a_column_for_each_finding(prepare, table, yes, no, unknown):
    lines = ["File Name,View Position,Ward,Effusion,PTX", f"a,pa,3b,{yes},{unknown}", f"b.png,AP,,{no},left"]
    prepared = prepare("labels", table(*lines))
    assert findings(prepared) == {
        "a": {"pleural effusion": YES},
        "b": {"pleural effusion": NO, "pneumothorax": FindingLabel(present=True, side="left")},
    }
    assert [sample.attributes for sample in prepared[0].values()] == [{"view": "PA", "ward": "3b"}, {"view": "AP"}]


@pytest.mark.parametrize(
    ("header", "box"),
    [
        ("x,y,w,h", "32,16,32,48"),
        ("x_min,y_min,x_max,y_max", "32,16,64,64"),
        ("x1,y1,x2,y2", '"32,0",16,64,64'),
        ("x0,y0,x1,y1", "0.25,0.125,0.5,0.5"),
    ],
)
def test_a_row_for_each_box(prepare, table, header, box):
    source = table(f"image,finding,{header}", f"a,Mass,{box}", "b,No finding,,,,", "a,Effusion,,,,", "c,Nodule,,,,")
    mass = FindingLabel(present=True, boxes=[(32, 16, 64, 64)])
    assert findings(prepare("labels", source)) == {
        "a": {"nodule or mass": mass, "pleural effusion": YES},
        "b": {"nodule or mass": NO, "pleural effusion": NO},
        "c": {"nodule or mass": YES},
    }
    exhaustive = findings(prepare("labels", source, "--exhaustive"))
    assert exhaustive["a"]["nodule or mass"].complete and not exhaustive["a"]["pleural effusion"].complete
    assert exhaustive["c"] == {"nodule or mass": YES, "pleural effusion": NO}


@pytest.mark.parametrize("mark", ".,")
def test_the_tables_other_numbers_show_that_a_mark_is_a_decimal_one(prepare, table, mark):
    lines = ["image;finding;x;y;w;h", "a;mass;1.250;8;16;16", "b;mass;32.250;8;16;16"]
    found = findings(prepare("labels", table(*(line.replace(".", mark) for line in lines))))
    assert [found[name]["nodule or mass"].boxes for name in "ab"] == [((1.25, 8, 17.25, 24),), ((32.25, 8, 48.25, 24),)]


@pytest.mark.parametrize("folder", ["", "images/"])
def test_a_copy_in_another_format_is_found_but_takes_no_box_in_the_originals_pixels(prepare, table, tmp_path, folder):
    for name in "cde":
        write(tmp_path / f"images/{name}.jpg", phantom(0)[0])
    lines = ["c.png,mass,8,8,8,8", "d.png,mass,0.25,0.25,0.25,0.25", "e.png,mass,8,8,8,8"]
    samples, skipped = prepare("labels", table("image,finding,x,y,w,h", *(folder + line for line in lines)))
    assert list(samples) == ["images/c.png", "images/d.jpg"]
    assert samples["images/d.jpg"].findings["nodule or mass"].boxes == ((32, 32, 64, 64),)
    assert "may be of another size" in skipped[f"{folder}e.png"]
    samples, _ = prepare("table", table("image,report", f"{folder}d.png,Edema."))
    assert list(samples) == ["images/d.jpg"]


def test_a_data_frames_missing_value_is_no_attribute(prepare, table):
    samples = prepare("labels", table("image,view,age,edema", "a,NaN,#N/A,1", "b,pa,54,0"))[0].values()
    assert [sample.attributes for sample in samples] == [{}, {"view": "PA", "age": "54"}]


def test_a_family_or_a_lung_is_absent_only_when_all_of_it_is(prepare, table, capsys):
    header = "image,pneumonia,nodule,mass,left effusion,right effusion,edema"
    assert findings(prepare("labels", table(header, "a,0,0,0,0,0,", "b,0,0,,0,,0", "c,1,0,1,0,1,"))) == {
        "a": {"nodule or mass": NO, "pleural effusion": NO},
        "b": {"edema": NO},
        "c": {"opacity": YES, "nodule or mass": YES, "pleural effusion": FindingLabel(present=True, side="right")},
    }
    printed = capsys.readouterr().out
    assert "'pneumonia' counts as opacity" in printed and "No image is known to be free of opacity" in printed


def test_people_overrule_mined_labels(prepare, table):
    source = table("image,labelled by,edema,effusion", "a,people,0,", "a,,1,1", "b,people,,", "b,,0,")
    assert findings(prepare("labels", source, "--mined")) == {
        "a": {"edema": NO, "pleural effusion": FindingLabel(present=True, source="mined")},
        "b": {"edema": FindingLabel(present=False, source="mined")},
    }


def test_a_finding_outside_the_vocabulary_gets_advice_until_it_is_added(prepare, table, tmp_path, capsys):
    source = table("image,edema,pneumotorax,lung cyst", "a,1,1,0")
    assert findings(prepare("labels", source)) == {"a": {"edema": YES}}
    assert "'pneumotorax' (did you mean 'pneumothorax'?) is no finding" in capsys.readouterr().out
    write(tmp_path / "more.yaml", ["findings: {lung cyst: {terms: [lung cyst], regions: [lung]}}"])
    assert findings(prepare("labels", source, "--vocabulary", tmp_path / "more.yaml"))["a"]["lung cyst"] == NO


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["image,finding", "a,Kardiomegalie"], "'kardiomegalie' (did you mean 'cardiomegaly'?)"),
        (["image,ward", "a,3"], "names no finding"),
        (["image,edema,x,y,w,h", "a,1,1,1,9,9"], "no `finding` column"),
        (["image,edema"], "the source has no rows"),
        (["image,edema", "a,2"], "edema is '2' in row 2"),
        (["image,edema", "a,"], "none of its findings is known"),
        (["image,edema", "a,1", "a,0"], "both present and absent"),
        (["image,edema,view", "a,1,Lateral"], "a lateral view"),
        (["image,edema,split", "a,1,train", "a,1,test"], "more than one split"),
        (["image,finding,side", "a,mass,up"], "the side is 'up'"),
        (["image,finding,x,y,w,h", "a,mass,500,500,90,90"], "not within 128 by 128 pixels"),
        (["image,finding,x,y,w,h", 'a,mass,"1,024",5,9,9'], "may mark thousands or decimals"),
        (["image;finding;x;y;w;h", "a;mass;5;1.200;9;9"], "y is '1.200' in row 2, whose '.' may mark thousands"),
        (["image;finding;x;y;w;h", "a;mass;5;1.200;40,5;9"], "may mark thousands or decimals"),
        (["image,finding,x,y,w,h", "a,mass|edema,5,5,9,9"], "needs exactly one finding"),
        (["image,finding,present,x,y,w,h", "a,mass,no,5,5,9,9"], "says that it is absent"),
    ],
)
def test_a_bad_table_is_explained(table, tmp_path, capsys, lines, cause):
    assert main(["prepare", "labels", str(table(*lines)), "-o", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
