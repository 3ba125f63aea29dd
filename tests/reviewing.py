"""Running `clipline review`, and talking to it as its page does."""

import json
import shutil
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from footage import decoded_frames
from processes import start, wait_for
from scipy.spatial.distance import cdist

ORDER = "clipline-order.json"


def join(before, after, confidence=1.0, overlap_seconds=0.0):
    """As an order file has it."""
    doubt = "another order may fit" if confidence < 0.9 else None
    return {
        "before": before,
        "after": after,
        "confidence": confidence,
        "overlap_seconds": overlap_seconds,
        "doubt": doubt,
    }


def plant(folder, clips, **order):
    """Copies each clip to its name, and writes `given.json`."""
    for name, clip in clips.items():
        shutil.copy(clip, folder / name)
    (folder / "given.json").write_text(json.dumps(order))


def places_of(video, originals):
    """For each frame, the place of the one that is most like it in the originals, laid end to end."""
    shown, *known = (decoded_frames(path, 64, 36).reshape(-1, 64 * 36 * 3) for path in (video, *originals))
    return cdist(shown, np.concatenate(known)).argmin(1).tolist()


class Review:
    def __init__(self, folder, *arguments):
        self.folder = folder
        self.process = start("review", *arguments, "--no-open", cwd=folder)
        self.address = self.process.stdout.readline().strip()
        assert self.address, self.process.communicate()[1]
        self.url = urlsplit(self.address)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        assert "Traceback" not in self.process.communicate()[1]

    def request(self, path, body=None, **headers):
        """The status and the content. A path that starts with a slash goes without the token."""
        connection = HTTPConnection(self.url.netloc, timeout=120)
        path = path if path.startswith("/") else self.url.path + path
        headers["Content-Type"] = "application/json"
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        with connection.getresponse() as response:
            answer = response.status, response.read()
        connection.close()
        return answer

    def ask(self, path, body=None):
        return json.loads(self.request(path, body)[1])

    def view(self):
        wait_for(lambda: self.ask("status")["revision"], pause_seconds=0.05)
        return self.ask("order")

    def number_of(self, name):
        return [clip["name"] for clip in self.view()["clips"]].index(name)

    def edit(self, kind, clip=None, other=None, **details):
        numbers = {role: self.number_of(name) for role, name in {"clip": clip, "other": other}.items() if name}
        return self.ask("edit", {"kind": kind, "revision": self.view()["revision"], **numbers, **details})

    def export(self, **wish):
        self.view()
        self.ask("export", {"folder": "videos", **wish})
        wait_for(lambda: self.ask("status")["outcome"], pause_seconds=0.05)
        return self.ask("status")["outcome"]

    def saved(self):
        """What is in the file that the page names."""
        return json.loads(Path(self.view()["savedIn"]).expanduser().read_text())
