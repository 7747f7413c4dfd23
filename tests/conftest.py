import os

from hypothesis import settings

from missfit.tracking.database import set_environment

os.environ["DVC_NO_ANALYTICS"] = "1"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
set_environment()  # MLflow reads it when imported, which any test may do first

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
