"""Small made-up trees in the layouts that the open data sets are published in."""

import json

import numpy as np
from PIL import Image

from tests.imaging.variants import dataset
from tests.phantoms import phantom

NIH_ENTRY = (
    "Image Index,Finding Labels,Follow-up #,Patient ID,Patient Age,Patient Gender,View Position,"
    "OriginalImage[Width,Height],OriginalImagePixelSpacing[x,y]"
)
NIH_IMAGES = ("00000001_000.png", "00000001_001.png", "00000002_000.png")
RSNA_IMAGES = (
    "0004cfab-14fd-4e49-80ba-63a80b6bddd6",
    "000fe35a-2649-43d4-b027-e67796d412e0",
    "001031d9-f904-4a23-b3e5-2c088acd19c6",
)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        path.write_text("\n".join(content) + "\n")


def openi(folder):
    """Of these, the starter lists the first and the last as laterals."""
    reports = {
        "1": ("CXR1_1_IM-0001-3001", "CXR1_1_IM-0001-4001"),
        "3": ("CXR3_IM-1384-1001",),
        "3302": ("CXR3302_IM-1579-2001",),
    }
    for number, names in reports.items():
        images = "".join(f'<parentImage id="{name}"/>' for name in names)
        text = '<AbstractText Label="FINDINGS">The lungs are clear.</AbstractText>'
        write(folder / f"ecgen-radiology/{number}.xml", [f"<eCitation>{text}{images}</eCitation>"])
        for at, name in enumerate(names):
            write(folder / f"NLMCXR_png/{name}.png", phantom(500 + int(number) + at)[0])
    return folder


def nih(folder):
    labels = ("Pneumonia|Pleural_Thickening|Pneumothorax", "No Finding", "Nodule|Hernia")
    rows = [
        f"{name},{found},0,{int(name[:8])},57,M,{view},2500,2000,0.14,0.14"
        for name, found, view in zip(NIH_IMAGES, labels, ("PA", "AP", "PA"), strict=True)
    ]
    write(folder / "Data_Entry_2017_v2020.csv", [NIH_ENTRY, *rows, "99999999_000.png,Mass,0,9,1,F,PA,1,1,1,1"])
    boxes = [f"{NIH_IMAGES[0]},Infiltrate,256,512,128,64", f"{NIH_IMAGES[1]},Mass,640,80,80,80"]
    write(folder / "BBox_List_2017.csv", ["Image Index,Finding Label,Bbox [x,y,w,h],,,", *boxes])
    header = f"{NIH_ENTRY},Fracture,Pneumothorax,Airspace opacity,Nodule or mass,Set Id"
    write(folder / "four_findings_expert_labels/test_labels.csv", [header, f"{rows[0]},YES,NO,YES,NO,test"])
    write(folder / "four_findings_expert_labels/validation_labels.csv", [header, f"{rows[1]},NO,NO,NO,NO,val"])
    for seed, name in enumerate(NIH_IMAGES):
        write(folder / f"images_00{seed // 2 + 1}/images/{name}", phantom(100 + seed)[0])
    return folder


def rsna(folder):
    other, both, normal = RSNA_IMAGES
    rows = [f"{other},,,,,0", f"{both},128.0,256.0,256.0,512.0,1", f"{both},640.0,256.0,128.0,128.0,1"]
    write(folder / "stage_2_train_labels.csv", ["patientId,x,y,width,height,Target", *rows, f"{normal},,,,,0"])
    classes = [f"{other},No Lung Opacity / Not Normal", *[f"{both},Lung Opacity"] * 2, f"{normal},Normal"]
    write(folder / "stage_2_detailed_class_info.csv", ["patientId,class", *classes])
    (folder / "stage_2_train_images").mkdir()
    for seed, name in enumerate(RSNA_IMAGES):
        image = dataset(phantom(200 + seed)[0], ViewPosition="AP", PatientSex="F", PatientID=name)
        image.save_as(folder / f"stage_2_train_images/{name}.dcm", enforce_file_format=True)
    return folder


def wingspan(folder, count=32, parts=("right_lung", "left_lung", "heart")):
    for seed in range(count):
        image, mask = phantom(300 + seed)
        write(folder / f"wingspan/png/1.2.{seed:03}.png", image)
        for value, part in enumerate(parts, 1):
            write(folder / f"wingspan/mask/{part}/1.2.{seed:03}.png", (255 * (mask == value)).astype(np.uint8))
    return folder


def covid_lungs(folder, patients=("281", "1", "2", "273")):
    images = [
        {"id": 9 - at, "file_name": f"case-{at}.jpg", "height": 256, "width": 256, "metadata": {"patientid": patient}}
        for at, patient in enumerate(patients)
    ]
    coco = {
        "categories": [{"id": 1, "name": "Right Lung"}, {"id": 2, "name": "Left Lung"}],
        "images": images[::-1],
        "annotations": [
            {"image_id": image["id"], "category_id": category, "bbox": [x, 40, 80, 160]}
            for image in images
            for category, x in ((1, 30), (2, 140))
        ],
    }
    write(folder / "annotations/annotations.json", [json.dumps(coco)])
    for seed, image in enumerate(images):
        write(folder / "images" / image["file_name"], phantom(400 + seed)[0])
    return folder
