"""The errors that users are meant to see."""


class RadCarveError(Exception):
    """A problem that the user can fix. The message names the cause, so commands print it without a traceback."""


class ModelError(RadCarveError):
    """A model bundle, or a frozen backbone that it names, cannot be loaded."""


class InputRejected(RadCarveError):
    """An input gets no report.

    Attributes:
        reason: A stable code, such as ``lateral-view``.
        message: The cause in words, free of patient data.
        failed: True when the input may have been a frontal chest radiograph, so that someone should look at it.
            False when it is not ours to report.
    """

    def __init__(self, reason: str, message: str, failed: bool = False) -> None:
        super().__init__(reason, message, failed)
        self.reason = reason
        self.message = message
        self.failed = failed

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"
