"""Shared by all tests."""

import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs what the tests of tests/study need, so a skip there means that something has broken."""
    report = yield
    if report.skipped and item.get_closest_marker("system") and os.environ.get("GPSTUDY_REQUIRE_ALL_TESTS"):
        report.outcome, report.longrepr = (
            "failed",
            f"this test may not be skipped here: {report.longrepr[-1]}",
        )
    return report
