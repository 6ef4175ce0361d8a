"""Where a repository goes: a local folder, or one commit to the Hub."""

import logging
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.utils import validate_repo_id

logger = logging.getLogger(__name__)

GRADIO_COSTS = "a Gradio Space needs a paid plan, and --space without --gradio writes a static one, which is free"


@dataclass(frozen=True)
class Destination:
    """With `folder`, nothing is sent, and `repo_id` only names the repository in its card.

    Args:
        token: By default that of `hf auth login`, or HF_TOKEN.
        repo_type: `model` or `space`.
        space_sdk: For a Space, `static` or `gradio`.
    """

    repo_id: str | None = None
    folder: Path | None = None
    public: bool = False
    token: str | bool | None = None
    repo_type: str = "model"
    commit_message: str | None = None
    commit_description: str | None = None
    revision: str | None = None
    create_pr: bool = False
    space_sdk: str | None = None

    def __post_init__(self) -> None:
        if self.repo_id is None and self.folder is None:
            raise ValueError("give a REPO_ID to upload to, or a folder with --to")
        if self.repo_id is not None:
            validate_repo_id(self.repo_id)
        if self.folder and self.folder.exists() and (not self.folder.is_dir() or any(self.folder.iterdir())):
            raise FileExistsError(f"{self.folder} already exists and is not empty; choose another --to")

    def publish(self, write: Callable[[Path, str], None], replaces: Sequence[str] = ()) -> str:
        """Have `write(folder, name)` fill an empty folder, and deliver exactly that; return its path or address.

        Files of an earlier upload that match `replaces` are deleted in the same commit.
        """
        if self.folder is not None:
            target = self.folder.resolve()
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".scratch-", dir=target.parent) as scratch:
                (staged := Path(scratch, "repository")).mkdir()
                write(staged, self.repo_id or target.name)
                target.mkdir(exist_ok=True)
                for entry in staged.iterdir():
                    entry.rename(target / entry.name)
            return str(self.folder)
        api, repo_id = HfApi(token=self.token), str(self.repo_id)
        with tempfile.TemporaryDirectory() as scratch:
            with _explained(repo_id):
                repo_id = repo_id if "/" in repo_id else f"{api.whoami()['name']}/{repo_id}"
            write(Path(scratch), repo_id)
            with _explained(repo_id, self.space_sdk):
                return self._commit(api, repo_id, Path(scratch), replaces)

    def _commit(self, api: HfApi, repo_id: str, staged: Path, replaces: Sequence[str]) -> str:
        kind = self.repo_type
        address = api.create_repo(
            repo_id, private=not self.public, repo_type=kind, space_sdk=self.space_sdk, exist_ok=True
        )
        # Creating leaves an existing repository's visibility as it is.
        existing: Any = api.repo_info(repo_id, repo_type=kind, revision=self.revision)
        if not existing.private and not self.public:
            raise PermissionError(f"{repo_id} exists and is public; to upload there, add --public (private=False)")
        if existing.private and self.public:
            logger.warning(
                f"{repo_id} exists and stays private, as does its history; its settings page can change that."
            )
        files = {path.relative_to(staged).as_posix(): path for path in sorted(staged.rglob("*")) if path.is_file()}
        old = (file.rfilename for file in existing.siblings or () if file.rfilename not in files)
        api.create_commit(
            repo_id,
            [
                *(CommitOperationAdd(name, path) for name, path in files.items()),
                *(CommitOperationDelete(name) for name in old if any(fnmatch(name, pattern) for pattern in replaces)),
            ],
            commit_message=self.commit_message or f"Publish {repo_id.rpartition('/')[2]}",
            commit_description=self.commit_description,
            repo_type=kind,
            revision=self.revision,
            create_pr=self.create_pr,
        )
        return str(address)


@contextmanager
def _explained(repo_id: str, space_sdk: str | None = None) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise
    except Exception as error:  # the client's failures share no base class, and differ between its versions
        status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
        if status == 402:
            advice = GRADIO_COSTS if space_sdk == "gradio" else "see the account's plan and storage in its settings"
            raise PermissionError(f"the Hub asks for payment (402) before it takes {repo_id}; {advice}") from error
        if status in (401, 403):
            advice = "run `hf auth login`, or set HF_TOKEN, with a token that may write there"
            raise PermissionError(f"the Hub refused access to {repo_id}; {advice}") from error
        reason = re.sub(r"\?\S+", "", str(error))  # an upload's address is signed
        raise OSError(f"the upload to {repo_id} failed, and can safely be repeated: {reason}") from error
