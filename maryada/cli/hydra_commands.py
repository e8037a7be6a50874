"""The commands that take Hydra's overrides and flags."""

__lazy_modules__ = [
    "maryada.cli.audit",
    "maryada.cli.augment",
    "maryada.config.compose",
    "maryada.config.hydra_internals",
    "maryada.config.overrides",
    "maryada.sweeps.launch",
]

import argparse
import shlex
import sys
from pathlib import Path

import typer

from maryada.cli.audit import audit_config, print_audit
from maryada.cli.augment import write_augmented_rows
from maryada.config.compose import Composer
from maryada.config.hydra_internals import get_args_parser
from maryada.config.overrides import normalise_override
from maryada.errors import MaryadaError
from maryada.sweeps.launch import launch


def train(context: typer.Context) -> None:
    """Fit, score and save one run, or a sweep with -m."""
    composer, arguments = _parse_arguments(context, _create_parser(context))
    launch(composer, arguments.overrides, arguments.multirun)


def audit(context: typer.Context) -> None:
    """Check a corpus, and an encoder's tokenizer, before training."""
    parser = _create_parser(context)
    parser.add_argument("--json", action="store_true")
    composer, arguments = _parse_arguments(context, parser)
    print_audit(audit_config(composer, arguments.overrides), arguments.json)


def augment(context: typer.Context) -> None:
    """Write the augmented rows as a table, to be read."""
    parser = _create_parser(context)
    parser.add_argument("-o", "--output", type=Path)
    composer, arguments = _parse_arguments(context, parser)
    write_augmented_rows(composer, arguments.overrides, arguments.output)


def _create_parser(context: typer.Context) -> argparse.ArgumentParser:
    parser = get_args_parser()
    parser.prog, parser.usage = context.command_path, "%(prog)s [-m] [KEY=VALUE ...]   (see --help)"
    return parser


def _parse_arguments(context: typer.Context, parser: argparse.ArgumentParser) -> tuple["Composer", argparse.Namespace]:
    """Flags that only print something, such as --cfg, are answered here."""
    arguments = parser.parse_intermixed_args(context.args)
    arguments.overrides = list(map(normalise_override, arguments.overrides))
    if arguments.multirun and context.info_name != "train":
        raise MaryadaError(f"`{context.command_path}` takes one config at a time.")
    if getattr(arguments, "experimental_rerun", None):
        raise MaryadaError("To continue a job, use `maryada resume`, or give its command again.")
    composer = _create_composer(arguments)
    composer.extend_import_path()
    name, overrides, hydra = composer.config_name, arguments.overrides, composer.create_hydra()
    with composer.translate_errors():
        if arguments.help:
            hydra.app_help(name, parser, arguments)
        elif arguments.hydra_help:
            hydra.hydra_help(name, parser, arguments)
        elif arguments.cfg:
            hydra.show_cfg(name, overrides, arguments.cfg, arguments.package, arguments.resolve)
        elif arguments.info:
            hydra.show_info(arguments.info, name, overrides)
        elif arguments.shell_completion:
            hydra.shell_completion(name, overrides)
        else:
            return composer, arguments
    sys.exit(0)


def _create_composer(arguments: argparse.Namespace) -> "Composer":
    directory, name = arguments.config_dir or arguments.config_path, arguments.config_name or "config"
    if directory and (Path(directory) / "run.json").exists():
        raise MaryadaError(f"{directory} is a run. To continue it, use: maryada resume {shlex.quote(directory)}")
    # Maryada's own config.yaml comes first in the search path.
    is_primary_requested = arguments.config_path or arguments.config_name
    if directory and is_primary_requested and Path(name).stem == "config" and Path(directory, "config.yaml").exists():
        raise MaryadaError(
            f"{Path(directory, 'config.yaml')} would be ignored, because Maryada's own config has that name. "
            "Rename it, start it with `defaults: [config, _self_]`, and pass its name to --config-name."
        )
    return Composer(directory and str(Path(directory).resolve()), name)
