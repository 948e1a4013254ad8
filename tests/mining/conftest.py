from tests.core.conftest import run  # noqa: F401
