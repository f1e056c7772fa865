"""What an experiment can measure. Each measure declares its settings and its cube variables."""

from gpstudy.measures.base import Experiment

MEASURES: dict[str, type[Experiment]] = {}
