"""`wardwatch backup`."""


def backup() -> None:
    raise NotImplementedError
