"""Every output format escapes comments, labels and names that contain markup."""

import html
import json
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt
from report.browser import CHROMIUM, launch_chromium
from report.synthetic_runs import make_predictions, make_rows, make_run, read_report_csv

from maryada.report.contents import make_report
from maryada.report.writer import write_report
from maryada.text.markdown import escape_markdown

INDIC = {"Devanagari": "लक्ष्मी", "Tamil": "நீங்கள்", "Malayalam": "ലക്ഷ്മി"}
COMMENTS = [
    *INDIC.values(),
    "</td><script>document.title='ran'</script><img src=x.png onerror=\"document.title='ran'\">",
    r"\input{absent} 100% $x^2$ & #1 {{ 7 * 7 }}",
    "=1+1",
    "[red]a[/red] \x1b[31m \u202e",
]
CLASSES = (r"$\nonsense$ <b>", INDIC["Tamil"])
NAME = r"=SUM(1) <i>[red]\x{ $_^ 5% | *é* --"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    runs = tmp_path_factory.mktemp("runs")
    rows = make_rows(len(COMMENTS), CLASSES, texts=COMMENTS)
    for index, (adapter, k) in enumerate([("lora", 5), ("lora", 10), ("[x]\x1b[2J", 5), ("[x]\x1b[2J", 10)]):
        predictions = make_predictions(rows, 0 if index == 0 else 0.7, index, CLASSES, seen_count=1)
        run = make_run(
            predictions, directory=runs, data="../<u>&$a_$", encoder=NAME if index < 2 else "_b", adapter=adapter, k=k
        )
        (run.path / "curves.csv").write_text("step,epoch,train/loss\n1,1,0.5\n2,2,0.4\n")
    make_run(directory=runs, record={"state": "failed", "error": COMMENTS[3]})
    write_report(make_report(runs, figure_set_count=1), runs / "report")
    return runs / "report"


def test_every_figure_is_a_png_and_a_pdf_with_embedded_outlines(directory):
    names = {"shots", "adapters", "scores", "cost", "training", "confusion", "reliability"}
    for suffix, magic_bytes in (("png", b"\x89PNG"), ("pdf", b"%PDF")):
        files = {path.stem.rpartition("-")[2]: path.read_bytes() for path in directory.glob(f"figures/*.{suffix}")}
        assert files.keys() == names and all(
            content.startswith(magic_bytes) and b"/Type3" not in content for content in files.values()
        )


def test_html(directory):
    page = (directory / "index.html").read_text()
    assert not any(markup in page for markup in ("<script", "<img src=x", "<i>", "<u>", "\x1b", "\u202e"))
    assert all(comment in html.unescape(page) for comment in COMMENTS[:-1])


def test_spreadsheets(directory):
    cells = [
        cell
        for name in ("summary.csv", "tests.csv")
        for row in read_report_csv(directory, name)
        for cell in row.values()
    ]
    assert f"'{NAME}" in cells and not any(cell.startswith("=") for cell in cells)


def test_the_terminal(directory, cli):
    output = cli("report", directory.parent, "-o", "elsewhere", "--figures", 0).out
    assert NAME in output and r"[x]\x1b[2J" in output and "\x1b" not in output


def test_markdown(directory):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = [child for block in parser.parse((directory / "tables.md").read_text()) for child in block.children or []]
    assert {token.type for token in tokens} == {"text"}
    assert {NAME, *CLASSES, COMMENTS[3]} <= {token.content for token in tokens}
    for text in ("_a_ __b__ c_d ~~e~~ `f` ![g](h) &amp; \\", "# x"):
        assert parser.render(escape_markdown(text)) == f"<p>{html.escape(text)}</p>\n"


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_latex_compiles(directory, engine, tmp_path):
    if not shutil.which(engine):
        pytest.skip(f"needs {engine}")
    paper = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}%s\end{document}"
    (tmp_path / "paper.tex").write_text(paper % "".join(path.read_text() for path in directory.glob("tables/*.tex")))
    for source in ("paper.tex", directory / "tables.tex")[engine == "xelatex" :]:
        process = subprocess.run([engine, "-halt-on-error", "-interaction=nonstopmode", source], capture_output=True)
        assert process.returncode == 0, process.stdout.decode(errors="replace")[-1500:]
    if shutil.which("pdftotext"):
        pdf_text = subprocess.run(["pdftotext", "-layout", "tables.pdf", "-"], capture_output=True, text=True).stdout
        assert r"$\nonsense$<b>" in pdf_text.replace(" ", "") and "=SUM(1)<i>[red]" in pdf_text.replace(" ", "")


@pytest.fixture(scope="module")
def tab(directory, tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    page_path = shutil.copy(directory / "index.html", tmp_path_factory.mktemp("alone") / "index.html")
    with launch_chromium(tmp_path_factory.mktemp("profile")) as browser_tab:
        browser_tab.open(page_path)
        yield browser_tab


def test_the_page_is_self_contained_and_runs_no_script(tab):
    requested_urls = [
        event["params"]["request"]["url"] for event in tab.events if event["method"] == "Network.requestWillBeSent"
    ]
    assert [url.partition(":")[0] for url in requested_urls if not url.startswith("data:")] == ["file"]
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 600)") == [True] * 7
    assert tab.evaluate("document.title").endswith("Maryada report") and tab.evaluate("document.scripts.length") == 0


def test_comments_are_hidden_until_the_warning_is_opened(tab):
    tab.evaluate("document.querySelector('.texts').open = false")
    before = tab.evaluate("document.querySelector('.texts').innerText")
    tab.evaluate("document.querySelector('.texts > summary').click()")
    after = tab.evaluate("document.querySelector('.texts').innerText")
    assert "Content warning" in before and not any(comment in before for comment in COMMENTS)
    assert all(comment in after for comment in COMMENTS[:-1])


def test_the_page_fits_a_phone(tab):
    tab.send("Emulation.setDeviceMetricsOverride", width=400, height=800, deviceScaleFactor=1, mobile=False)
    tab.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 400


@pytest.mark.parametrize("script", INDIC)
def test_indic_comments_are_shaped_by_a_font_of_their_script(tab, script):
    if not shutil.which("fc-list") or not subprocess.check_output(["fc-list", f"Noto Sans {script}"]):
        pytest.skip(f"needs the font Noto Sans {script}")
    tab.evaluate(
        "document.querySelectorAll('details').forEach(details => details.open = true); document.body.offsetHeight"
    )
    word = INDIC[script]
    glyph_counts = tab.count_glyphs_by_font(
        f"[...document.querySelectorAll('.comment')].find(cell => cell.textContent == {json.dumps(word)})"
    )
    assert list(glyph_counts) == [f"Noto Sans {script}"]
    assert sum(glyph_counts.values()) < len(word)  # the characters form ligatures
