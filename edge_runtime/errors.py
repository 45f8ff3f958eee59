"""Failures that a user can act on. Each message names the cause and the remedy."""


class EdgeError(Exception):
    """The base of every expected failure; commands print it as one line."""


class SourceError(EdgeError):
    """A video or photo cannot be read."""


class BundleError(EdgeError):
    """A model is missing, damaged or of the wrong kind."""


class BackendError(EdgeError):
    """A back end is missing or cannot run the model."""


class DataError(EdgeError):
    """Labelled data cannot be used."""


class OutputError(EdgeError):
    """Results cannot be written where they were asked for."""


class TelemetryError(EdgeError):
    """Subtitles, a flight log or the autopilot's link cannot be used."""


class TableError(EdgeError):
    """A tower list or a severity table cannot be used."""


class RunError(EdgeError):
    """A run's folder cannot be read."""
