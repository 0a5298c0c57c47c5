"""Compares groups of analysed thermograms, raw and forehead-corrected."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from pydantic import JsonValue, TypeAdapter, ValidationError
from scipy import stats

from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import InputError
from thermo_pacs.training.charts import Chart, drawing, write_page
from thermo_pacs.training.sheets import read_rows, some, spellings

MOST_GROUPS = 20
# Settings, and what depends on other exams, are no properties of a subject.
NOT_COMPARED = re.compile(r"asymmetry\.limits|change|.*\.threshold")
FINDINGS = TypeAdapter(dict[str, JsonValue])
Values = dict[str, float]
Row = dict[str, str | float | None]


@dataclass(frozen=True)
class Cohort:
    groups: dict[str, list[Values]]  # a subject's frames are averaged
    notes: list[str]

    @property
    def quantities(self) -> list[str]:
        return list(dict.fromkeys(name for group in self.groups.values() for subject in group for name in subject))

    def values(self, group: str, quantity: str) -> list[float]:
        return [subject[quantity] for subject in self.groups[group] if quantity in subject]


def read_cohort(results: Path, table: Path) -> Cohort:
    rows = read_rows(table, ["stem", "group"]).values()
    folders = {path.parent.name: path for path in sorted(results.glob("*/findings.json"))}
    if not folders:
        raise InputError(f"{results} holds no results. Give the folder that `thermo-pacs analyze -o` wrote.")
    known = {name.casefold(): name for name in folders} | {name: name for name in folders}
    names = spellings(row["group"] for row in rows)
    if not 2 <= len(set(names.values())) <= MOST_GROUPS:
        raise InputError(f"{table} must name 2 to {MOST_GROUPS} groups, not {len(set(names.values()))}.")
    members: dict[str, dict[str, list[Values]]] = {group: {} for group in sorted(set(names.values()))}
    group_of: dict[tuple[str, str], str] = {}
    left_out: dict[str, list[str]] = {}
    for row in rows:
        spelled = (row["stem"], row["stem"].casefold(), Path(row["stem"]).stem.casefold())
        if (stem := next((known[name] for name in spelled if name in known), None)) is None:
            raise InputError(f"{table} names {row['stem']}, but {results} holds no result of that name.")
        group, subject, repeated = names[row["group"]], row.get("subject", stem), ("stem", stem) in group_of
        for key in (("stem", stem), ("subject", subject.casefold())):
            if group_of.setdefault(key, group) != group:
                raise InputError(f"{table} puts {key[1]} in two groups, {group_of[key]} and {group}.")
        findings = _read(folders[stem])
        values = dict(_numbers(findings))
        if findings.get("status") == "refused" or not values:
            why = "refused" if findings.get("status") == "refused" else "without temperatures"
            left_out.setdefault(f"Left out, as {why}", []).append(stem)
        elif not repeated:
            members[group].setdefault(subject.casefold(), []).append(values)
            if findings.get("estimated"):
                left_out.setdefault("Included, though estimated from a palette", []).append(stem)
    left_out["Left out, as in no group"] = [stem for stem in folders if ("stem", stem) not in group_of]
    if empty := [group for group, subjects in members.items() if not subjects]:
        raise InputError(f"No result with temperatures is left in the group {some(empty)}.")
    groups = {group: [_mean(frames) for frames in subjects.values()] for group, subjects in members.items()}
    return Cohort(groups, [f"{why}: {some(stems)}." for why, stems in left_out.items() if stems])


def _read(path: Path) -> dict[str, JsonValue]:
    """As plain JSON, since a study may span versions with other fields."""
    try:
        return FINDINGS.validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path} is not the findings of `analyze`: {error.errors()[0]['msg']}.") from error


def _numbers(tree: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in tree.items():
        if NOT_COMPARED.fullmatch(name := prefix + key):
            continue
        if isinstance(value, dict):
            yield from _numbers(value, f"{name}.")
        elif isinstance(value, int | float) and not isinstance(value, bool) and np.isfinite(value):
            yield name, value


def _mean(frames: list[Values]) -> Values:
    names = dict.fromkeys(name for frame in frames for name in frame)
    return {name: float(np.mean([frame[name] for frame in frames if name in frame])) for name in names}


def comparisons(cohort: Cohort) -> list[Row]:
    rows: list[Row] = []
    for quantity in cohort.quantities:
        for first, second in combinations(cohort.groups, 2):
            a, b = cohort.values(first, quantity), cohort.values(second, quantity)
            if a and b:
                test = stats.mannwhitneyu(a, b, alternative="two-sided")
                rows.append(
                    {
                        "quantity": quantity,
                        "group_a": first,
                        "group_b": second,
                        "n_a": len(a),
                        "n_b": len(b),
                        "median_a": float(np.median(a)),
                        "median_b": float(np.median(b)),
                        "mann_whitney_u": float(test.statistic),
                        "mann_whitney_p": float(np.nan_to_num(test.pvalue, nan=1)),
                        "cliffs_delta": float(2 * test.statistic / (len(a) * len(b)) - 1),
                    }
                )
    if not rows:
        raise InputError("No quantity was measured in two of the groups.")
    adjusted = stats.false_discovery_control([row["mann_whitney_p"] for row in rows])
    return [row | {"benjamini_hochberg_q": float(q)} for row, q in zip(rows, adjusted, strict=True)]


VARIANCE_COLUMNS = ("quantity", "group", "n", "variance_raw", "variance_corrected", "f", "f_test_p", "f_test_p_smaller")


def variances(cohort: Cohort) -> list[Row]:
    """Before and after correction, on the same subjects: all together (an empty group), then each group."""
    rows: list[Row] = []
    everyone = [subject for group in cohort.groups.values() for subject in group]
    for corrected in (name for name in cohort.quantities if name.endswith(".corrected_c")):
        raw = corrected.replace(".corrected_c", ".mean_c")
        for group, subjects in (("", everyone), *cohort.groups.items()):
            both = [(one[raw], one[corrected]) for one in subjects if raw in one and corrected in one]
            if len(both) < 2:
                continue
            before, after = np.var(both, axis=0, ddof=1).tolist()
            f = p = smaller = None
            if after > 1e-12:
                f = before / after
                smaller = float(stats.f.sf(f, len(both) - 1, len(both) - 1))
                p = 2 * min(smaller, float(stats.f.cdf(f, len(both) - 1, len(both) - 1)))
            rows.append(dict(zip(VARIANCE_COLUMNS, (raw, group, len(both), before, after, f, p, smaller), strict=True)))
    return rows


def write_report(cohort: Cohort, compared: list[Row], spreads: list[Row], folder: Path) -> Path:
    charts: list[Chart] = []
    plots = {
        "raw": ("Mean temperature of each sole, °C", [f"feet.{side}.mean_c" for side in Side]),
        "corrected": ("Forehead reference minus each sole's mean, °C", [f"feet.{side}.corrected_c" for side in Side]),
        "tci": ("Thermal change index, °C", [f"feet.{side}.tci" for side in Side]),
        "asymmetry": ("Left against right, °C", ["asymmetry.max_c", "asymmetry.sole_c"]),
    }
    for name, (caption, quantities) in plots.items():
        if not set(quantities) & set(cohort.quantities):
            continue
        with drawing(charts, caption, 2, max(2.9, 0.5 * len(cohort.groups))) as panels:
            for axes, quantity in zip(panels, quantities, strict=True):
                values = [cohort.values(group, quantity) for group in cohort.groups]
                labels = [f"{group[:20]}\n(n = {len(own)})" for group, own in zip(cohort.groups, values, strict=True)]
                axes.boxplot(values, tick_labels=labels, widths=0.5)
                axes.set_title(quantity, fontsize=10)
                axes.tick_params("x", labelrotation=45 * (len(values) > 2))
        (folder / f"box-plots-{name}.png").write_bytes(charts[-1].png)
    content = {"cohort": cohort, "charts": charts, "compared": compared, "spreads": spreads}
    return write_page(folder / "report.html", "cohort.html", title="Comparison of groups", **content)
