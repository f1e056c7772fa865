# micromamba create -f environment.yml, from this folder. Snakemake is not on conda-forge, so pip adds it with gpstudy.
name: gpstudy
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - cryptography
  - dask-core
  - dask-jobqueue
  - distributed
  - fsspec
  - jinja2
  - latex2mathml
  - pylatexenc
  - latex2mathml
  - matplotlib-base
  - netcdf4
  - numba
  - numpy>=2.2
  - openpyxl
  - pandas
  - platformdirs
  - psutil
  - pyarrow
  - pydantic>=2.10
  - python-flint>=0.8
  - pylatexenc
  - pyyaml
  - rich
  - scipy
  - threadpoolctl
  - typer
  - xarray
  - zarr>=3.1
  - pip
  - pip:
      - --editable .
