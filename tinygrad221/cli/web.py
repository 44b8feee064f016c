"""The command that opens the workbench."""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from tinygrad221.errors import InputError


def web(
    *,
    port: Annotated[
        int | None,
        Parameter(
            help="8221, or another if that is taken.", validator=validators.Number(gte=0, lte=65535)
        ),
    ] = None,
    open: Annotated[bool, Parameter(help="Show it in the browser.")] = True,
    output: Annotated[
        Path | None,
        Parameter(name=["--output", "-o"], help="Write a static site to this folder. Needs npm."),
    ] = None,
) -> None:
    """The workbench: type a question and your answers in a browser.

    Example: `tinygrad221 web`
    """
    # Slow to import, and `--help` does not need them.
    from tinygrad221.workbench.server import PORT, Server
    from tinygrad221.workbench.site import write_site

    if output:
        write_site(output)
        print(f"Wrote {output}. Put it on any file host, or try: python -m http.server -d {output}")
        return
    try:
        server = Server(PORT if port is None else port)
    except InputError:
        if port is not None:
            raise
        server = Server(0)
    with server, suppress(KeyboardInterrupt):
        print(f"The workbench is at {server.address} (Ctrl-C ends it)", flush=True)
        if open:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.serve_forever()
