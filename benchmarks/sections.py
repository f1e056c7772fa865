"""The sections of the page."""

from importlib import import_module

from benchmarks import page

# By name: the heading, and the function whose docstring and rows fill the section.
SECTIONS = {
    "exact": ("Estimates of ν on the exact engine", "exact.estimates"),
    "cholesky": ("Double-double Cholesky", "exact.cholesky"),
    "hard": ("Cases that float64 or a nugget gets wrong", "hard.cases"),
    "sparse": ("The sparse engine", "sparse.against_vecchia"),
    "accuracy": ("Accuracy of the sparse engine", "accuracy.against_exact"),
    "million_sparse": ("The sparse engine at a million points", "deep.sparse_at_a_million"),
    "torus": ("The torus", "torus.growth"),
    "torus_sparse": ("The sparse engine against the torus's", "torus.sparse_against_exact"),
    "deep": ("Deep levels", "deep.against_lattice"),
    "verdicts": ("Verdicts on random settings", "calibration.verdicts"),
    "wrong_models": ("Verdicts on paths of another model", "wrong_models.verdicts"),
    "fits": ("Joint fits", "fits.in_process"),
    "coverage": ("Default fits to simulated data", "coverage.of_intervals"),
    "gpboost": ("Fits to public data", "published.against_gpboost"),
    "heaton": ("Predictions of Heaton's fields", "published.predictions"),
    "simulators": ("Predictions of simulators", "simulators.against_sklearn"),
    "whittle": ("Fits on grids, with and without holes", "whittle.on_grids"),
    "million": ("Fits to many noisy points", "fits.growth"),
    "commands": ("`gpstudy fit` as a whole process", "fits.whole_process"),
    "memory": ("Memory of one task", "tasks.memory"),
    "growth": ("Growth with n", "tasks.growth"),
    "pipeline": ("The pipeline", "pipeline.run"),
    "questions": ("Paths, sweeps and claims from Python", "questions.own_questions"),
    "features": ("Each kind of experiment", "features.small_and_large"),
    "workers": ("Two workers against one", "workers.two_against_one"),
    "sleeping": ("Thirty-two workers", "workers.sleeping"),
}
WHOLE_RUNS = ("pipeline", "features", "workers", "sleeping")  # which --quick leaves out unless they are named
NEED_DATA = ("gpboost", "heaton")  # from the folder that GPSTUDY_DATA names


def measure(name: str, quick: bool) -> str:
    heading, source = SECTIONS[name]
    module_name, function_name = source.split(".")
    module = import_module(f"benchmarks.{module_name}")
    function = getattr(module, function_name)
    rows = function(quick)
    return page.section(heading, function.__doc__ or module.__doc__, list(rows))
