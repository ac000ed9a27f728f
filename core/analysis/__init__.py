"""From a subject (a picture, a series, a slide or a group of pictures) to its result."""

from core.analysis.pictures import Progress, Request, recall
from core.analysis.result import Result
from core.analysis.routing import analyze
from core.analysis.subjects import Group, Picture, SlideRegion, Subject

__all__ = ["Group", "Picture", "Progress", "Request", "Result", "SlideRegion", "Subject", "analyze", "recall"]
