"""The Typer application, on which every command is registered."""

import typer

from maryada.cli import annotation, data, hydra_commands, models, report, runs

app = typer.Typer(
    help="Train, sweep and compare detectors of abusive text in Hindi, Marathi, Tamil and Malayalam.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_HYDRA_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}
for command in (hydra_commands.train, hydra_commands.audit, hydra_commands.augment):
    app.command(context_settings=_HYDRA_ARGUMENTS)(command)
app.command()(runs.resume)
app.command()(runs.runs)
app.command()(report.report)
app.command()(models.predict)
app.command()(models.evaluate)
app.command()(models.explain)
app.command()(runs.ensemble)
app.command()(models.export)
app.command()(models.download)
app.add_typer(data.app, name="data")
app.add_typer(annotation.youtube, name="youtube")
app.command()(annotation.agreement)
