"""Writes stored.tar.xz: what a user of commit 41a398e has on disk, made by that commit's own commands.

It was the second commit to be released as 0.1.0. This runs against it alone, and should never need to run again:

    git worktree add ../release 41a398e && PYTHONPATH=$PWD/../release python tests/compatibility/v0_1b/write.py

The images are drawn, and every label and signed report is made by this script.
"""

import contextlib
import csv
import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

import numpy as np
import torch
import yaml
from PIL import Image
from pydicom import uid
from tests.monai_app.node.peers import Pacs, Site, save, wait_for
from tests.monai_app.node.reporting_systems import Ris
from transformers import Dinov2Config, Dinov2Model

import radcarve
from tests.compatibility.v0_1 import write as first
from tests.compatibility.v0_1.write import chest, dicom, run, write_table
from tests.label_app.server import Server

HERE = first.HERE = Path(__file__).resolve().parent
FORMATS = "json,sr,sc,html,png,txt,fhir,hl7,not_analysed"


def exam(name, *indices, **attributes):
    """The frontals of one study."""
    shared = {"StudyInstanceUID": uid.generate_uid(), "AccessionNumber": name, "PatientSex": "F", "PatientAge": "061Y"}
    images = [dicom(index, noisy=False, SeriesNumber=1, InstanceNumber=n) for n, index in enumerate(indices, 1)]
    for image in images:
        image.update(shared | {"PatientID": f"PHANTOM-{name}"} | attributes)
    return images


def write_corpora():
    Path("images").mkdir()
    reports, labels = [], []
    for index in range(32):
        image, mask, text = chest(index)
        Image.fromarray(image).save(f"images/{index}.png", optimize=True)
        Image.fromarray(mask).save(f"images/{index}-mask.png", optimize=True)
        named = [f"{index}.png", "train" if index < 24 else "val"]
        reports.append([*named, f"{index}-mask.png", text])
        if index % 4 > 1:
            rows, columns = np.nonzero((image > 195) & (mask < 3) & (mask > 0))
            labels.append([*named, "opacity", 1, columns.min(), rows.min(), columns.max(), rows.max()])
        else:
            labels.append([*named, "opacity", 0, "", "", "", ""])
    write_table("images/index.csv", ["image", "split", "mask", "findings"], *reports)
    write_table("images/labels.csv", ["image", "split", "finding", "value", "x0", "y0", "x1", "y1"], *labels)
    run("prepare", "outlines", "images/index.csv", "-o", "corpora/outlines")
    run("prepare", "table", "images/index.csv", "-o", "corpora/reports")
    run("prepare", "labels", "images/labels.csv", "-o", "corpora/lesions")


def write_model():
    """Returns what the model makes of four images. Its encoder is that of the first release's stored models."""
    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=24, num_hidden_layers=2, num_attention_heads=2, mlp_ratio=1, image_size=112)
    embeddings = (encoder := Dinov2Model(config)).embeddings
    torch.nn.init.normal_(embeddings.position_embeddings, std=0.4)
    smooth = torch.nn.functional.interpolate(torch.randn(24, 3, 2, 2) / 200, size=14, mode="bilinear")
    embeddings.patch_embeddings.projection.weight.data = smooth
    encoder.half().save_pretrained("encoder")
    run("train", "corpora/outlines", "corpora/reports", "corpora/lesions", "--recipe", "recipe-maps.yaml", "-o", "run")
    shutil.copytree("encoder", Path(shutil.copytree("run/model", "model"), "models/encoder"))
    manifest = Path("model/configs/model.json")
    manifest.write_text(manifest.read_text().replace(str(Path("encoder").resolve()), "models/encoder"))
    model = radcarve.load("model")
    results = {f"images/{n}.png": model.report(f"images/{n}.png").model_dump(mode="json") for n in range(4)}
    assert any(finding["boxes"] for finding in results["images/3.png"]["findings"]), results["images/3.png"]
    run("check-fast", "corpora/reports", "-m", "model")
    return results


def write_output():
    """Two frontals that disagree, a study with one, a copy, a child, a frontal tagged lateral and a cut file."""
    Path("scans").mkdir()
    images = [*exam("OUT-1", 2, 3), *exam("OUT-2", 1), *exam("OUT-3", 0, PatientAge="005Y")]
    images += [*exam("OUT-4", 4, ViewPosition="LL"), *exam("OUT-5", 5)]
    for name, image in zip(("first", "second", "single", "child", "lateral", "truncated"), images, strict=True):
        save(image, f"scans/{name}.dcm")
    shutil.copy("scans/single.dcm", "scans/single-copy.dcm")
    os.truncate("scans/truncated.dcm", 9000)
    run("report", "scans", "-o", "output", "--model", "model", "--formats", FORMATS, code=1)
    # With no report.json, a result keeps a note for the later frontals of its study.
    run("report", "scans/first.dcm", "-o", "output-text", "--model", "model", "--formats", "txt")


