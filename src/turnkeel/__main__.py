"""``turnkeel``, and ``python -m turnkeel``."""


def main() -> None:
    from turnkeel import cli

    cli.main(prog_name="turnkeel")


if __name__ == "__main__":
    main()
