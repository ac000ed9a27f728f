"""What a report says, whatever its format."""

from core.export.report.additions import Analysed
from core.export.report.compose import Report

__all__ = ["Analysed", "Report"]
