"""The catalogue of known corpora: their authors, terms and file names."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from maryada.errors import MaryadaError
from maryada.files import hash_file


@dataclass(frozen=True)
class CatalogueEntry:
    """A known corpus. `files` maps a split to its files, each a list of alternative names in order of preference."""

    name: str
    credit: str
    terms: str
    access_instructions: str
    files: dict[str, Sequence[Sequence[str]]]
    url: str = ""
    checksums: dict[str, str] = field(default_factory=dict)  # of the files that may be downloaded from `url`

    def find_files(self, data_dir: str | Path) -> dict[str, list[Path]]:
        """Return, by split, the paths of the corpus's files that exist anywhere below `data_dir`."""
        paths_by_name = defaultdict(list)
        for directory, _, names in os.walk(Path(data_dir).expanduser(), followlinks=True):
            for name in names:
                paths_by_name[name.casefold()].append(Path(directory, name))
        paths_by_split = defaultdict(list)
        for split, parts in self.files.items():
            for alternative_names in parts:
                copies = next(
                    (paths_by_name[name.casefold()] for name in alternative_names if name.casefold() in paths_by_name),
                    None,
                )
                if copies:
                    paths_by_split[split].append(_require_identical(sorted(copies)))
        return paths_by_split

    def require_files(self, data_dir: str | Path) -> dict[str, list[Path]]:
        paths_by_split = self.find_files(data_dir)
        if not paths_by_split["train"]:
            raise MaryadaError(
                f"No training file of {self.name} is below {data_dir}. {self.format_instructions(data_dir)}"
            )
        return paths_by_split

    def format_instructions(self, data_dir: str | Path) -> str:
        if self.checksums:
            return f"Run `maryada data fetch {self.name} --data-dir {data_dir}`, or point data_dir= at your copy."
        lines = [f"  {split}: {', '.join(' or '.join(part) for part in parts)}" for split, parts in self.files.items()]
        return "\n".join(
            [f"{self.access_instructions}, and put these files anywhere below {data_dir} (data_dir=):", *lines]
        )


def _require_identical(copies: list[Path]) -> Path:
    """Return the first of `copies`. Raise if their contents differ."""
    for path in copies[1:]:
        if hash_file(path) != hash_file(copies[0]):
            raise MaryadaError(f"{copies[0]} and {path} have the same name but different contents. Remove one.")
    return copies[0]


_GITHUB = "https://raw.githubusercontent.com"
_DRAVIDIAN_LANG_TECH = "Register for the task with DravidianLangTech {}, or ask its organisers"

CATALOGUE = {
    entry.name: entry
    for entry in (
        CatalogueEntry(
            "hasoc_hindi",
            "HASOC Hindi 2019, 2020 and 2021 (Mandl et al., FIRE 2019 and 2020; Modha et al., FIRE 2021)",
            "register with the organisers",
            "Register at https://hasocfire.github.io for any of the years 2019 to 2021",
            {
                "train": [["hindi_dataset.tsv"], ["hasoc_2020_hi_train.xlsx"], ["hi_Hasoc2021_train.csv"]],
                "test": [
                    ["hasoc2019_hi_test_gold_2919.tsv"],
                    ["hindi_test_1509.csv", "hasoc_2020_hi_test.xlsx"],
                    ["hi_Hasoc2021_test_task1.csv"],
                ],
            },
        ),
        CatalogueEntry(
            "hasoc_marathi",
            "MOLD 1.0, the HASOC 2021 Marathi corpus (Gaikwad, Ranasinghe, Zampieri and Homan, RANLP 2021)",
            "CC BY 4.0",
            "",
            {"train": [["MOLD_train.csv", "mr_Hasoc2021_train.xlsx"]], "test": [["MOLD_test.csv"]]},
            f"{_GITHUB}/TharinduDR/MOLD/6775a561c51987fbcd1c220109f492702b8cf0cd/MOLD_1.0/",
            {
                "MOLD_train.csv": "56ac97ade54654d77c3c0094cead631195e9bdce975bfd18b15c6d5fb811c241",
                "MOLD_test.csv": "5bc907c3ad8e58961e52b8f4603fca0c03f82bf7274d34f777bea4b2362a39bd",
            },
        ),
        CatalogueEntry(
            "tamil_abusive",
            "Abusive Tamil text targeting women (DravidianLangTech 2026)",
            "from the organisers, for academic research",
            _DRAVIDIAN_LANG_TECH.format(2026),
            {"train": [["trainV2.csv"]], "test": [["test_with_labels.csv", "TestV2 - testV2.csv"]]},
        ),
        CatalogueEntry(
            "tamil_categories",
            "Abusive comment detection in Tamil (Priyadharshini et al., DravidianLangTech 2022)",
            "from the organisers",
            _DRAVIDIAN_LANG_TECH.format(2022),
            {
                split: [[f"ta-misogyny-{part}.csv"], [f"ta-en-misogyny-{part}.csv"]]
                for split, part in (("train", "train"), ("val", "dev"), ("test", "test"))
            },
        ),
        CatalogueEntry(
            "malayalam_youtube",
            "DravidianCodeMix Malayalam YouTube comments (Chakravarthi et al., LREV 2022)",
            "CC BY 4.0, by its dataset card",
            "Get the shared task's three splits from the authors, "
            "https://github.com/bharathichezhiyan/DravidianCodeMix-Dataset",
            {
                "train": [["mal_full_offensive_train.csv"]],
                "val": [["mal_full_offensive_dev.csv"]],
                "test": [["mal_full_offensive_test_with_labels.csv"]],
            },
        ),
        CatalogueEntry(
            "malayalam_abusive",
            "Abusive Malayalam YouTube comments targeting women (Rajiakodi et al., DravidianLangTech 2025)",
            "from the organisers, for academic research",
            _DRAVIDIAN_LANG_TECH.format(2025),
            {"train": [["AWM_train.csv"]], "val": [["AWM_dev.csv"]], "test": [["AWM_test_with_labels.csv"]]},
        ),
        CatalogueEntry(
            "hatecheck_hindi",
            "Multilingual HateCheck, Hindi (Röttger et al., WOAH 2022)",
            "CC BY 4.0",
            "",
            {"test": [["hatecheck_cases_final_hindi.csv"]]},
            f"{_GITHUB}/rewire-online/multilingual-hatecheck/a03f2caf2023a402d85064bda243e46d280408f0"
            "/MHC%20Final%20Cases/",
            {"hatecheck_cases_final_hindi.csv": "ffebc31db02d59f603ac9728aa9b63d7db46de2cdc4c54468aabab82e5d8bd40"},
        ),
    )
}
