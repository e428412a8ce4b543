"""The rule file: one JSON document with a version and a checksum. Reading it runs nothing in it."""

import hashlib
import json
import os
from typing import Any

from ivrules.errors import IVRulesError
from ivrules.policy.policy import Policy
from ivrules.policy.storage import format1, format2, format3, soundness
from ivrules.policy.trimming import trimmed
from ivrules.tables.output import atomic_path

FORMAT, VERSION = "ivrules rule", 3
VERSIONS = {1: format1.RULE, 2: format2.RULE, 3: format3.RULE}
MOST_BYTES = 200_000_000


def _checksum(rule: Any) -> str:
    return hashlib.sha256(json.dumps(rule, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def save(policy: Policy, path: str | os.PathLike[str]) -> None:
    for model in policy.models.values():
        for _, estimator in model.estimators:
            raise IVRulesError(
                f"This rule ranks people with your {type(estimator).__name__}, which could be stored only "
                "as a pickle, and a pickle runs code when it is loaded. Fit again with built-in learners "
                "for the 'effect' regression (yours can serve the others), or save a tree with max_depth."
            )
    rule = VERSIONS[VERSION].write(trimmed(policy))
    document = {"format": FORMAT, "version": VERSION, "sha256": _checksum(rule), "rule": rule}
    with atomic_path(path) as temporary:
        temporary.write_text(json.dumps(document, allow_nan=False) + "\n", encoding="ascii")


def load(path: str | os.PathLike[str]) -> Policy:
    again = "Copy it again from its source, or fit and save the rule again."
    try:
        with open(os.path.expanduser(path), "rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise IVRulesError(f"Could not read the rule {path}: {error.strerror}. Check the path.") from error
    if len(content) > MOST_BYTES:
        raise IVRulesError(f"{path} is over {MOST_BYTES:,} bytes, far more than any rule. Check the path.")
    try:
        document = json.loads(content)
        checksum = _checksum(document.get("rule")) if isinstance(document, dict) else None
    except (ValueError, RecursionError) as error:
        raise IVRulesError(f"{path} is damaged, or is not a rule file. {again}") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise IVRulesError(
            f"{path} is not a rule file. Give a file that rule.save or `ivrules fit --out` wrote."
        )
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise IVRulesError(
            f"{path} has format version {version}, newer than this ivrules reads ({VERSION}). Upgrade "
            "ivrules."
        )
    if type(version) is not int or version not in VERSIONS or document.get("sha256") != checksum:
        raise IVRulesError(f"{path} is damaged: its checksum or version does not match its contents. {again}")
    try:
        policy = VERSIONS[version].read(document["rule"])
        soundness.check(policy)
    except (LookupError, ValueError, ArithmeticError, RecursionError) as error:
        raise IVRulesError(
            f"{path} is damaged: it does not hold a whole rule ({error!r:.200}). {again}"
        ) from error
    return policy
