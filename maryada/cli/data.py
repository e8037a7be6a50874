"""`maryada data`."""

__lazy_modules__ = ["maryada.corpus.fetch"]

from pathlib import Path
from typing import Annotated

import typer

from maryada.corpus.catalogue import CATALOGUE
from maryada.corpus.fetch import fetch_corpus, get_catalogue_entry
from maryada.terminal import log, print_table

app = typer.Typer(help="List the corpora, and download the openly licensed ones.", no_args_is_help=True)

DataDir = Annotated[Path, typer.Option(help="The directory that is searched for corpus files, at any depth.")]


@app.command("list")
def list_corpora(data_dir: DataDir = Path("data")) -> None:
    """Show each corpus, its terms, and how many of its files are present."""
    rows = []
    for entry in CATALOGUE.values():
        present_count, expected_count = (
            sum(map(len, entry.find_files(data_dir).values())),
            sum(map(len, entry.files.values())),
        )
        rows.append(
            [
                entry.name,
                f"{present_count} of {expected_count}",
                "yes" if entry.checksums else "no",
                entry.terms,
                entry.credit,
            ]
        )
    for language in ("hindi", "marathi", "tamil", "malayalam"):
        rows.append(
            [f"sample_{language}", "bundled", "no", "MIT", "Model-written and model-labelled, for demonstration"]
        )
    print_table(["name", "files", "fetch", "terms", "source"], rows)


@app.command()
def fetch(name: str, data_dir: DataDir = Path("data")) -> None:
    """Download a corpus from its authors, or print where to register for it."""
    entry = get_catalogue_entry(name)
    for path in fetch_corpus(entry, data_dir):
        print(path)
    log.info("%s. Terms: %s.", entry.credit, entry.terms)
