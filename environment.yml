# micromamba create -f environment.yml, from this folder. Snakemake is not on conda-forge, so pip adds it with gpstudy.
name: gpstudy
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - cryptography>=42
  - dask-core>=2025.5
  - dask-jobqueue>=0.9
  - distributed>=2025.5
  - fsspec>=2026.9
  - jinja2>=3.1.4
  - latex2mathml>=3.77
  - pylatexenc>=2.10
  - matplotlib-base>=3.9
  - netcdf4>=1.7.2
  - numba>=0.61.2
  - numpy>=2.2
  - openpyxl>=3.1.2
  - pandas>=2.2.3
  - platformdirs>=4.2
  - psutil>=6
  - pyarrow>=18
  - pydantic>=2.12
  - python-flint>=0.8
  - pyyaml>=6.0.1
  - rich>=13.7
  - scipy>=1.15
  - threadpoolctl>=3.5
  - typer>=0.16
  - xarray>=2025.7
  - zarr>=3.1.1
  - pip
  - pip:
      - --editable .
