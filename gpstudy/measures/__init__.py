"""What an experiment can measure. Each measure declares its settings and its cube variables."""

from gpstudy.measures.base import Experiment
from gpstudy.measures.chebyshev import Chebyshev
from gpstudy.measures.joint import Joint
from gpstudy.measures.lengthscale import Lengthscale
from gpstudy.measures.posterior import Posteriors
from gpstudy.measures.prediction import Prediction
from gpstudy.measures.quadrature import Quadrature
from gpstudy.measures.ratio import Ratio
from gpstudy.measures.scale import Scale
from gpstudy.measures.sequence import SequenceModel
from gpstudy.measures.smoothness import Smoothness
from gpstudy.measures.trace import Trace
from gpstudy.measures.variance import Variance
from gpstudy.measures.white_noise import WhiteNoise

MEASURES: dict[str, type[Experiment]] = {
    "smoothness": Smoothness,
    "scale": Scale,
    "lengthscale": Lengthscale,
    "joint": Joint,
    "prediction": Prediction,
    "posterior": Posteriors,
    "variance": Variance,
    "trace": Trace,
    "chebyshev": Chebyshev,
    "sequence": SequenceModel,
    "white_noise": WhiteNoise,
    "quadrature": Quadrature,
    "ratio": Ratio,
}
