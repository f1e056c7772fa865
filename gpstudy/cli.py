"""The gpstudy command. Each subcommand imports what it needs when it runs, which keeps --help quick."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from gpstudy.study.errors import StudyError, exit_on_error
from gpstudy.study.store.folder import CUBE, DEFAULT_CONFIG, Folder

Results = Annotated[Path, typer.Argument(help="The output folder of a run.")]
Archive = Annotated[Path, typer.Argument(help="A zip from `gpstudy archive`.")]
RunCode = Annotated[bool, typer.Option("--run-code", help="Allow users' code in an archive to run.")]

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("gpstudy", version("gpstudy"))
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Simulation studies of smoothness estimates in Gaussian process interpolation."""


@app.command()
def run(
    config: Annotated[Path, typer.Argument(help="The study.")] = DEFAULT_CONFIG,
    outdir: Annotated[Path, typer.Option(help="Where the results go.")] = Path("results"),
    cores: Annotated[
        int | None, typer.Option(min=1, help="Local workers; by default one for each core.")
    ] = None,
    profile: Annotated[str, typer.Option(help="Where to compute: a profile's file or name.")] = "local",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan and its cost, and stop.")] = False,
) -> None:
    """Run a study, computing only what is missing."""
    from gpstudy.study.dry_run import describe
    from gpstudy.study.launch import available_cores, launch
    from gpstudy.study.run import Run

    with exit_on_error():
        if not config.exists():
            raise StudyError(f"there is no config {config}; name one, or write one with `gpstudy init`")
        study = Run(config, outdir, profile, cores or available_cores())
        if dry_run:
            print(describe(study.budget), flush=True)
        study.refuse_unaffordable()
        if not dry_run:
            study.folder.claim()
            launch(study)


