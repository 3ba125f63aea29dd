import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from clipline.cli.terminal import finish, say


def review(
    paths: Annotated[
        list[Path],
        Argument(metavar="PATH...", readable=False, description="Video files, folders of them, or one saved order."),
    ],
    port: Annotated[int, Option(metavar="N", min=0, max=65535, description="Serve here. 0 takes a free port.")] = 0,
    no_open: Annotated[bool, Option("--no-open", description="Only print the address.")] = False,
) -> None:
    """Check and correct an order in the browser, and export its videos.

    Prints the page's address, and serves it to this machine alone until Ctrl-C. Every edit is saved at once.
    """
    import webbrowser

    from clipline.review.jobs import Jobs
    from clipline.review.opening import opener
    from clipline.review.routes import routes
    from clipline.review.server import serving

    jobs = Jobs()
    open_order = opener(paths)
    with serving(routes(jobs), port) as address:
        print(address, flush=True)
        if not no_open:  # on a thread, since some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        desk = jobs.open(open_order)
        say(f"Edits are saved in {desk.file.path}; press Ctrl-C to stop")
        with suppress(KeyboardInterrupt):
            jobs.export_for_ever(desk)
    say(f"The order is in {desk.file.path}")
    finish(desk.file.failed)
