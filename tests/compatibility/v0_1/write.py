"""Writes stored.tar.xz: what a user of release 0.1.0 has on disk, made by that release's own commands.

It runs against the released commit alone, and should never need to run again:

    git worktree add ../release 0d870f7 && PYTHONPATH=$PWD/../release python tests/compatibility/v0_1/write.py

The images are drawn, and every label is made by this script.
"""

import contextlib
import csv
import io
import json
import os
import shutil
import signal
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import torch
import trustme
import yaml
from PIL import Image
from tests.monai_app.node.peers import Pacs, Site, make_image, save, wait_for
from transformers import Dinov2Config, Dinov2Model

import radcarve
from radcarve.cli import main
from tests.label_app.server import Server
from tests.phantoms import ENLARGED, NORMAL, OPACITY, phantom

HERE = Path(__file__).resolve().parent
ROOT_MARK = "@ROOT@"
"""Stands for the folder that the archive is unpacked in, since a corpus names its images by absolute paths."""
SENTENCES = [
    "The cor is enlarged.",
    "Opacity in the tongue segment.",
    "Opacity in the left topmost lung.",
    "Small left XXXX puddle.",
    "Dexter round pneumonia.",
    "A pellet lies in the right lung.",
    "The heart is bootlike.",
    "Nil oddity.",
    "Cardiomegaly as of old.",
    "The lungs are clear. Cardiomegaly was seen yesteryear.",
]
"""Each is read differently without written/vocabulary.yaml."""


def run(*arguments, code=0):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main([str(argument) for argument in arguments]) == code, arguments
    return printed.getvalue()


