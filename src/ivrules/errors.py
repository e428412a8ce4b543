"""The one error and the one warning that the package raises."""


class IVRulesError(ValueError):
    """A refusal. The message names the cause and the fix."""


class IVRulesWarning(UserWarning):
    """Something that a reader of the results should know. Summaries and reports repeat it."""
