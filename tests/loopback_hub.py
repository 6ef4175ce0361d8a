"""As much of the Hub's HTTP interface as uploading and downloading use."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_loopback_secret"


@dataclass
class Repo:
    private: bool
    commits: list = field(default_factory=list)  # each a whole tree

    @property
    def files(self):
        return self.commits[-1] if self.commits else {}

    @property
    def sha(self):
        return f"{len(self.commits):040x}"


class LoopbackHub(ThreadingHTTPServer):
    """`repos` has spaces under `spaces/owner/name`. A request whose path contains `fail_at` is refused."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.repos, self.blobs, self.fail_at = f"http://127.0.0.1:{self.server_port}", {}, {}, None
        self.has_paid_plan = False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def serve_client(self, monkeypatch, cache):
        """The client reads its environment once, on import, so its constants are set instead."""
        from huggingface_hub import constants, hf_api

        template = self.url + "/{repo_id}/resolve/{revision}/{filename}"
        settings = {"ENDPOINT": self.url, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_OFFLINE": False}
        for name, value in (settings | {"HF_HUB_CACHE": str(cache)}).items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(hf_api.api, "endpoint", self.url)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)
        for name, value in {"HF_TOKEN": TOKEN, "HF_ENDPOINT": self.url, "NO_PROXY": "127.0.0.1"}.items():
            monkeypatch.setenv(name, value)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, content=b"", status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def route(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if hub.fail_at and hub.fail_at in path:
            return self.answer({"error": "out of room"}, 400)
        if path.startswith("/blobs/"):
            hub.blobs[path.rpartition("/")[2]] = body
            return self.answer()
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.answer({"error": "Invalid credentials"}, 401)
        if path == "/api/whoami-v2":
            return self.answer({"name": "me"})
        if path == "/api/validate-yaml":
            return self.answer({"errors": [], "warnings": []})
        if path == "/api/repos/create":
            return self.create(json.loads(body))
        match = re.fullmatch(r"(?:/api)?/(?:models/)?((?:spaces/)?[^/]+/[^/]+?)(?:\.git)?(?:/(.*))?", path)
        if not match or match[1] not in hub.repos:
            return self.answer({"error": "Repository not found"}, 404, X_Error_Code="RepoNotFound")
        verb, *rest = (match[2] or "revision").split("/", 2)
        return getattr(self, f"on_{verb}")(match[1], hub.repos[match[1]], rest, body)

    do_GET = do_HEAD = do_POST = do_PUT = route

    def create(self, request):
        name = "spaces/" * (request.get("type") == "space") + f"{request['organization']}/{request['name']}"
        if request.get("sdk") == "gradio" and not self.server.has_paid_plan:
            return self.answer({"error": "Payment required"}, 402)
        status = 409 if name in self.server.repos else 200
        self.server.repos.setdefault(name, Repo(request.get("private") or request.get("visibility") == "private"))
        return self.answer({"url": f"{self.server.url}/{name}"}, status)

    def on_revision(self, name, repo, rest, body):
        siblings = [{"rfilename": file} for file in repo.files]
        self.answer(
            {"id": name.removeprefix("spaces/"), "sha": repo.sha, "private": repo.private, "siblings": siblings}
        )

    def on_tree(self, name, repo, rest, body):
        files = {path: content for path, content in repo.files.items() if path.startswith("".join(rest[1:]))}
        entries = [{"type": "file", "path": path, "size": len(data), "oid": _oid(data)} for path, data in files.items()]
        self.answer(entries)

    def on_resolve(self, name, repo, rest, body):
        if rest[1] not in repo.files:
            return self.answer(status=404, X_Error_Code="EntryNotFound", X_Repo_Commit=repo.sha)
        return self.answer(repo.files[rest[1]], ETag=f'"{_oid(repo.files[rest[1]])}"', X_Repo_Commit=repo.sha)

    def on_preupload(self, name, repo, rest, body):
        paths = [file["path"] for file in json.loads(body)["files"]]
        modes = {path: "lfs" if path.endswith((".safetensors", ".png")) else "regular" for path in paths}
        self.answer(
            {"files": [{"path": path, "uploadMode": mode, "shouldIgnore": False} for path, mode in modes.items()]}
        )

    def on_info(self, name, repo, rest, body):
        objects = json.loads(body)["objects"]
        targets = [{"upload": {"href": f"{self.server.url}/blobs/{one['oid']}?signature=secret"}} for one in objects]
        self.answer({"objects": [one | {"actions": target} for one, target in zip(objects, targets, strict=True)]})

    def on_commit(self, name, repo, rest, body):
        files = dict(repo.files)
        for kind, value in ((line["key"], line["value"]) for line in map(json.loads, body.splitlines())):
            if kind == "deletedFile":
                del files[value["path"]]
            elif kind != "header":
                files[value["path"]] = (
                    base64.b64decode(value["content"]) if kind == "file" else self.server.blobs[value["oid"]]
                )
        repo.commits.append(files)
        self.answer({"commitUrl": f"{self.server.url}/{name}/commit/{repo.sha}", "commitOid": repo.sha})


def _oid(content):
    return hashlib.sha1(content).hexdigest()
