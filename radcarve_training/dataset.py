"""The samples of a training run, checked before it starts. Test splits are read only to check for leaks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from radcarve.errors import RadCarveError
from radcarve.language.vocabulary import Vocabulary
from radcarve_training.cache import fingerprint, image_sha256
from radcarve_training.corpus import Corpus
from radcarve_training.progress import track
from radcarve_training.sample import Sample, Split


@dataclass(frozen=True)
class Splits:
    train: list[Sample]
    val: list[Sample]

    @classmethod
    def of(cls, samples: Iterable[Sample]) -> "Splits":
        pool = list(samples)
        return cls([s for s in pool if s.split == "train"], [s for s in pool if s.split == "val"])

    def key(self, *fields: str) -> str:
        """Stands for the images, and for the named fields of their samples."""
        return fingerprint(
            *(
                (s.id, s.split, image_sha256(s.image), s.pixel_aspect, [getattr(s, field) for field in fields])
                for s in self.train + self.val
            )
        )


@dataclass(frozen=True)
class Dataset:
    corpora: dict[str, Splits]
    vocabulary: Vocabulary | None

    @property
    def everything(self) -> Splits:
        return Splits.of(sample for splits in self.corpora.values() for sample in splits.train + splits.val)

    @property
    def boxed(self) -> Splits:
        return Splits.of(s for s in self.everything.train + self.everything.val if s.boxes and s.view == "frontal")

    @property
    def reported(self) -> Splits:
        return Splits.of(s for s in self.everything.train + self.everything.val if s.statements)


def gather(corpora: Sequence[Corpus], need_reports: bool) -> Dataset:
    names = [corpus.name for corpus in corpora]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise RadCarveError(f"more than one corpus is named {', '.join(repeated)}")
    vocabularies = [corpus.manifest.vocabulary for corpus in corpora if corpus.manifest.vocabulary]
    if len({vocabulary.model_dump_json() for vocabulary in vocabularies}) > 1:
        raise RadCarveError("the corpora were linked with different vocabularies; prepare them again with the same one")
    ordered = sorted(corpora, key=lambda corpus: corpus.name)
    dataset = Dataset({c.name: Splits.of(c.samples()) for c in ordered}, vocabularies[0] if vocabularies else None)
    _check_images(ordered)
    _require(dataset.boxed, "boxes", "outlines` or `boxes")
    if need_reports:
        _require(dataset.reported, "linked reports", "table")
    return dataset


def _check_images(corpora: Sequence[Corpus]) -> None:
    seen: dict[str, tuple[Split, str]] = {}
    for corpus in corpora:
        for sample in track(list(corpus.samples()), f"Checking {corpus.name}"):
            if not sample.image.is_file():
                raise RadCarveError(f"{corpus.folder} names {sample.image}, which is gone; prepare the corpus again")
            name = f"{sample.id} of {corpus.name}"
            split, first = seen.setdefault(image_sha256(sample.image), (sample.split, name))
            if split != sample.split:
                raise RadCarveError(f"{first} ({split}) and {name} ({sample.split}) are the same image in two splits")


def _require(splits: Splits, what: str, kind: str) -> None:
    for name, samples in (("train", splits.train), ("val", splits.val)):
        if not samples:
            raise RadCarveError(f"no corpus has {what} in its {name} split; add one from `radcarve prepare {kind}`")
