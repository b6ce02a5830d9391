"""The commands' arguments and help. The work is imported late, so that help is instant."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from maniport.cli._console import reporting
from maniport.cli._hardware import hardware
from maniport.cli._options import (
    AdaptMethod,
    AlignMethod,
    Answers,
    Browser,
    Datasets,
    Delimiter,
    Device,
    Domains,
    Encoding,
    Explanation,
    Header,
    Id,
    Ignore,
    Json,
    Keep,
    Known,
    Label,
    Labels,
    Metric,
    Missing,
    Participant,
    Port,
    Report,
    Save,
    Scheduler,
    Seed,
    Shift,
    Show,
    Transpose,
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        import maniport

        print(maniport.__version__)
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Adapt a classifier to a shifted domain, or align data sets that have different features.

    \b
    Example:
      maniport demo
      maniport adapt old.csv new.csv --label species -o predictions.csv
    """


@app.command()
def demo(
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER")] = Path("maniport-demo"),
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Try both jobs on data that is made on the spot, and write pictures.

    \b
    Example:
      maniport demo -o maniport-demo
    """
    with reporting(as_json) as summary:
        from maniport.cli._demo import run

        run(output, seed, summary)


@app.command()
def adapt(
    context: typer.Context,
    files: Domains,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv or .tsv of predictions, or an .h5ad copy of the target with them.",
        ),
    ],
    label: Label = None,
    labels: Labels = None,
    known: Known = None,
    shift: Shift = Explanation.AUTO,
    id_: Id = None,
    ignore: Ignore = None,
    keep: Keep = None,
    missing: Missing = None,
    header: Header = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    transpose: Transpose = False,
    method: Annotated[
        AdaptMethod, Option(help="transport is the paper's; the rest are its baselines.")
    ] = AdaptMethod.ADAPTIVE,
    save: Save = None,
    report: Report = None,
    seed: Seed = 0,
    device: Device = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Classify unlabelled rows that have shifted away from the labelled ones.

    Labels in the target serve only to report accuracy. To learn from some, give --known.

    \b
    Example:
      maniport adapt old.csv new.csv --label species -o predictions.csv --report report.html
    """
    with reporting(as_json) as summary, hardware(device, scheduler):
        from maniport.cli._adapt import run
        from maniport.cli._task import Task

        run(Task.of(context.params), method.value, output, save, report, summary, device)


@app.command("label")
def label_rows(
    context: typer.Context,
    files: Domains,
    answers: Answers,
    label: Label = None,
    labels: Labels = None,
    known: Known = None,
    shift: Shift = Explanation.AUTO,
    show: Show = None,
    participant: Participant = "",
    port: Port = 8765,
    browser: Browser = True,
    id_: Id = None,
    ignore: Ignore = None,
    keep: Keep = None,
    missing: Missing = None,
    header: Header = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    transpose: Transpose = False,
    seed: Seed = 0,
) -> None:
    """Label the few target rows that teach most, on a local page.

    \b
    Example:
      maniport label old.csv new.csv --label species --answers known.csv
      maniport adapt old.csv new.csv --label species --known known.csv -o predictions.csv
    """
    with reporting(False) as summary:
        from maniport.cli._label import prepare
        from maniport.cli._serving import serve
        from maniport.cli._task import Task

        page = prepare(Task.of(context.params), answers, participant, show or [], summary)
    serve(page, port, browser)


@app.command()
def align(
    context: typer.Context,
    datasets: Datasets,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="Gets the embeddings and matches.")
    ],
    triplets: Annotated[
        str | None,
        Option(
            metavar="FILE", help="Row IDs under anchor, closer, farther; or odd-one-out answers."
        ),
    ] = None,
    pairs: Annotated[
        str | None, Option(metavar="FILE", help="Matching row IDs under the data sets' names.")
    ] = None,
    shared_features: Annotated[
        bool,
        Option("--shared-features", help="Find pairs from the columns that have the same name."),
    ] = False,
    guess_pairs: Annotated[
        bool, Option("--guess-pairs", help="Guess pairs from the data sets' shapes alone.")
    ] = False,
    label: Label = None,
    labels: Labels = None,
    id_: Id = None,
    ignore: Ignore = None,
    keep: Keep = None,
    missing: Missing = None,
    header: Header = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    transpose: Transpose = False,
    method: Annotated[
        AlignMethod, Option(help="sdma is the poster's; laplacian takes only pairs.")
    ] = AlignMethod.MANIFOLD,
    dimensions: Annotated[
        int | None, Option("--dimensions", "--n-components", min=1, help="Of the embedding.")
    ] = None,
    metric: Metric = "auto",
    save: Save = None,
    report: Report = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Put data sets with different features in one embedding, and match their rows.

    \b
    Example:
      maniport align rna.csv atac.csv --pairs pairs.csv --label cell_type -o aligned
    """
    with reporting(as_json) as summary, hardware(None, scheduler):
        from maniport.cli._align import make_aligner, run
        from maniport.cli._evidence import Evidence
        from maniport.cli._reading import Reading

        reading = Reading.of(context.params)
        model = make_aligner(method.value, dimensions, metric, seed)
        evidence = Evidence(triplets, pairs, shared_features, guess_pairs)
        run(datasets, reading, evidence, model, output, save, report, summary)


@app.command()
def apply(
    context: typer.Context,
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from --save.")],
    file: Annotated[
        str, Argument(metavar="FILE", help="New rows. The file may be larger than memory.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="A .csv, .tsv or .h5ad.")
    ],
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="For an alignment: whose features these are.")
    ] = None,
    id_: Id = None,
    ignore: Ignore = None,
    keep: Keep = None,
    missing: Missing = None,
    header: Header = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    transpose: Transpose = False,
    device: Device = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Classify or place new rows with a saved model.

    \b
    Example:
      maniport apply model.maniport next_month.csv -o predictions.csv
    """
    with reporting(as_json) as summary, hardware(device, scheduler):
        from maniport.cli._apply import run
        from maniport.cli._reading import Reading

        reading = Reading.of(context.params)
        run(model, file, reading, dataset, output, summary, device)


@app.command()
def ask(
    context: typer.Context,
    datasets: Datasets,
    answers: Answers,
    question: Annotated[
        str, Option(metavar="TEXT")
    ] = "Which of the two below is more like the one on top?",
    show: Show = None,
    participant: Participant = "",
    port: Port = 8765,
    browser: Browser = True,
    label: Label = None,
    id_: Id = None,
    ignore: Ignore = None,
    keep: Keep = None,
    missing: Missing = None,
    header: Header = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    transpose: Transpose = False,
    metric: Metric = "auto",
    seed: Seed = 0,
) -> None:
    """Collect comparisons on a local page, asking the most useful ones.

    \b
    Example:
      maniport ask cats/ dogs/ --answers answers.csv --question "Which has the nearer pose?"
      maniport align cats/ dogs/ --triplets answers.csv -o aligned
    """
    with reporting(False) as summary:
        from maniport import ManifoldAligner
        from maniport.cli._ask import prepare
        from maniport.cli._reading import Reading
        from maniport.cli._serving import serve

        reading = Reading.of(context.params)
        model = ManifoldAligner(metric=metric, warm_start=True, random_state=seed)
        page = prepare(
            datasets, reading, answers, model, question, participant, show or [], summary
        )
    serve(page, port, browser)
