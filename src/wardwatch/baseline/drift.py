"""When a baseline no longer fits the traffic."""

_LEAST_SHARE = 0.25


def drifting_from(usual_share: float) -> float:
    """The share of active hours with a sign at which to learn again, given their share during learning."""
    return max(_LEAST_SHARE, 2 * usual_share)
