"""Finding a corpus's files: on disk, compressed, inside archives, or as a `datasets` data set."""

import errno
import hashlib
import logging
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

from fsspec.implementations.local import LocalFileSystem
from fsspec.implementations.tar import TarFileSystem
from fsspec.implementations.zip import ZipFileSystem

from ..text_files import decode_lines

logger = logging.getLogger(__name__)

TABLES = (".csv", ".json", ".jsonl", ".ndjson", ".parquet", ".tsv")
SUFFIXES = (*TABLES, ".srt", ".txt", ".vtt", ".xml")
COMPRESSIONS = {".gz": "gzip", ".tgz": "gzip", ".bz2": "bz2", ".xz": "xz"}
DEEPEST_ARCHIVE = 3
SPLITS = ("train", "validation", "test")
_SPLIT_ALIASES = {"dev": "validation", "val": "validation", "valid": "validation"}
_SPLIT_IN_NAME = re.compile(
    r"(?:dialogues_|[st]_given_[st]_\w*?)?(train|validation|valid|val|dev|test)(?:-\d+-of-\d+.*)?"
)
_NO_DATA = re.compile(r"[._]_*|(readme|license|licence)\b", re.IGNORECASE)
_OPUS_NAME = re.compile(r"opensubtitles.*\.(?!ids$|xml$)[a-z_]{2,6}", re.IGNORECASE)
_HUB_ID = re.compile(r"(?:hf:)?(?P<path>(?P<owner>\w[\w.-]*)/[\w.-]+)(?::(?P<name>[^@]+))?(?:@(?P<revision>.+))?")
_DAMAGE = (EOFError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class ReadOptions:
    """`columns` maps a role, such as `message`, to a column's name, or to its number in a file without a header."""

    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)


DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class DataFile:
    """A file of `filesystem`, or else a split of a data set in `rows`. `shown` is its name in messages."""

    shown: str
    path: PurePosixPath
    options: ReadOptions = DEFAULTS
    filesystem: Any = None
    rows: Any = None

    def __str__(self) -> str:
        return self.shown

    @property
    def plain(self) -> PurePosixPath:
        """The path without the ending of its compression."""
        ending = self.path.suffix.lower()
        return self.path.with_suffix(".tar" * (ending == ".tgz")) if ending in COMPRESSIONS else self.path

    @property
    def suffix(self) -> str:
        return ".parquet" if self.rows is not None else ".txt" if self.is_opus else self.plain.suffix.lower()

    @property
    def is_opus(self) -> bool:
        return bool(_OPUS_NAME.fullmatch(self.plain.name)) and self.plain.suffix.lower() not in (
            *TABLES,
            ".zip",
            ".tar",
        )

    @property
    def split(self) -> str | None:
        """The split that the file is named after, as `dev.tsv` is."""
        match = _SPLIT_IN_NAME.fullmatch(self.plain.stem.lower())
        return split_name(match[1], self.shown) if match else None

    @property
    def source(self) -> str:
        """What weights and credits call it: its name, or its folder's if it is named after a split."""
        return (self.split and self.path.parent.name) or self.plain.stem

    def beside(self, name: str) -> "DataFile | None":
        """The file of that name in the same folder, compressed or not."""
        for path in (self.path.parent / f"{name}{ending}" for ending in ("", *COMPRESSIONS)):
            if self.filesystem.isfile(str(path)):
                return replace(self, shown=self.shown.removesuffix(self.path.name) + path.name, path=path)
        return None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with _undamaged(self), self._opened() as file:
            yield file

    def lines(self, encoding: str | None = None) -> Iterator[str]:
        """`encoding` is that of the format, if it has its own; the user's comes first."""
        with self.open() as file:
            yield from decode_lines(file, self.shown, self.options.encoding or encoding)

    def digest(self) -> bytes:
        if self.rows is not None:
            return self.rows._fingerprint.encode()
        digest = hashlib.sha256()
        with self.open() as file:
            while block := file.read(2**20):
                digest.update(block)
        return digest.digest()

    def _opened(self) -> Any:
        return self.filesystem.open(str(self.path), "rb", compression=COMPRESSIONS.get(self.path.suffix.lower()))


