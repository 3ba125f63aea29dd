"""What the page can ask for."""

from dataclasses import asdict
from importlib import resources
from pathlib import Path
from typing import Any

import av
import msgspec
from flask import Blueprint, Response, abort, request, send_from_directory

from clipline.cache.pictures import stored_jpegs
from clipline.errors import CliplineError, explained
from clipline.review.desk import Desk
from clipline.review.edits import Edit
from clipline.review.exporting import Export
from clipline.review.jobs import Jobs
from clipline.review.previews import preview_of
from clipline.review.streaming import media_type
from clipline.review.views import view_of

PAGE = Path(__file__).with_name("page")
LOOK = resources.files("clipline.export") / "look.css"
# Windows takes these from its registry, where they are often wrong.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
STILL_PIXELS = 256
REFUSED = 422


def routes(jobs: Jobs) -> Blueprint:
    page = Blueprint("review", __name__)

    def desk() -> Desk:
        return jobs.desk or abort(503)

    def clip_of(number: int) -> Path:
        clips = desk().clips
        return clips[number] if number < len(clips) else abort(404)

    @page.get("/")
    @page.get("/<name>")
    def file(name: str = "index.html") -> Response:
        return send_from_directory(PAGE, name, mimetype=MEDIA_TYPES.get(Path(name).suffix))

    @page.get("/look.css")
    def look() -> Response:
        return Response(LOOK.read_bytes(), mimetype="text/css")

    @page.get("/status")
    def status() -> dict[str, Any]:
        return {
            "revision": jobs.desk and jobs.desk.revision,
            "steps": [asdict(step) for step in jobs.progress.steps.copy()],
            "isExporting": jobs.is_exporting,
            "outcome": jobs.outcome,
        }

    @page.get("/order")
    def order() -> dict[str, Any]:
        with desk().lock:
            return view_of(desk())

    @page.post("/edit")
    def edit() -> dict[str, Any]:
        with desk().lock:
            edited = desk().edit(msgspec.convert(request.json, Edit))
            return view_of(desk()) | {"edited": edited}

    @page.post("/export")
    def export() -> dict[str, Any]:
        jobs.ask_for(msgspec.convert(request.json, Export), desk())
        return status()

    @page.get("/still/<int:number>/<any(first, middle):moment>")
    def still(number: int, moment: str) -> Response:
        clip = clip_of(number)
        seconds = desk().facts[clip].seconds / 2 if moment == "middle" else 0.0
        (jpeg,) = stored_jpegs(clip, [(seconds, STILL_PIXELS)], jobs.store)
        return Response(jpeg, mimetype="image/jpeg")

    @page.get("/preview/<int:before>/<int:after>")
    def preview(before: int, after: int) -> Response:
        join = desk().draft.join_of((clip_of(before), clip_of(after)))
        made = preview_of(join, jobs.store)
        times = {"Seam-Seconds": str(made.seam_seconds), "Seconds": str(made.seconds)}
        return Response(made.chunks, headers=times, content_type=media_type(has_sound=made.has_sound))

    for kind in CliplineError, OSError, av.FFmpegError, msgspec.ValidationError:
        page.register_error_handler(kind, lambda error: ({"error": explained(error)}, REFUSED))
    return page
