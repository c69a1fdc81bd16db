import click


@click.command("forecast")
def command() -> None:
    """Forecast one series or many, with a backtest."""
