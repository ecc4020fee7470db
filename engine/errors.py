"""Errors whose text is one sentence for the user: the cause, then the cure."""

from __future__ import annotations

from .language import tr


class VestigiaError(Exception):
    pass


class RasterError(VestigiaError):
    pass


class UnknownScaleError(RasterError):
    """The raster needs a pixel size from the user."""


class TooWideError(RasterError):
    """No one metric grid fits all of it."""


class LargeRunError(VestigiaError):
    """The run is possible, but so large that the user is asked first."""

    def __init__(self, size: str) -> None:
        super().__init__(tr("{size}; choose a smaller area, or allow a very large run.", size=size))
        self.size = size


class VectorError(VestigiaError):
    pass


class DetectorError(VestigiaError):
    pass


class IncompleteModelError(DetectorError):
    """Someone else's model needs answers from the user."""

    def __init__(self, cause: str, missing: list[str]) -> None:
        super().__init__(tr("{cause}; add it in the dock, or with vestigia adopt, and say so there.", cause=cause))
        self.missing = missing


class NoNumbersError(DetectorError):
    """The network failed on one input."""


class MissingPackageError(VestigiaError):
    pass


class InstallError(VestigiaError):
    pass


class ResultError(VestigiaError):
    pass


class LockedError(ResultError):
    pass


class DiskFullError(ResultError):
    def __init__(self, name: str) -> None:
        super().__init__(
            tr("{name} cannot be written, as the disk is full or failing; make room and run it again.", name=name)
        )


class ClusterError(VestigiaError):
    pass


class TrainingError(VestigiaError):
    pass


class CancelledError(VestigiaError):
    pass


def reason(error: BaseException) -> str:
    """A library's message, cut to fit between brackets in one of ours."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.strip().splitlines()[0].rstrip(". ")


def is_disk_full(error: BaseException) -> bool:
    """As SQLite, GDAL and the system word it."""
    signs = ("disk is full", "disk i/o error", "no space left", "not enough space", "file too large", "quota exceeded")
    return any(sign in str(error).lower() for sign in signs)
