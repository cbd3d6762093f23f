"""Failures that the user is told about in a sentence."""


class Failure(Exception):
    status = 1


class BadInput(Failure):
    status = 2


class Unreachable(Failure):
    """ssh could not reach a host, or lost it."""
