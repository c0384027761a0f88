"""The one error that is meant for users."""


class InputError(ValueError):
    """A file, table or setting cannot be used. The message is one line that names the cause."""


def one_line(error: BaseException) -> str:
    """What a library's exception says, without line breaks or the path that `OSError` repeats."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return " ".join(text.split()) or type(error).__name__
