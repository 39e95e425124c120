"""``turnkeel``, and ``python -m turnkeel``."""

import sys


def main() -> None:
    # A host waits for this before and after each call, and loading the command line takes several times as long.
    match sys.argv[1:]:
        case ["hook", host, "--config", config]:
            from turnkeel.bridges.agents.hooks import client

            if host in client.HOSTS:
                sys.exit(client.run(host, config))

    from turnkeel import cli

    cli.main(prog_name="turnkeel")


if __name__ == "__main__":
    main()
