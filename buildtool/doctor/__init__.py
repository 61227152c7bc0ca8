"""Checking a host before it is asked to build or train."""

from buildtool.doctor.examination import Examination, examine

__all__ = ["Examination", "examine"]
