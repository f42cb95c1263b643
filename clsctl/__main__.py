"""The entry point. It handles SIGTERM before any large import, since a container's first process would ignore it."""

import os
import signal
import sys


def main() -> None:
    if sys.argv[1:2] in (["run"], ["worker"], ["starter"]):
        # Nothing has begun yet that would need finishing. `serve` puts its own handler in place of this one.
        signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    from clsctl.main import main as commands

    commands()


if __name__ == "__main__":
    main()
