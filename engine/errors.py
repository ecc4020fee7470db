"""Errors whose text is one sentence for the user: the cause, then the cure."""

from __future__ import annotations


class VestigiaError(Exception):
    pass


class RasterError(VestigiaError):
    pass


class UnknownScaleError(RasterError):
    """The raster needs a pixel size from the user."""


class VectorError(VestigiaError):
    pass


class DetectorError(VestigiaError):
    pass


class IncompleteModelError(DetectorError):
    """Someone else's model needs answers from the user."""

    def __init__(self, cause: str, missing: list[str]) -> None:
        super().__init__(f"{cause}; add it in the dock, or with vestigia adopt, and say so there.")
        self.missing = missing


class NoNumbersError(DetectorError):
    """The network failed on one input."""


class MissingPackageError(VestigiaError):
    pass


class ResultError(VestigiaError):
    pass


class TrainingError(VestigiaError):
    pass


class CancelledError(VestigiaError):
    pass


def reason(error: BaseException) -> str:
    """A library's message, cut to fit between brackets in one of ours."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.strip().splitlines()[0].rstrip(". ")
