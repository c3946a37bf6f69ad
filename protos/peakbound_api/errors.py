"""The errors that only arise when there is a server."""

from peakbound_engine.errors import InvalidInputError, PeakboundError


class NetworkNotFoundError(InvalidInputError):
    """The server holds no network of this name."""


class NetworkTooLargeError(InvalidInputError):
    """A network is more than the server accepts."""


class ServerError(PeakboundError):
    """The server failed, through no fault of the request."""


class ServerUnavailableError(ServerError):
    """The server cannot be reached, or is stopping."""
