"""`maryada youtube` and `maryada agreement`."""

__lazy_modules__ = [
    "maryada.annotation.agreement",
    "maryada.annotation.annotators",
    "maryada.annotation.youtube.collector",
    "maryada.annotation.youtube.purge",
]

from pathlib import Path
from typing import Annotated

import typer

from maryada.annotation.agreement import MajorityVote, report_agreement
from maryada.annotation.annotators import read_labelling
from maryada.annotation.youtube.collector import collect_comments
from maryada.annotation.youtube.purge import purge_collection
from maryada.cli.models import TextColumn
from maryada.errors import MaryadaError

youtube = typer.Typer(help="Collect YouTube comments to label, and purge them.", no_args_is_help=True)

Directory = Annotated[Path, typer.Option("--folder", help="The collection's directory.")]
_DEFAULT_DIRECTORY = Path("data/youtube")


@youtube.command()
def collect(
    videos: Annotated[
        list[str] | None, typer.Argument(help="URLs or ids. Default: the videos already in the collection.")
    ] = None,
    directory: Directory = _DEFAULT_DIRECTORY,
    per_video: Annotated[
        int | None, typer.Option(min=1, help="Stop a video after the page that reaches this many comments.")
    ] = None,
    refresh_after: Annotated[int, typer.Option(min=1, max=3650, help="Fetch a video again after this many days.")] = 20,
    format: Annotated[str | None, typer.Option(help="The sheet's format: xlsx (default) or csv.")] = None,
    labellers: Annotated[
        int | None, typer.Option(min=1, max=50, help="The number of label columns. Default: 2.")
    ] = None,
    replies: Annotated[bool | None, typer.Option("--replies/--no-replies", help="Default: with replies.")] = None,
    emoji: Annotated[bool | None, typer.Option("--emoji/--no-emoji", help="Default: emoji are removed.")] = None,
    script: Annotated[
        list[str] | None,
        typer.Option(help="Keep only devanagari, tamil, malayalam, latin, mixed or other. May be repeated."),
    ] = None,
) -> None:
    """Fetch videos' comments into a sheet to label. The key is read from YOUTUBE_API_KEY.

    The same command resumes after an interruption, and preserves the labels in the sheet.
    """
    scripts = sorted({name.lower() for name in script}) if script else None
    options = {"format": format, "labellers": labellers, "replies": replies, "emoji": emoji, "script": scripts}
    overrides = {name: value for name, value in options.items() if value is not None}
    collect_comments(videos or [], directory, overrides, per_video, refresh_after)


@youtube.command()
def purge(
    directory: Directory = _DEFAULT_DIRECTORY,
    days: Annotated[int, typer.Option(min=0, max=3650, help="The age in days at which text is erased. 0: all.")] = 30,
    also: Annotated[
        list[Path] | None, typer.Option(help="Another table with the comments' ids to purge. May be repeated.")
    ] = None,
) -> None:
    """Erase the text of comments fetched over 30 days ago. Ids and labels stay."""
    purge_collection(directory, days, also or [])


def agreement(
    file: Annotated[
        Path,
        typer.Argument(help="A table with a column per labeller, or a row per annotation."),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write the majority labels: .csv, .tsv, .jsonl, .parquet or .xlsx."),
    ] = None,
    disagreements: Annotated[Path | None, typer.Option(help="Write the rows on which the labellers differ.")] = None,
    labeller: Annotated[
        list[str] | None, typer.Option(help="A labeller's column, by name or number from 1. Repeat it for each.")
    ] = None,
    label_column: Annotated[
        str | None,
        typer.Option(help="With a row for each annotation: the labels' column. --labeller names the annotators'."),
    ] = None,
    gap: Annotated[
        list[str] | None, typer.Option(help="A value that means no label, such as NL. May be repeated.")
    ] = None,
    min_labels: Annotated[int, typer.Option(min=1, help="Write only rows with at least this many labels.")] = 1,
    text_column: TextColumn = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the statistics as JSON.")] = False,
) -> None:
    """Measure inter-annotator agreement, and write the majority labels."""
    paths = [path.resolve() for path in (file, output, disagreements) if path]
    if len(set(paths)) < len(paths):
        raise MaryadaError(
            f"FILE, --output and --disagreements must be different files; got {', '.join(map(str, paths))}."
        )
    labelling = read_labelling(file, text_column, labeller or [], gap or [], label_column)
    report_agreement(MajorityVote(labelling, min_labels), output, disagreements, as_json)
