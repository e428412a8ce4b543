"""Coverage-guided fuzzing of `ivrules.load`: every file must give a refusal, or a rule that works.

pip install atheris; python benchmarks/fuzz_rules.py -max_total_time=60

Random bytes would never pass the checksum, so the input edits a real rule's entries and then signs it.
"""

import hashlib
import json
import sys
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import atheris
import numpy as np
import polars as pl

with atheris.instrument_imports(include=["ivrules"]):
    import ivrules
    from ivrules.policy import storage
    from ivrules.tables.regions import Condition, Region

FIXTURES = Path(__file__).parent.parent / "tests" / "fixtures"
FOLDER = tempfile.TemporaryDirectory()
PATH = Path(FOLDER.name, "rule.ivr")
ODD = [None, True, 0, 1, -1, 2, 5, 64, 65, 10**9, 10**400, 0.5, 1e-320, 1e14, 1e300, -1e300, float("nan")]
ODD += ["", "x1", "site", "level", "value", "missing", "treated", "inf", "\ud800", [], [0], [[]], {}]
TOKENS = ["", "0", "1", "-1", "-9", "2", "9", "99999999999", "1e308", "nan", "x", "0 0", "\n"]


def starts():
    """The fixtures, and each saved again in the newest format with some people left out."""
    region = Region((Condition((("x1", 1.0),), low=2.0), Condition((("site", 1.0),), levels=("east",))))
    for fixture in sorted(FIXTURES.glob("*-[13].ivr")):
        yield fixture.read_text()
        storage.save(replace(storage.load(fixture), left_out=(region,)), PATH)
        yield PATH.read_text()


def edit(rule, choices):
    holder, key = None, None
    entry = rule
    while isinstance(entry, dict | list) and entry and (holder is None or choices.ConsumeIntInRange(0, 7)):
        holder = entry
        key = choices.PickValueInList(list(entry) if isinstance(entry, dict) else list(range(len(entry))))
        entry = holder[key]
    if holder is None:
        return
    if isinstance(entry, str) and "\n" in entry:  # LightGBM's text
        lines = [line.replace("=", "= ").split(" ") for line in entry.split("\n")]
        words = choices.PickValueInList(lines[:60])
        words[choices.ConsumeIntInRange(0, len(words) - 1)] = choices.PickValueInList(TOKENS)
        holder[key] = "\n".join(" ".join(words).replace("= ", "=") for words in lines)
    elif (way := choices.ConsumeIntInRange(0, 7)) == 0:
        del holder[key]
    elif way == 1 and isinstance(holder, list):
        holder.append(json.loads(json.dumps(entry)))
    else:
        holder[key] = json.loads(json.dumps(choices.PickValueInList(ODD)))


def people_for(policy):
    numbers = [0.0, 1.0, 0.3, 1e12, 2.0 if policy.problem.cost_columns else None, 5.0]
    columns = {
        each.name: [*(each.levels * 4)[:4], "new", None] if each.levels else numbers
        for each in policy.used.values()
    }
    return pl.DataFrame(columns or {"": numbers})


def try_one(data):
    choices = atheris.FuzzedDataProvider(data)
    document = json.loads(choices.PickValueInList(STARTS))
    for _ in range(choices.ConsumeIntInRange(1, 3)):
        edit(document["rule"], choices)
    signed = json.dumps(document["rule"], sort_keys=True, separators=(",", ":"))
    content = json.dumps(document | {"sha256": hashlib.sha256(signed.encode()).hexdigest()}).encode()
    if choices.ConsumeIntInRange(0, 15) == 15:
        at = choices.ConsumeIntInRange(0, len(content))
        content = content[:at] + choices.ConsumeBytes(8) + content[at + 1 :]
    PATH.write_bytes(content)
    try:
        rule = ivrules.load(PATH)
    except ivrules.IVRulesError:
        return
    people = people_for(rule.policy)
    try:
        priority = rule.priority(people)
    except ivrules.IVRulesError:  # such as for a column with an impossible name
        return
    assert np.isfinite(priority).all()
    assert set(rule.assign(people, allow_unfamiliar=list(rule.policy.labelled))) <= {0, 1}
    rule.unfamiliar(people), rule.to_dict(), str(rule)
    rule.save(PATH)
    assert (ivrules.load(PATH).priority(people) == priority).all()


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("ignore", ivrules.IVRulesWarning)
    STARTS = list(starts())
    atheris.Setup([sys.argv[0], "-len_control=0", "-max_len=64", *sys.argv[1:]], try_one)
    atheris.Fuzz()
