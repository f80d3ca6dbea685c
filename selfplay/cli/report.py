"""`selfplay report`."""

import textwrap

import click

from selfplay.cli.options import plugin_option


@click.command()
@click.argument("run")
@click.option("--out", metavar="FILE.html", help="[default: report.html in RUN]")
@click.option("--game", help="The run's game, if it is a plug-in: its table can then be exact.")
@plugin_option
def report(run: str, out: str | None, game: str | None) -> None:
    """Say how a RUN or an experiment is going, and write one HTML page of its charts."""
    from selfplay.reporting.report import write_page
    from selfplay.reporting.study import study

    found = study(run, game)
    page = write_page(found, out)
    for finding in found.findings:
        verdict = finding.verdict
        click.echo(f"{finding.name}: {verdict.title}")
        for line in filter(None, [*verdict.findings, finding.caveat, f"Next: {verdict.advice}"]):
            wrapped = textwrap.wrap(line, 96, break_long_words=False, break_on_hyphens=False)
            click.echo("  " + "\n    ".join(wrapped))
        click.echo()
    click.echo(page)