def chest(index, noisy=True):
    """Its image, mask and report. No edge is flat. Without noise, the overlays that are made of it are small."""
    side = [None, None, "right", "left"][index % 4]
    image, mask = phantom(index, enlarged=index % 4 == 1, opacity=side)
    slope = np.linspace(-25, 25, len(image))[:, None]
    levels = np.where(image - slope > 225, 240, np.array([150, 50, 50, 200])[mask])
    noise = np.random.default_rng(index).choice([-12, 0, 12], image.shape) * noisy
    pixels = (levels + slope // 12 * 12 + noise).clip(0, 255).astype(np.uint8)
    return pixels, mask, OPACITY.format(side=side) if side else [NORMAL, ENLARGED][index % 4]


def dicom(index, noisy=True, **attributes):
    return make_image(chest(index, noisy)[0].astype(np.uint16) * 16, PatientID=f"PHANTOM-{index}", **attributes)


def write_table(path, *rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def write_corpora():
    Path("images").mkdir()
    rows = []
    for index in range(32):
        image, mask, text = chest(index)
        Image.fromarray(image).save(f"images/{index}.png", optimize=True)
        Image.fromarray(mask).save(f"images/{index}-mask.png", optimize=True)
        codes = ["normal", "Cardiomegaly", "Opacity/lung/base/right", "Opacity/lung/base/left"][index % 4]
        rows.append([f"{index}.png", "train" if index < 24 else "val", f"{index}-mask.png", text, text, codes])
    write_table("images/index.csv", ["image", "split", "mask", "findings", "impression", "mesh"], *rows)
    rows = [[f"{index}.png", "train", sentence] for index, sentence in enumerate(SENTENCES)]
    write_table("images/wording.csv", ["image", "split", "findings"], *rows)
    run("prepare", "outlines", "images/index.csv", "-o", "corpora/outlines")
    run("prepare", "table", "images/index.csv", "-o", "corpora/reports", "--vocabulary", "vocabulary.yaml")
    run("prepare", "table", "images/wording.csv", "-o", "corpora/wording", "--vocabulary", "vocabulary.yaml")


def write_models():
    """Returns what each model makes of four images."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2, "mlp_ratio": 1, "image_size": 112}
    encoder = Dinov2Model(Dinov2Config(**sizes))
    torch.nn.init.normal_(encoder.embeddings.position_embeddings, std=0.4)  # So that a patch tells where it is.
    # Smooth filters, so that a patch tells its shape and not its noise.
    filters = torch.nn.functional.interpolate(torch.randn(24, 3, 2, 2) / 200, size=14, mode="bilinear")
    encoder.embeddings.patch_embeddings.projection.weight.data = filters
    encoder.half().save_pretrained("encoder")
    plain = yaml.safe_load(Path("recipe-whole.yaml").read_text())
    plain["model"]["finding_head"] = None
    Path("plain.yaml").write_text(yaml.safe_dump(plain))
    results = {}
    for name, recipe in (("with-head", "recipe-whole.yaml"), ("without-head", "plain.yaml")):
        run("train", "corpora/outlines", "corpora/reports", "--recipe", recipe, "-o", "run")
        folder = Path(shutil.copytree("run/model", f"models/{name}"))
        shutil.copytree("encoder", folder / "models/encoder")
        manifest = folder / "configs/model.json"
        manifest.write_text(manifest.read_text().replace(str(Path("encoder").resolve()), "models/encoder"))
        model = radcarve.load(folder)
        results[name] = {f"images/{n}.png": model.report(f"images/{n}.png").model_dump(mode="json") for n in range(4)}
    texts = [report["text"] for report in results["with-head"].values()]
    assert "enlarged" in texts[1] and "right basilar" in texts[2] and "left basilar" in texts[3], texts
    return results


def write_output():
    Path("scans").mkdir()
    save(dicom(2, noisy=False), "scans/a.dcm")
    shutil.copy("scans/a.dcm", "scans/copy.dcm")
    Path("scans/truncated.dcm").write_bytes(Path(save(dicom(1, noisy=False), "whole.dcm")).read_bytes()[:9000])
    run("report", "scans", "-o", "output", "--model", "models/with-head", code=1)


def write_workspace():
    """Labels with history, a skip, an autosave, a round of training, a second imported model and a rollback."""
    Path("studies").mkdir()
    texts = {}
    for index in range(12):
        name = f"{index}.dcm" if index < 2 else f"{index}.png"
        save(dicom(index), f"studies/{name}") if index < 2 else shutil.copy(f"images/{name}", "studies")
        texts[name] = chest(index)[2]
    with Server(Path.cwd(), "studies", "--model", "models/with-head", "--validation-size", 3) as server:
        studies = server.studies()
        blind = [study for study, info in studies.items() if info["blind"]]
        revised, skipped, unfinished, *others = [study for study in studies if study not in blind]

        def submit(study, by="first", tag="final", **changes):
            edit = server.case(study, by)["edit"] | changes
            assert server.save(edit, tag, by).ok
            return edit

        for study in [*blind, revised, *others[:2]]:
            heart, lungs = (f"{part.strip('.')}." for part in texts[studies[study]["name"]].split(". "))
            sets = [f"{side} lower lung zone" for side in ("right", "left") if side in lungs]
            units = [(["cardiac silhouette"], heart), (sets or ["right lung", "left lung"], lungs)]
            edit = submit(study, units=[{"id": n, "regions": r, "text": t} for n, (r, t) in enumerate(units, 1)])
        boxes = server.case(revised)["edit"]["boxes"] | {"trachea": [58, 4, 70, 40]}
        submit(revised, by="zweite Prüferin", boxes=boxes, reviewed={"boxes": True, "sets": True, "text": False})
        submit(skipped, skip_reason="Too dark to read")
        edit = submit(unfinished, tag="autosave", units=[{"id": 9, "regions": ["trachea"], "text": "The trachea is"}])
        server.call("POST", "/train/", json={})
        assert server.trained()["state"] in ("replaced", "kept")
    with Server(Path.cwd(), "studies", "--model", "models/without-head"):
        pass
    versions = run("label", "--workspace", "workspace", "--rollback")
    run("label", "--workspace", "workspace", "--studies", "studies", "--export", "corpora/labels")
    shutil.rmtree("workspace/cache")
    serving = next(line.split()[0] for line in versions.splitlines() if "serves" in line)
    return {"autosave": edit, "serving": serving, "studies": studies}


def write_queue():
    """A node is killed with an image in each state. Returns the series that each study is still owed."""
    site, pacs = Site(Path.cwd()), Pacs()
    site.settings = yaml.safe_load(Path("node-c-store.yaml").read_text())
    ports = {"listen": {"port": site.port}, "monitoring": {"port": site.http_port}}
    shadow, delivered, partly, waiting = (dicom(2, noisy=False) for _ in range(4))
    child, unread = dicom(0, noisy=False, PatientAge="005Y"), dicom(3)

    @contextlib.contextmanager
    def node(**sections):
        site.configure(**ports, destination=pacs.settings, **sections)
        process = site.launch()
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    with node(shadow=True):
        site.send(shadow)
        site.drain()
    pacs.start()
    with node(shadow=False):
        site.send(delivered)
        site.drain()
        pacs.answer = lambda dataset: 0 if dataset.SeriesNumber == 801 else 0xC000
        site.send(partly)
        wait_for(lambda: pacs.series(partly) and site.metric("deliveries_total", result="refused"))
        pacs.stop()
        site.send(waiting, child)
        wait_for(lambda: site.metric("queue_images", step="delivery") == 3)
    with node():
        site.send(unread)
        assert site.metric("queue_images", step="analysis") == 1
    owed = [(partly, [802, 803]), (waiting, [801, 802, 803]), (child, [804]), (unread, [801, 802, 803])]
    return {image.StudyInstanceUID: series for image, series in owed}


def check_node_files():
    """Returns the settings that each file comes to."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("node.pem")
    Path("password.txt").write_text("made up")
    return {path.name: yaml.safe_load(run("serve", "--check", path)) for path in Path().glob("node-*.yaml")}


def pack(*names):
    with tarfile.open(HERE / "stored.tar.xz", "w:xz", preset=9) as archive:
        for path in sorted(path for name in names for path in [Path(name), *Path(name).rglob("*")] if path.is_file()):
            content = path.read_bytes()
            if path.suffix in (".json", ".jsonl", ".md", ".csv"):
                content = content.replace(bytes(Path.cwd()), ROOT_MARK.encode())
            assert bytes(Path.cwd()) not in content, path
            entry = tarfile.TarInfo(str(path))
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


if __name__ == "__main__":
    assert radcarve.__version__ == "0.1.0" and HERE not in Path(radcarve.__file__).parents[1].glob("tests/*/*")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(HERE / "written", ".", dirs_exist_ok=True)
        write_corpora()
        expected = {"reports": write_models(), "node files": check_node_files()}
        write_output()
        expected |= {"workspace": write_workspace(), "owed": write_queue()}
        Path("expected.json").write_text(json.dumps(expected))
        pack("expected.json", "images", "corpora", "models", "scans", "output", "studies", "workspace", "queue")
