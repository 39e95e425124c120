"""``turnkeel report``."""

import click

from turnkeel.actors.printing import printable
from turnkeel.cli.configs import config_option, store_of


@click.command("report")
@click.argument("store", required=False)
@click.option("--html", metavar="F", required=True, help="The page to write.")
@config_option
def command(store: str | None, html: str, config: str | None) -> None:
    """Write the HTML report for a journal.

    The page is the one that `audit --html` writes, with the verdicts as they were recorded. STORE is a file or a
    postgresql:// URL, and may be in use. By default it is the config's.
    """
    from turnkeel.bridges.review.recorded import recorded
    from turnkeel.bridges.review.report.output import refuse_overlap, store_files
    from turnkeel.bridges.review.report.page import writing_page
    from turnkeel.bridges.review.report.summary import Summary, counted
    from turnkeel.runtime.journal.opening import open_store

    store = store_of(store, config)
    refuse_overlap("--html", html, store_files(store))
    summary = Summary()
    with open_store(store) as journal, writing_page(html) as page:
        for outline, block in recorded(journal):
            summary.add(outline)
            page.add(block)
        page.finish(summary, journal.name)
    sessions = counted(summary.conversations, "session")
    click.echo(printable(f"Wrote {html}: {sessions}, {summary.with_findings:,} with findings."), err=True)
