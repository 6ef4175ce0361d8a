"""A corpus's files: on disk, compressed, inside archives, or the splits of a `datasets` data set."""

import errno
import hashlib
import io
import logging
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem
from fsspec.implementations.tar import TarFileSystem
from fsspec.implementations.zip import ZipFileSystem

from ..text_files import decode_lines, printable
from .data_sets import is_hub_id, is_saved_data_set, load_splits
from .names import SPLIT_WORDS, source_name, split_in_name

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)

JSON_FILES = (".json", ".jsonl", ".ndjson")
WORKBOOKS = (".ods", ".xls", ".xlsm", ".xlsx")
TABLES = (".csv", ".parquet", ".tsv", *JSON_FILES, *WORKBOOKS)
SUBTITLES = (".ass", ".srt", ".ssa", ".vtt", ".xml")
SUFFIXES = (*TABLES, *SUBTITLES, ".txt")
COMPRESSIONS = {".gz": "gzip", ".tgz": "gzip", ".bz2": "bz2", ".xz": "xz"}
ARCHIVES = {".zip": ZipFileSystem, ".tar": TarFileSystem}
DEEPEST_ARCHIVE = 3
HEAD_LINES = 20

_NO_DATA = re.compile(r"[._]|~\$|(readme|license|licence)\b", re.IGNORECASE)
_OPUS_NAME = re.compile(r"opensubtitles.*\.(?!ids$)[a-z_]{2,6}", re.IGNORECASE)
# zipfile reports a password, or a compression that it lacks, as a RuntimeError.
_DAMAGE = (EOFError, OSError, RuntimeError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class ReadOptions:
    """How to read files.

    Attributes:
        columns: For a role, such as `message`, a column's name, or its number in a file without a header.
        both_sides: Take the user's turns as replies too, where the other speaker is an assistant.
        plain_lines: Read a text file as a turn per line, whatever its lines look like.
    """

    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    both_sides: bool = False
    plain_lines: bool = False


DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class DataFile:
    """A file of `filesystem`, or bytes in `content`, or a data set's split in `rows`. Messages call it `shown`."""

    shown: str
    path: PurePosixPath
    options: ReadOptions = DEFAULTS
    filesystem: AbstractFileSystem = field(default_factory=LocalFileSystem)
    content: bytes | None = None
    rows: "Dataset | None" = None

    def __str__(self) -> str:
        return printable(self.shown)

    @property
    def plain(self) -> PurePosixPath:
        """The path without the ending of its compression."""
        ending = self.path.suffix.lower()
        return self.path.with_suffix(".tar" * (ending == ".tgz")) if ending in COMPRESSIONS else self.path

    @property
    def suffix(self) -> str:
        """The ending that tells its format."""
        return ".txt" if self.is_opus else self.plain.suffix.lower()

    @property
    def is_opus(self) -> bool:
        """Whether it is OPUS' plain text, whose ending is a language."""
        has_format = self.plain.suffix.lower() in (*TABLES, *SUBTITLES, *ARCHIVES)
        return bool(_OPUS_NAME.fullmatch(self.plain.name)) and not has_format

    @property
    def split(self) -> str | None:
        """The split that the file is named after, or else its folder."""
        named = split_in_name(self.plain.stem)
        if self.rows is not None:
            return named
        folder = self.path.parent
        # Many people keep their work in a `dev` or `test`: it is a split only beside a `train`.
        siblings = (folder.parent / name for name in ("train", "training", "Train", "Training"))
        if not named and folder.name.lower() in SPLIT_WORDS and any(map(self.filesystem.isdir, map(str, siblings))):
            return SPLIT_WORDS[folder.name.lower()]
        return named

    @property
    def source(self) -> str:
        """What weights and credits call it."""
        name = source_name(self.plain) if self.rows is None else self.path.parent.name
        return printable(name.encode(errors="replace").decode())

    def beside(self, name: str) -> "DataFile | None":
        """The file of that name in the same folder, compressed or not."""
        for path in (self.path.parent / f"{name}{ending}" for ending in ("", *COMPRESSIONS)):
            if self.filesystem.isfile(str(path)):
                return replace(self, shown=self.shown.removesuffix(self.path.name) + path.name, path=path)
        return None

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Its bytes, decompressed."""
        with _undamaged(self), _opened(self) as file:
            yield file

    def lines(self, encoding: str | None = None) -> Iterator[str]:
        """`encoding` is that of the format, if it has its own; the user's comes first."""
        with self.open() as file:
            yield from decode_lines(file, str(self), self.options.encoding or encoding)

    def head(self) -> list[str]:
        """The first lines that have text, by which a layout is told."""
        return list(islice(filter(str.strip, self.lines()), HEAD_LINES))

    def digest(self) -> bytes:
        """Changes with its content."""
        if self.rows is not None:
            return self.rows._fingerprint.encode()
        digest = hashlib.sha256()
        with self.open() as file:
            while block := file.read(2**20):
                digest.update(block)
        return digest.digest()


def local_file(path: str | Path, options: ReadOptions = DEFAULTS) -> DataFile:
    """A file on disk, which must exist."""
    if not Path(path).exists():
        raise FileNotFoundError(f"{printable(str(path))} does not exist")
    return DataFile(str(path), PurePosixPath(Path(path).absolute().as_posix()), options)


def find_files(corpora: Iterable[str | Path], options: ReadOptions = DEFAULTS, tell: bool = False) -> list[DataFile]:
    """The given files and data sets, and the files of a known kind in the given folders and archives, each once.

    With `tell`, the log names the files that were passed over.
    """
    found: dict[Path, DataFile] = {}
    for corpus in dict.fromkeys(map(str, corpora)):
        left_out: list[str] = []
        has_ending = Path(corpus).suffix.lower() in (*SUFFIXES, *COMPRESSIONS, *ARCHIVES)
        if is_hub_id(corpus, has_ending):
            files = _data_set(corpus, options, from_hub=True)
        else:
            files = list(_local_files(Path(corpus), options, left_out))
        known = [file for file in files if file.suffix in SUFFIXES]
        if not known:
            raise ValueError(f"{printable(corpus)} is not a corpus: expected {', '.join(sorted(SUFFIXES))} files")
        if tell:
            tell_passed_over(left_out, "hidden, a README or a licence")
            tell_passed_over([file for file in files if file.suffix not in SUFFIXES], "no corpus format")
        found |= {Path(file.shown).resolve(): file for file in known}
    return list(found.values())


def tell_passed_over(files: Iterable[DataFile | str], reason: str) -> None:
    """Name files in the log that give no examples."""
    names = ", ".join(map(str, files))
    if names:
        logger.info(f"Passed over ({reason}): {printable(names)}.")


def _local_files(top: Path, options: ReadOptions, left_out: list[str]) -> Iterator[DataFile]:
    waiting = [top]  # a stack, since folders can lie deeper than Python recurses
    while waiting:
        path = waiting.pop()
        is_linked_folder = path.is_symlink() and path.is_dir()  # it may lead round in a circle
        if path != top and (_NO_DATA.match(path.name) or is_linked_folder or not (path.is_file() or path.is_dir())):
            left_out.append(str(path))
        elif is_saved_data_set(path):
            yield from _data_set(str(path), options, from_hub=False)
        elif path.is_dir():
            waiting += sorted(path.iterdir(), reverse=True)
        else:
            yield from _unpacked(local_file(path, options), left_out)


def _unpacked(file: DataFile, left_out: list[str], depth: int = 0) -> Iterator[DataFile]:
    """The file, or an archive's members. Nothing is extracted to disk."""
    if file.suffix not in ARCHIVES or depth == DEEPEST_ARCHIVE:
        yield file
        return
    with _undamaged(file):
        archive = ARCHIVES[file.suffix](fo=_opened(file), skip_instance_cache=True)
        members = sorted(map(PurePosixPath, archive.find("")))
    for member in members:
        shown = f"{file.shown}/{member}"
        if any(map(_NO_DATA.match, member.parts)):
            left_out.append(shown)
        else:
            yield from _unpacked(DataFile(shown, member, file.options, archive), left_out, depth + 1)


def _data_set(name: str, options: ReadOptions, from_hub: bool) -> list[DataFile]:
    source, splits = load_splits(name, from_hub)
    return [
        DataFile(f"{name}/{split}", PurePosixPath(source, f"{split}.parquet"), options, rows=rows)
        for split, rows in splits.items()
    ]


def _opened(file: DataFile) -> IO[bytes]:
    if file.content is not None:
        return io.BytesIO(file.content)
    return file.filesystem.open(str(file.path), "rb", compression=COMPRESSIONS.get(file.path.suffix.lower()))


@contextmanager
def _undamaged(file: DataFile) -> Iterator[None]:
    try:
        yield
    except RecursionError as error:
        raise ValueError(f"{file} is nested too deeply") from error
    except _DAMAGE as error:
        if getattr(error, "errno", None) not in (None, errno.EINVAL):  # a broken archive sends its reader astray
            raise
        raise ValueError(f"{file} is damaged or cut short: {printable(str(error))}") from error
