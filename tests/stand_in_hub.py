"""As much of the Hub's HTTP interface as the real client needs to push a folder and fetch it again."""

import base64
import hashlib
import json
import re

TOKEN = "hf_standInToken0123456789"


class StandInHub:
    def __init__(self):
        self.url = None
        self.repos = {}

    def add(self, repo_id, files=(), private=False, kind="model"):
        self.repos[repo_id] = {"files": dict(files), "private": private, "type": kind}

    def __call__(self, method, path, headers, body):
        path = path.partition("?")[0]
        if found := re.fullmatch(r"(?:/datasets)?/([^/]+/[^/]+)/resolve/[^/]+/(.+)", path):
            return self._download(*found.groups())
        if path == "/api/validate-yaml":
            return 200, {"errors": [], "warnings": []}
        if method == "POST" and headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"error": "Invalid credentials"}
        if path == "/api/repos/create":
            return self._create(json.loads(body))
        found = re.fullmatch(r"/api/(?:model|dataset)s/([^/]+/[^/]+)(?:/(\w+).*)?", path)
        if not found or found[1] not in self.repos:
            return 404, {"error": "not found"}, {"X-Error-Code": "RepoNotFound"}
        return self._repository(found[1], found[2], path, body)

    def _create(self, asked):
        repo_id, kind = f"{asked['organization'] or 'me'}/{asked['name']}", asked.get("type", "model")
        address = {"url": f"{self.url}/{'datasets/' * (kind == 'dataset')}{repo_id}"}
        if repo_id in self.repos:
            return 409, address
        self.add(repo_id, private=bool(asked.get("private")) or asked.get("visibility") == "private", kind=kind)
        return 200, address

    def _sha(self, repo_id):
        return hashlib.sha1(repr(self.repos[repo_id]).encode()).hexdigest()

    def _repository(self, repo_id, action, path, body):
        repo = self.repos[repo_id]
        if action == "preupload":
            files = json.loads(body)["files"]
            return 200, {"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in files]}
        if action == "commit":
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    repo["files"][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del repo["files"][line["value"]["path"]]
            return 200, {
                "commitOid": self._sha(repo_id),
                "commitUrl": f"{self.url}/{repo_id}/commit/{self._sha(repo_id)}",
            }
        if action == "tree":
            listed = [
                {"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in repo["files"].items()
            ]
            return 200, [] if "additional_chat_templates" in path else listed
        siblings = [{"rfilename": name} for name in repo["files"]]
        return 200, {"id": repo_id, "private": repo["private"], "sha": self._sha(repo_id), "siblings": siblings}

    def _download(self, repo_id, name):
        if repo_id not in self.repos:
            return 404, {}, {"X-Error-Code": "RepoNotFound"}
        commit, content = {"X-Repo-Commit": self._sha(repo_id)}, self.repos[repo_id]["files"].get(name)
        if content is None:
            return 404, {}, commit | {"X-Error-Code": "EntryNotFound"}
        return 200, content, commit | {"ETag": f'"{hashlib.sha1(content).hexdigest()}"'}
