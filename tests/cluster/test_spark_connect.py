"""Those of Spark's tests that turn on how the model and the frame reach the executors."""

import pytest
import sql_engines
from test_spark import (  # noqa: F401
    pytestmark,
    test_a_forest_is_unpacked_once_a_process,
    test_a_model_fitted_on_to_pandas_reads_the_same_timestamps,
    test_braces_in_names_and_levels_stay_text_in_the_query,
    test_the_columns_of_the_result,
)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    engine = sql_engines.SparkConnect(tmp_path_factory.mktemp("spark"))
    yield engine
    engine.close()