def local_file(path: str | Path, options: ReadOptions = DEFAULTS) -> DataFile:
    if not Path(path).exists():
        raise FileNotFoundError(f"{path} does not exist")
    return DataFile(str(path), PurePosixPath(Path(path).absolute().as_posix()), options, LocalFileSystem())


def find_files(corpora: Iterable[str | Path], options: ReadOptions = DEFAULTS) -> list[DataFile]:
    """The given files and data sets, and the files of a known kind in the given folders and archives, each once."""
    found: list[DataFile] = []
    for corpus in dict.fromkeys(corpora):
        path = Path(corpus)
        if (path / "dataset_dict.json").exists() or (path / "state.json").exists() or _is_hub_id(str(corpus)):
            found += _data_set(str(corpus), options)
            continue
        inside = sorted(file for file in path.rglob("*") if file.is_file() and _is_data(file.relative_to(path).parts))
        files = [
            member for file in (inside if path.is_dir() else [path]) for member in _unpacked(local_file(file, options))
        ]
        known = [file for file in files if file.suffix in SUFFIXES]
        if not known:
            raise ValueError(f"{path} is not a corpus: expected {', '.join(SUFFIXES)} files")
        if others := [file.path.name for file in files if file.suffix not in (*SUFFIXES, ".ids", "")]:
            logger.info(f"Passed over {len(others):,} files of other kinds in {path}, such as {others[0]}.")
        found += known
    on_disk = (Path(file.shown).resolve() for file in found)
    return list(dict(zip(on_disk, found, strict=True)).values())


def split_name(value: object, place: str) -> str | None:
    """`train`, `validation` or `test`; None for an empty cell."""
    name = str(value or "").strip().lower()
    name = _SPLIT_ALIASES.get(name, name)
    if name and name not in SPLITS:
        raise ValueError(f"{place}: unknown split {value!r}; choose from {', '.join(SPLITS)}")
    return name or None


def _is_data(parts: Iterable[str]) -> bool:
    return not any(_NO_DATA.match(part) for part in parts)


def _unpacked(file: DataFile, depth: int = 0) -> Iterator[DataFile]:
    """The file, or an archive's members. Nothing is extracted to disk."""
    kind = {".zip": ZipFileSystem, ".tar": TarFileSystem}.get(file.suffix)
    if kind is None or depth == DEEPEST_ARCHIVE:
        yield file
        return
    with _undamaged(file):
        archive = kind(fo=file._opened(), skip_instance_cache=True)
        members = sorted(map(PurePosixPath, archive.find("")))
    for member in members:
        if _is_data(member.parts):
            yield from _unpacked(DataFile(f"{file}/{member}", member, file.options, archive), depth + 1)


@contextmanager
def _undamaged(file: DataFile) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        if getattr(error, "errno", None) not in (None, errno.EINVAL):  # a broken archive sends its reader astray
            raise
        raise ValueError(f"{file} is damaged or cut short: {error}") from error


def _is_hub_id(name: str) -> bool:
    """`owner/name`, unless it is more likely a mistyped path; `hf:` in front settles it."""
    if not (match := _HUB_ID.fullmatch(name)):
        return False
    has_ending = Path(name).suffix.lower() in (*SUFFIXES, *COMPRESSIONS, ".zip", ".tar")
    return name.startswith("hf:") or not (Path(match["owner"]).exists() or has_ending)


def _data_set(name: str, options: ReadOptions) -> list[DataFile]:
    import datasets  # slow to import, and `reply` reads files too

    if match := _is_hub_id(name) and _HUB_ID.fullmatch(name):
        try:
            splits, name = (
                datasets.load_dataset(*match.group("path", "name"), revision=match["revision"]),
                match["path"],
            )
        except Exception as error:  # it has many classes of its own
            raise OSError(f"{name} is no file, and could not be loaded as a Hub data set: {error}") from error
    else:
        splits = datasets.load_from_disk(name)
    base = PurePosixPath(Path(name).absolute().name)
    files = []
    for split, rows in splits.items() if isinstance(splits, dict) else [("", splits)]:
        known = _SPLIT_IN_NAME.fullmatch(split.partition("_")[0])
        path = base / f"{known[1]}.arrow" if known else PurePosixPath(f"{base}.arrow")
        files.append(DataFile(f"{name}/{split}", path, options, rows=rows))
    return files
