"""Simulates the part of Pulumi Cloud's API that the real CLI needs to list, create and export stacks."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

USER = "zoe"
_STACK = re.compile(r"/api/stacks/(?P<owner>[^/]+)/ranchstack(?:/(?P<name>[^/]+))?(?P<export>/export)?")


class PulumiCloud:
    def __init__(self):
        self.stacks = {}
        """The outputs of each (owner, name). A stack that was never deployed has None."""
        self.writes = []
        cloud = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                reply = cloud.reply(self.command, urlsplit(self.path), body)
                text = json.dumps({"code": 404, "message": "Not found"} if reply is None else reply).encode()
                self.send_response(404 if reply is None else 200)
                self.send_header("Content-Length", str(len(text)))
                self.end_headers()
                self.wfile.write(text)

            do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer

            def log_message(self, *args):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{self._server.server_port}"
        self.environ = {"PULUMI_BACKEND_URL": url, "PULUMI_ACCESS_TOKEN": "made-up"}

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def reply(self, method, url, body):
        stack = _STACK.fullmatch(url.path)
        if method != "GET":
            self.writes.append(f"{method} {url.path}")
            if stack and not stack["name"]:
                self.stacks[stack["owner"], json.loads(body)["stackName"]] = None
                return {}
        elif url.path == "/api/user":
            return {"githubLogin": USER, "organizations": [{"githubLogin": "acme"}]}
        elif url.path == "/api/user/stacks":
            only = parse_qs(url.query).get("organization")
            return {"stacks": [self._summary(*key) for key in self.stacks if not only or key[0] in only]}
        elif stack and (key := (stack["owner"], stack["name"])) in self.stacks:
            exported = {"version": 3, "deployment": {"resources": self._resources(*key)}}
            return exported if stack["export"] else self._summary(*key)
        return None

    def _summary(self, owner, name):
        count = len(self._resources(owner, name))
        return {"orgName": owner, "projectName": "ranchstack", "stackName": name, "resourceCount": count}

    def _resources(self, owner, name):
        urn = f"urn:pulumi:{name}::ranchstack::pulumi:pulumi:Stack::ranchstack-{name}"
        outputs = self.stacks[owner, name]
        return [] if outputs is None else [{"urn": urn, "type": "pulumi:pulumi:Stack", "outputs": outputs}]
