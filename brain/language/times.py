"""What the parts of a spoken time add up to, in minutes after midnight."""

from collections.abc import Mapping

from brain.practice import DAY_MINUTES

NOON = 12 * 60


def minutes_of(parts: Mapping[str, int], likely: tuple[int, int]) -> int:
    """Without am or pm, takes the reading that is nearer to the `likely` stretch of the day."""
    hour, minute = parts.get("hour", parts.get("noon", 0)), parts.get("minute", 0)
    if "hhmm" in parts:
        hour, minute = divmod(parts["hhmm"], 100)
    offset = parts.get("fraction", parts.get("minutes", parts.get("count", 0))) * parts.get("side", 1)
    if "noon" in parts or hour > 12 or (hour == 0 and "half" not in parts):
        return (hour * 60 + minute + offset) % DAY_MINUTES
    morning = (hour % 12) * 60 + minute + offset
    if parts.get("half") is not None:
        # "Quarter to twelve am" is before noon, though twelve am is midnight.
        return morning % NOON + parts["half"] * 60
    morning %= NOON
    return min(morning + NOON, morning, key=lambda at: max(likely[0] - at, at - likely[1], 0))