def write_workspace():
    """Labels with lesion boxes and history, a skip, an autosave, a refused image and a round of training."""
    Path("studies").mkdir()
    for index in range(10):
        save(dicom(index), f"studies/{index}.dcm") if index < 4 else shutil.copy(f"images/{index}.png", "studies")
    Image.new("L", (128, 128)).save("studies/blank.png")
    with Server(Path.cwd(), "studies", "--model", "model", "--validation-size", 3) as server:
        studies = server.studies()
        wait_for(lambda: len(list(Path("workspace/drafts").glob("*/*.json"))) == len(studies))
        studies = server.studies()
        usable = [study for study, info in studies.items() if info["name"] != "blank.png"]
        blind = [study for study in usable if studies[study]["blind"]]
        revised, skipped, unfinished, *others = [study for study in usable if study not in blind]
        lesion = {"id": 7, "finding": "nodule", "box": [20, 30, 32, 44]}

        def submit(study, by="first", tag="final", **changes):
            edit = server.case(study, by)["edit"]
            edit |= {"lesions": [each | {"accepted": True} for each in edit["lesions"]]} | changes
            assert server.save(edit, tag, by).ok
            return edit

        for study in [*blind, revised, *others[:3]]:
            heart, lungs = chest(int(Path(studies[study]["name"]).stem))[2].split(". ")
            sides = [f"{side} lower lung zone" for side in ("right", "left") if side in lungs]
            units = [{"id": 1, "regions": ["cardiac silhouette"], "text": f"{heart}."}]
            submit(study, units=[*units, {"id": 2, "regions": sides or ["right lung", "left lung"], "text": lungs}])
        submit(revised, by="zweite Prüferin", lesions=[lesion])
        submit(skipped, skip_reason="Too dark to read")
        edit = submit(unfinished, tag="autosave", lesions=[lesion | {"accepted": False}])
        server.call("POST", "/train/", json={})
        assert server.trained()["state"] in ("replaced", "kept")
    versions = run("label", "--workspace", "workspace", "--versions")
    run("label", "--workspace", "workspace", "--studies", "studies", "--export", "corpora/labels")
    shutil.rmtree("workspace/cache")
    serving = next(line.split()[0] for line in versions.splitlines() if "serves" in line)
    return {"autosave": edit, "serving": serving, "studies": studies}


def write_queue():
    """A node with four destinations is killed with an image in each state. Returns each exam, and who awaits it."""
    site, pacs, ris = Site(Path.cwd()), Pacs(), Ris()
    site.settings = yaml.safe_load(Path("node-four.yaml").read_text())
    site.settings["destinations"]["pacs"]["port"], site.settings["destinations"]["ris"]["port"] = pacs.port, ris.port
    everyone, web = sorted(site.settings["destinations"]), ["archive", "ehr"]
    exams = {
        "SHADOW-1": (exam("SHADOW-1", 2, 3), []),
        "SHADOW-2": (exam("SHADOW-2", 0, PatientAge="005Y"), []),
        "PARTLY": (exam("PARTLY", 1), web),
        "WAITING": (exam("WAITING", 2, 3), everyone),
        "CHILD": (exam("CHILD", 0, PatientAge="005Y"), everyone),
        "UNREAD": (exam("UNREAD", 3), everyone),
    }

    @contextlib.contextmanager
    def node(**sections):
        site.configure(listen={"port": site.port}, monitoring={"port": site.http_port}, **sections)
        process = site.launch()
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    with node(shadow=True):
        site.send(*exams["SHADOW-1"][0], *exams["SHADOW-2"][0])
        site.drain()
    pacs.start(), ris.start()
    with node(shadow=False):
        site.send(*exams["PARTLY"][0])
        wait_for(lambda: site.metric("deliveries_total", result="delivered") == 2)
        pacs.stop(), ris.stop()
        site.send(*exams["WAITING"][0], *exams["CHILD"][0])
        wait_for(lambda: site.metric("queue_images", step="delivery") == 4)
    with node():
        site.send(*exams["UNREAD"][0])
        assert site.metric("queue_images", step="analysis") == 1
    Path("sent").mkdir()
    for name, (images, _) in exams.items():
        for image in images:
            save(image, f"sent/{name}-{image.InstanceNumber}.dcm")
    return {
        name: {"study": images[0].StudyInstanceUID, "images": len(images), "owed to": owed}
        for name, (images, owed) in exams.items()
    }


def write_audits():
    """Of the output folder and of the queue. A reader has written a verdict into the first one's cases.csv."""
    signed = {"OUT-1": chest(3)[2], "OUT-2": "Normal chest.", "OUT-3": "Normal chest.", "SHADOW-1": chest(2)[2]}
    signed |= {"SHADOW-2": "Normal chest.", "PARTLY": chest(1)[2], "WAITING": "Cardiomegaly."}
    write_table("signed.csv", ["accession", "report"], *signed.items())
    for source in ("output", "queue"):
        run("audit", source, "--reports", "signed.csv", "-o", f"audits/{source}")
    with Path("audits/output/cases.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    write_table("audits/output/cases.csv", [*header, "verdict"], *([*row, "the report is right"] for row in rows))


if __name__ == "__main__":
    assert radcarve.__version__ == "0.1.0" and HERE not in Path(radcarve.__file__).parents[1].glob("tests/*/*")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(HERE / "written", ".", dirs_exist_ok=True)
        write_corpora()
        expected = {"reports": write_model(), "node files": first.check_node_files()}
        write_output()
        expected |= {"workspace": write_workspace(), "exams": write_queue()}
        write_audits()
        Path("expected.json").write_text(json.dumps(expected))
        kept = "images corpora model scans output output-text studies workspace queue sent signed.csv audits"
        first.pack("expected.json", *kept.split())
