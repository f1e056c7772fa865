"""What an experiment can measure. Each measure declares its settings and its cube variables."""

from gpstudy.measures.base import Experiment
from gpstudy.measures.smoothness import Smoothness

MEASURES: dict[str, type[Experiment]] = {"smoothness": Smoothness}
