"""Figures, tables and the HTML page."""

from gpstudy.report.page import write_report

__all__ = ["write_report"]
