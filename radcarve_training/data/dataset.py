"""The samples of a training run, checked before it starts. Test splits are read only to check for leaks."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from radcarve.bundle.backbones import file_sha256
from radcarve.bundle.seen_images import SeenImages
from radcarve.errors import RadCarveError
from radcarve.imaging.attributes import identifier
from radcarve.imaging.loader import load_header
from radcarve.language.vocabulary import Vocabulary
from radcarve.util.progress import track
from radcarve_training.data.corpus import Corpus, check_names, first_values
from radcarve_training.data.lazy import joined, selected, spooled
from radcarve_training.data.sample import Sample, Split
from radcarve_training.data.variants import image_sha256

_TRAINED = "trained on "


@dataclass(frozen=True)
class Splits:
    """The samples to train on, and those to validate on."""

    train: Sequence[Sample]
    val: Sequence[Sample]

    @property
    def both(self) -> Sequence[Sample]:
        return joined(self.train, self.val)

    def where(self, keep: Callable[[Sample], object]) -> "Splits":
        return Splits(selected(keep, self.train), selected(keep, self.val))

    def key(self, *fields: str) -> str:
        """Stands for the images, and for the named fields of their samples."""
        digest = hashlib.sha256()
        for sample in self.both:
            named = sample.model_dump_json(include={"id", "split", "pixel_aspect", *fields}, exclude_defaults=True)
            digest.update(f"{image_sha256(sample.image)}{named}".encode())
        return digest.hexdigest()[:20]


@dataclass(frozen=True)
class Dataset:
    """The corpora of a training run, with the vocabulary that they share."""

    corpora: dict[str, Splits]
    vocabulary: Vocabulary | None

    @cached_property
    def everything(self) -> Splits:
        parts = self.corpora.values()
        return Splits(joined(*(each.train for each in parts)), joined(*(each.val for each in parts)))

    @cached_property
    def boxed(self) -> Splits:
        return self.everything.where(lambda sample: sample.boxes and sample.view == "frontal")

    @cached_property
    def reported(self) -> Splits:
        return self.everything.where(lambda sample: sample.statements)

    @cached_property
    def labelled(self) -> Splits:
        """What a finding head can learn from."""
        return self.everything.where(is_labelled)

    @cached_property
    def planned(self) -> Splits:
        return self.everything.where(lambda sample: sample.statements or sample.sets)

    def seen_ids(self) -> Iterator[str]:
        """What a model's list of images gets: each image's id, and for a training image a marked copy too."""
        for sample in self.everything.both:
            name = image_id(sample)
            yield from (name, _TRAINED + name) if sample.split == "train" else (name,)


def seen_in(sample: Sample, seen: SeenImages) -> Split | None:
    """The split in which the model with this list of images met this one, if it did."""
    name = image_id(sample)
    return "train" if _TRAINED + name in seen else "val" if name in seen else None


def image_id(sample: Sample) -> str:
    """The id that a draft of the image would have, without decoding its pixels."""
    header = load_header(sample.image)
    return (header and identifier(header, "SOPInstanceUID")) or file_sha256(sample.image)


def is_labelled(sample: Sample) -> bool:
    return bool(sample.statements or sample.findings)


def gather(corpora: Sequence[Corpus], need_reports: bool, need_boxes: bool = True, has_head: bool = False) -> Dataset:
    """For a model that has a finding head, labels will do in place of reports."""
    check_names(corpora)
    vocabularies = [corpus.manifest.vocabulary for corpus in corpora if corpus.manifest.vocabulary]
    if len(set(vocabularies)) > 1:
        raise RadCarveError("the corpora were linked with different vocabularies; prepare them again with the same one")
    ordered = sorted(corpora, key=lambda corpus: corpus.name)
    splits = {each.name: Splits(spooled(each.samples("train")), spooled(each.samples("val"))) for each in ordered}
    dataset = Dataset(splits, vocabularies[0] if vocabularies else None)
    _check_images(ordered)
    if need_boxes or dataset.boxed.train:
        _require(dataset.boxed, "boxes", "outlines` or `boxes")
    if need_reports and has_head:
        _require(dataset.labelled, "linked reports or labels", "table` or `labels")
    elif need_reports:
        _require(dataset.reported, "linked reports", "table")
    return dataset


def _check_images(corpora: Sequence[Corpus]) -> None:
    with first_values() as first:
        for corpus in corpora:
            for sample in track(corpus.samples(), f"Checking {corpus.name}"):
                if not sample.image.is_file():
                    raise RadCarveError(
                        f"{corpus.folder} names {sample.image}, which is gone; prepare the corpus again"
                    )
                name = f"{sample.id} of {corpus.name} ({sample.split})"
                if not (earlier := first(image_sha256(sample.image), name)).endswith(f"({sample.split})"):
                    raise RadCarveError(f"{earlier} and {name} are the same image in two splits")


def _require(splits: Splits, what: str, kind: str) -> None:
    for name, samples in (("train", splits.train), ("val", splits.val)):
        if not samples:
            raise RadCarveError(f"no corpus has {what} in its {name} split; add one from `radcarve prepare {kind}`")
