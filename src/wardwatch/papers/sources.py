"""Finds and reads the public data sets that the papers use."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from wardwatch.errors import InputError
from wardwatch.learning.dataset import Dataset, make_dataset
from wardwatch.readers.known import recognise
from wardwatch.readers.tables import read_table

# Of several forms of one file the first is read: NSL-KDD's ARFF files lack the attacks' names.
FORMS = ("csv", "txt", "parquet", "arff")


@dataclass(frozen=True)
class Source:
    name: str  # as the table reader knows it
    title: str
    files: dict[str, str]  # the published name: a pattern for its stem
    publisher: str
    needs_every_file: bool = True
    leaking: tuple[str, ...] = ()  # columns that the papers' protocol keeps and the strict one drops


NSL_KDD = Source(
    "nsl-kdd",
    "NSL-KDD",
    {"KDDTrain+.txt": r"kddtrain(\+|plus)?", "KDDTest+.txt": r"kddtest(\+|plus)?"},
    "the Canadian Institute for Cybersecurity at https://www.unb.ca/cic/datasets/nsl.html",
)
UNSW_NB15 = Source(
    "unsw-nb15",
    "UNSW-NB15",
    {
        "UNSW_NB15_training-set.csv": r"unsw.?nb15.?train(ing)?(.?set)?",
        "UNSW_NB15_testing-set.csv": r"unsw.?nb15.?test(ing)?(.?set)?",
    },
    "UNSW Canberra at https://research.unsw.edu.au/projects/unsw-nb15-dataset",
    needs_every_file=False,
    leaking=("id",),
)
WUSTL_EHMS = Source(
    "wustl-ehms-2020",
    "WUSTL-EHMS-2020",
    {"wustl-ehms-2020.csv": r".*ehms.*"},
    "Washington University in St. Louis at https://www.cse.wustl.edu/~jain/ehms/",
    leaking=("SrcAddr", "DstAddr", "Sport", "Dport", "SrcMac", "DstMac", "Packet_num"),
)


@dataclass(frozen=True)
class Rows:
    """A data set's rows: the training file's, then the official test file's if there is one."""

    source: Source
    frame: pl.DataFrame
    codes: np.ndarray  # positions in `classes`, of which 0 is normal
    classes: list[str]
    features: list[str]  # those that do not leak
    training_rows: int
    in_time_order: bool

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.frame.hash_rows().to_numpy().tobytes() + self.codes.tobytes()).hexdigest()


def find_files(source: Source, folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. {source.title} is published by {source.publisher}")
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    found = {}
    for name, stem in source.files.items():
        patterns = (re.compile(rf"(?i){stem}\.{form}(\.gz)?") for form in FORMS)
        if path := next((p for pattern in patterns for p in paths if pattern.fullmatch(p.name)), None):
            found[name] = path
    missing = [name for name in source.files if name not in found]
    if missing and (source.needs_every_file or not found):
        raise InputError(
            f"found no {' or '.join(missing)} under {folder}. {source.title} is published by {source.publisher}"
        )
    return list(found.values())


def _checked_table(source: Source, path: Path) -> pl.DataFrame:
    frame = read_table(path)
    known = recognise(frame.columns)
    if not known or known.name != source.name:
        raise InputError(f"{path} lacks the columns of {source.title}, published by {source.publisher}")
    return frame


def _dataset(source: Source, frame: pl.DataFrame) -> Dataset:
    dataset = make_dataset(frame)
    if len(dataset.classes) < 2 or dataset.codes.all():
        raise InputError(f"a file of {source.title} lacks either normal rows or attacks")
    return dataset


def load(source: Source, folder: Path) -> Rows:
    frames = [_checked_table(source, path) for path in find_files(source, folder)]
    if source is UNSW_NB15:
        frames.sort(key=len, reverse=True)  # mirrors swap the two names; the training file is the larger
    parts = [_dataset(source, frame) for frame in frames]
    training = parts[0]
    attacks = sorted({name for part in parts for name in part.classes[1:]})
    codes = [np.array([0, *(1 + attacks.index(name) for name in p.classes[1:])])[p.codes] for p in parts]
    kept = [name for name in training.frame.columns if name in (*training.features, *source.leaking)]
    return Rows(
        source,
        pl.concat([part.frame for part in parts], how="diagonal_relaxed").select(kept),
        np.concatenate(codes),
        [training.classes[0], *attacks],
        training.features,
        len(training.codes),
        training.order is not None,
    )
