from ivrules.errors import IVRulesError, IVRulesWarning

__all__ = ["IVRulesError", "IVRulesWarning"]
