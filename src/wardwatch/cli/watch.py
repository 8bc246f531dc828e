"""`wardwatch watch`."""


def watch() -> None:
    raise NotImplementedError
