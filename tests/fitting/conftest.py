from pathlib import Path

import numpy as np
import pytest
from fitting.dense_fit import kernel_matrix


@pytest.fixture(scope="session")
def survey():
    """Forty heights from a Matérn surface with ν = 1.2, to three decimals."""
    rng = np.random.default_rng(4)
    x = (10 * rng.random((40, 2))).round(2)
    y = 1200 + 300 * np.linalg.cholesky(kernel_matrix(x, 1.2, 4.0)) @ rng.standard_normal(40)
    return x, y.round(3)


@pytest.fixture
def shared_data():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the published data sets are not beside the project")
    return folder