@app.command()
def fit(
    file: Annotated[
        Path, typer.Argument(help="A table (text, Excel, Parquet) or a grid (NumPy, NetCDF, Zarr).")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw the objective and scores in this image.")] = None,
    predict: Annotated[Path | None, typer.Option(help="A table of points at which to predict.")] = None,
    out: Annotated[Path | None, typer.Option(help="The CSV file for those predictions.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --plot or --out replace a file.")
    ] = False,
    inputs: Annotated[str | None, typer.Option(help="Names or numbers, with commas between.")] = None,
    response: Annotated[str | None, typer.Option(help="By default the last column.")] = None,
    select: Annotated[list[str] | None, typer.Option(help="NAME=VALUE: a slice, group or sheet.")] = None,
    estimator: Annotated[str, typer.Option(help="ml or cv.")] = "ml",
    nu: Annotated[float | None, typer.Option(help="Fix ν.")] = None,
    scale: Annotated[float | None, typer.Option(help="Fix σ.")] = None,
    lengthscale: Annotated[float | None, typer.Option(help="Fix λ.")] = None,
    mean: Annotated[float | None, typer.Option(help="Fix the mean.")] = None,
    noise: Annotated[str, typer.Option(help="auto, estimate, or a standard deviation such as 0.")] = "auto",
    isotropic: Annotated[
        bool | None, typer.Option("--isotropic/--anisotropic", help="One lengthscale, or one for each input.")
    ] = None,
    input_scales: Annotated[
        list[float] | None, typer.Option("--input-scale", help="Fix an input's multiple of λ; repeat it.")
    ] = None,
    rotation: Annotated[str, typer.Option(help="auto, estimate, or degrees anticlockwise.")] = "auto",
    trend: Annotated[str, typer.Option(help="auto, none or linear.")] = "auto",
    sphere: Annotated[
        bool | None, typer.Option(help="Take longitude and latitude as such, or never.")
    ] = None,
    bounds: Annotated[tuple[float, float], typer.Option(help="The interval searched for ν.")] = (0.2, 6.0),
    rescale: Annotated[bool | None, typer.Option(help="Divide inputs by their ranges, or never.")] = None,
    resolution: Annotated[float | None, typer.Option(help="The values' rounding step; 0 if exact.")] = None,
    spacing: Annotated[list[float] | None, typer.Option(help="A grid's step; repeat it by axis.")] = None,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark, where it is in doubt.")] = None,
    drop_missing: Annotated[bool, typer.Option("--drop-missing", help="Skip incomplete rows.")] = False,
    keep_outliers: Annotated[
        bool, typer.Option("--keep-outliers", help="Fit rows that look like codes or decide ν alone.")
    ] = False,
    engine: Annotated[str, typer.Option(help="auto, exact or sparse.")] = "auto",
    progress: Annotated[bool, typer.Option(help="Say what a long fit is doing.")] = True,
) -> None:
    """Estimate the smoothness of your own data, and predict from them."""
    options = dict(locals())
    from gpstudy.fitting.command import report

    with exit_on_error():
        try:
            report(**options)
        except ValueError as error:
            raise StudyError(f"{file}: {error}") from None


@app.command()
def init(config: Annotated[Path, typer.Argument(help="The file to write.")] = DEFAULT_CONFIG) -> None:
    """Write a commented starter config."""
    with exit_on_error():
        if config.exists():
            raise StudyError(f"{config} exists already; name a new file")
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_bytes((Path(__file__).parent / "study" / "starter.yaml").read_bytes())
    print(f"Wrote {config}. Run it with: gpstudy run {shlex.quote(str(config))}")


@app.command()
def schema() -> None:
    """Print the JSON schema of a config."""
    import json

    from gpstudy.study.schema import json_schema

    print(json.dumps(json_schema(), indent=1, ensure_ascii=False))


@app.command()
def archive(
    results: Results,
    out: Annotated[Path, typer.Argument(help="The zip to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier archive.")] = False,
) -> None:
    """Pack a finished run into one zip, ready to deposit."""
    from gpstudy.study.store.archive import write_archive

    with exit_on_error():
        settings = write_archive(Folder(results), out, overwrite)
    print(f"Wrote {out}")
    if lacking := [f"archive.{key}" for key in ("creators", "licence") if not getattr(settings, key)]:
        print(
            f"Before you deposit it, set {' and '.join(lacking)} in the config, run again and archive again."
        )


@app.command()
def verify(
    archive: Archive,
    recompute: Annotated[int, typer.Option(min=0, help="Also compute this many random cells again.")] = 0,
    run_code: RunCode = False,
) -> None:
    """Check every byte of an archive."""
    from gpstudy.study.store.archive import results_at, verify_archive

    with exit_on_error():
        count, sealed = verify_archive(archive)
        print(
            f"{archive} is intact: {count} files" + ("" if sealed else ", repacked by another tool"),
            flush=True,
        )
        if recompute:
            from gpstudy.study.replay import replay, require_agreement, sample
            from gpstudy.study.store.cube import open_cube

            with results_at(archive) as folder:
                cube = open_cube(folder / CUBE)
                require_agreement(replay(cube, cell, run_code=run_code) for cell in sample(cube, recompute))


@app.command()
def rebuild(
    archive: Archive, outdir: Annotated[Path, typer.Option(help="A new folder.")] = Path("results-rebuilt")
) -> None:
    """Make the verdicts and the report again, from an archive alone."""
    from gpstudy import stages

    with exit_on_error():
        stages.rebuild(archive, Folder(outdir))


@app.command()
def replay(
    results: Annotated[Path, typer.Argument(help="An output folder or an archive.")] = Path("results"),
    experiment: Annotated[
        str | None, typer.Option(help="By default the first, as for --d and --nu0.")
    ] = None,
    d: Annotated[int | None, typer.Option("--d")] = None,
    nu0: float | None = None,
    replicate: int = 0,
    where: Annotated[list[str] | None, typer.Option(help="NAME=VALUE: an entry of a listed setting.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the data and the objective in this image.")] = None,
    run_code: RunCode = False,
) -> None:
    """Compute one replicate again, show its data and objective, and compare it with the cube."""
    from gpstudy.study.replay import choose, replay, require_agreement
    from gpstudy.study.store import receipts
    from gpstudy.study.store.archive import results_at
    from gpstudy.study.store.cube import open_cube

    with exit_on_error(), results_at(results) as folder:
        cube = open_cube(folder / CUBE)
        # A folder that someone unzipped is as foreign as the archive itself.
        receipt = receipts.latest(folder, "assemble")
        trusted = run_code or (bool(receipt) and not receipt.get("unpacked"))
        result = replay(cube, choose(cube, experiment, d, nu0, replicate, where or ()), run_code=trusted)
        details = result.details()
        print(result.tables(details), end="")
        if plot and not details:
            raise StudyError(
                f"--plot: the measure {result.experiment.measure} has no data or objective to draw"
            )
        if plot:
            from gpstudy.report.replay import draw_replay

            draw_replay(details, str(result.cell)).savefig(plot, dpi=150)
        require_agreement([result])


@app.command()
def prune(
    configs: Annotated[list[Path] | None, typer.Argument(help="Other configs whose shards are kept.")] = None,
    outdir: Annotated[Path, typer.Option(help="The output folder.")] = Path("results"),
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count them, and delete nothing.")] = False,
) -> None:
    """Delete the shards that neither the folder's latest run nor the given configs use."""
    from gpstudy.study.config import read_study
    from gpstudy.study.store.prune import delete, unused_shards
    from gpstudy.study.units import size

    with exit_on_error():
        folder, studies = Folder(outdir), [read_study(config) for config in configs or ()]
        folder.require_run()
        folder.claim()
        unused = unused_shards(folder, studies)
        amount = f"{len(unused)} shards, {size(sum(path.stat().st_size for path in unused))}"
        if not dry_run:
            delete(unused)
    print(f"Would delete {amount}" if dry_run else f"Deleted {amount}")
