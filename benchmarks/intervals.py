"""Do the intervals hold? About 40 minutes on two cores. A stopped run resumes.

python benchmarks/intervals.py
"""

import numpy as np
from common import CACHE, markdown, setting

import ivrules

# design: sizes; those in DEFAULT_REPEATS run with defaults, and the rest with one split
CELLS = {
    "slides": (200, 500, 1000, 2000),
    "later_talk": (500, 1000, 4000, 16_000),
    "no_effect": (1000,),
    "same_effect": (1000,),
    "strong_heterogeneity": (1000,),
    "weak_10": (2000,),
    "weak_30": (2000,),
    "poor_overlap": (1000,),
    "heavy_tails": (1000,),
    "application": (55_272,),
}
DEFAULT_REPEATS = {(name, 1000) for name in ("slides", "no_effect", "same_effect", "strong_heterogeneity")}
# (design, rule, reference): the talks' coverage by size, of the interval and then of the lower bound
PUBLISHED = {
    ("slides", "encourage 0.25, counts=encouraged_and_treated", "random"): ("78 76 74 78", "96 96 96 98"),
    ("slides", "treat 1", "nobody"): ("97 95 93 92", ">99 >99 >99 >99"),
    ("slides", "treat 0.25", "random"): ("96 95 93 94", ">99 >99 >99 >99"),
    ("later_talk", "encourage 0.68", "random"): ("71 74 84 90", "- - - -"),
}
PUBLISHED_CONFOUNDER = {"treat 1": ("3 <1 <1 <1", "3 <1 <1 <1"), "treat 0.25": ("83 84 87 88", "97 97 96 92")}


def run(design, n, **options):
    if "instrument" in options or (design, n) not in DEFAULT_REPEATS:
        options["repeats"] = 1
    return ivrules.simulate(design, n, 200 if n >= 16_000 else 400, checkpoint=CACHE, **options).entries


def percent(share):
    return f"{100 * share:.1f}"


def summary(design, n, rows):
    def span(name, show):
        values = [row[name] for row in rows]
        return f"{show(np.nanmin(values))} to {show(np.nanmax(values))}"

    return {
        "design": design,
        "n": n,
        "coverage, %": span("coverage", percent),
        "lower bound, %": span("lower_bound_coverage", percent),
        "width ratio": span("width_ratio", "{:.2f}".format),
        "treatment rule refused, %": percent(rows[0]["refused"]),
    }


def beside_published(design, rule, versus, results, confounded):
    rows = []
    for i, n in enumerate(CELLS[design]):
        columns = [("", results[design, n], PUBLISHED[design, rule, versus])]
        if design == "slides" and rule in PUBLISHED_CONFOUNDER:
            columns.append(("Confounder ", confounded[n], PUBLISHED_CONFOUNDER[rule]))
        row = {"n": n}
        for prefix, entries, (interval, bound) in columns:
            ours = next(entry for entry in entries if (entry["rule"], entry["versus"]) == (rule, versus))
            row[f"{prefix}interval"] = f"{percent(ours['optimal_coverage'])} ({interval.split()[i]})"
            row[f"{prefix}lower bound"] = (
                f"{percent(ours['optimal_lower_bound_coverage'])} ({bound.split()[i]})"
            )
        rows.append(row)
    return rows


def misses(design, row):
    limits = {
        "coverage": row["coverage"] < (0.9 if design == "weak_10" else 0.93),
        "lower_bound_coverage": row["lower_bound_coverage"] < (0.9 if design == "weak_10" else 0.96),
        "width_ratio": row["width_ratio"] > (1.1 if design == "strong_heterogeneity" else 1.35),
    }
    where = {"design": design, "n": row["n"], "rule": row["rule"], "versus": row["versus"]}
    return [
        where | {"measure": name, "value": f"{row[name]:.3f}"} for name, missed in limits.items() if missed
    ]


def main():
    results = {(design, n): run(design, n) for design, sizes in CELLS.items() for n in sizes}
    rules = [{"treat": 1}, {"treat": 0.25}]
    confounded = {n: run("slides", n, instrument=None, rules=rules) for n in CELLS["slides"]}
    print(markdown([summary(*cell, rows) for cell, rows in results.items()]))
    for design, rule, versus in PUBLISHED:
        print(
            f"\n{design}: {rule}, against {versus}. Coverage of the optimal gain, with the published figure\n"
        )
        print(markdown(beside_published(design, rule, versus, results, confounded)))
    missed = [miss for (design, _), rows in results.items() for row in rows for miss in misses(design, row)]
    print(f"\nOutside the aims, among {sum(map(len, results.values()))} cells\n")
    print(markdown(missed) if missed else "none")
    print(setting())


if __name__ == "__main__":
    main()
