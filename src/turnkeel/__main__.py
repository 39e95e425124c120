"""``turnkeel``, and ``python -m turnkeel``."""

import gc
import sys

_OBJECTS_PER_COLLECTION = 500_000


def main() -> None:
    # A host waits for this before and after each call, and loading the command line takes several times as long.
    match sys.argv[1:]:
        case ["hook", host, "--config", config]:
            from turnkeel.bridges.agents.hooks import client

            if host in client.HOSTS:
                sys.exit(client.run(host, config))
        case ["audit", *_]:
            # By default the collector walks every module, and each conversation's steps, over and over.
            gc.set_threshold(_OBJECTS_PER_COLLECTION)

    from turnkeel import cli

    try:
        cli.main(prog_name="turnkeel")
    finally:
        # The command has closed what it opened. The interpreter would otherwise search all of memory for garbage.
        gc.freeze()


if __name__ == "__main__":
    main()
