"""Small files of our own in the layouts of Chest ImaGenome and MIMIC-CXR."""

import csv
import json

from PIL import Image

from radcarve.anatomy.regions import REGIONS
from tests.phantoms import phantom

EXAMPLE = {
    "FINDINGS:  The lungs are\n clear.": ["right lung", "left lung"],
    "No signs of pneumonia or CHF.": ["right lung", "left lung", "cardiac silhouette"],
    "Cardiomediastinal silhouette appears normal.": ["mediastinum", "upper mediastinum", "cardiac silhouette"],
    "2. The aorta is slightly unfolded.": ["mediastinum", "aortic arch", "neck"],
}
"""The paper's worked example, as scene graphs spell such phrases."""
BOXES = {region: (index, 10, 60 + index, 100) for index, region in enumerate(REGIONS)}


def scene_graph(phrases=EXAMPLE, boxes=BOXES):
    corners = ("original_x1", "original_y1", "original_x2", "original_y2")
    attributes = []
    for region in sorted({region for regions in phrases.values() for region in regions}):
        own = [(text, place) for place, text in enumerate(phrases, 8) if region in phrases[text]]
        ids = [f"50000000|{place}.0" for _, place in own]
        attributes.append({"bbox_name": region, "phrases": [text for text, _ in own], "phrase_IDs": ids})
    objects = [{"bbox_name": name, "x1": 0, **dict(zip(corners, box, strict=True))} for name, box in boxes.items()]
    return {"objects": objects, "attributes": attributes}


class Layout:
    def __init__(self, folder):
        self.source, self.images = folder / "imagenome", folder / "mimic"
        self.silver, self.count = self.source / "silver_dataset", 0
        for name in ("splits", "scene_graph"):
            (self.silver / name).mkdir(parents=True)
        for split in ("train", "valid", "test"):
            self.row(split, "", "subject_id", "study_id", "dicom_id", "path", "ViewPosition")
        self.row("images_to_avoid", "subject_id", "study_id", "dicom_id", "path")

    def row(self, table, *cells):
        with (self.silver / f"splits/{table}.csv").open("a", newline="") as file:
            csv.writer(file).writerow(cells)

    def add(self, name, split, graph=None, report="FINDINGS: Clear.\n IMPRESSION: None.", image=None, subject=None):
        """Returns the image's path."""
        self.count += 1
        subject, study = subject or 10_000_000 + self.count, 50_000_000 + self.count
        folder = f"files/p10/p{subject}/s{study}"
        (self.images / folder).mkdir(parents=True)
        (image or Image.fromarray(phantom(self.count)[0])).save(self.images / folder / f"{name}.jpg")
        (self.images / f"{folder}.txt").write_text(report)
        (self.silver / f"scene_graph/{name}_SceneGraph.json").write_text(json.dumps(graph or scene_graph()))
        self.row(split, self.count, subject, study, name, f"{folder}/{name}.dcm", "PA")
        return self.images / folder / f"{name}.jpg"
