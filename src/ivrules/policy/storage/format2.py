"""Format 2, which release 0.2.0 wrote. It adds codes, the people left out, and boosted trees as JSON."""

from ivrules.learners.model import Model
from ivrules.learners.trees import Fork
from ivrules.policy.storage import format1
from ivrules.policy.storage.kinds import FLAG, LIMIT, NUMBER, TEXT, WHOLE, Kind, by_name, many, record, row
from ivrules.tables.covariates import Covariate
from ivrules.tables.regions import Condition, Region

COVARIATE = format1.COVARIATE | {
    "codes": many(row(TEXT, TEXT)),
    "missing": many(TEXT),
    "real": FLAG,
}
TREE: Kind = Kind(
    lambda stored: (FORK if isinstance(stored, dict) else NUMBER).read(stored),
    lambda tree: (FORK if isinstance(tree, Fork) else NUMBER).write(tree),
)
FORK: Kind = record(Fork, covariate=WHOLE, last=WHOLE, levels=many(WHOLE), yes=TREE, no=TREE)
MODEL = format1.MODEL | {"trees": many(row(NUMBER, many(TREE)))}
CONDITION = record(
    Condition, terms=many(row(TEXT, NUMBER)), low=LIMIT, high=LIMIT, missing=FLAG, levels=many(TEXT)
)
POLICY = format1.POLICY | {
    "covariates": many(record(Covariate, **COVARIATE)),
    "models": by_name(record(Model, **MODEL)),
    "left_out": many(record(Region, conditions=many(CONDITION))),
}
RULE = record(format1.as_policy, **POLICY)
