"""The few kinds of panel that the dashboards are made of, and the PromQL that they share."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Self, TypeVar

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

Panel = timeseries.Panel | stat.Panel | bargauge.Panel | table.Panel
P = TypeVar("P", timeseries.Panel, stat.Panel, bargauge.Panel)

Queries = Mapping[str, str]
"""PromQL, by the legend of its series."""

_SOURCE = models.DataSourceRef(type_val="prometheus", uid="${source}")
_COLOURS = {
    "positive": "green",
    "neutral": "#8e8e8e",
    "unknown": "#8e8e8e",
    "negative": "red",
    "mixed": "yellow",
}


def series(metric: str, *matchers: str) -> str:
    """One of our metrics, in the chosen namespaces."""
    return "moodwire_" + metric + "{" + ", ".join(['namespace=~"$namespace"', *matchers]) + "}"


def total(metric: str, *matchers: str, by: str = "") -> str:
    """A gauge, added up over the workers."""
    return f"sum by ({by}) ({series(metric, *matchers)})"


def rate(metric: str, *matchers: str, by: str = "", over: str = "$__rate_interval") -> str:
    """A counter's increase a second, added up over the workers."""
    return f"sum by ({by}) (rate({series(metric, *matchers)}[{over}]))"


def shares(metric: str, label: str, *matchers: str) -> Queries:
    whole = rate(metric, *matchers)
    return {f"{{{{{label}}}}}": f"{rate(metric, *matchers, by=label)} / on () group_left () ({whole} > 0)"}


def lines(title: str, meaning: str, queries: Queries, unit: str = "short") -> timeseries.Panel:
    panel = _described(timeseries.Panel(), title, meaning, queries, unit).height(8).span(8)
    for name, colour in _COLOURS.items():
        panel.override_by_name(
            name, [models.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": colour})]
        )
    legend = common.VizLegendOptions().show_legend(True).display_mode(kinds.LegendDisplayMode.LIST)
    return panel.legend(legend.placement(kinds.LegendPlacement.BOTTOM)).show_points(
        kinds.VisibilityMode.NEVER
    )


def stack(title: str, meaning: str, queries: Queries, unit: str = "percentunit") -> timeseries.Panel:
    stacking = common.StackingConfig().mode(kinds.StackingMode.NORMAL)
    return lines(title, meaning, queries, unit).stacking(stacking).fill_opacity(60).min(0)


def number(title: str, meaning: str, queries: Queries, unit: str = "short") -> stat.Panel:
    panel = _described(stat.Panel(), title, meaning, queries, unit, instant=True).height(4).span(6)
    return panel.reduce_options(_last()).color_mode(kinds.BigValueColorMode.NONE)


def bars(title: str, meaning: str, queries: Queries, unit: str = "short") -> bargauge.Panel:
    panel = _described(bargauge.Panel(), title, meaning, queries, unit, instant=True).height(8).span(8)
    blue = dashboard.FieldColor().mode(models.FieldColorModeId.FIXED).fixed_color("blue")
    return panel.reduce_options(_last()).orientation(kinds.VizOrientation.HORIZONTAL).color_scheme(blue)


def listing(title: str, meaning: str, query: str, when_empty: str) -> table.Panel:
    """A row for each series, with its labels as the columns."""
    target = prometheus.Dataquery().ref_id("A").expr(query).instant().format(PromQueryFormat.TABLE)
    hidden = models.DataTransformerConfig(
        "organize", options={"excludeByName": {"Time": True, "Value": True}}
    )
    panel = table.Panel().title(title).description(meaning).datasource(_SOURCE).no_value(when_empty)
    return panel.with_target(target).with_transformation(hidden).height(6).span(24)


class Board(dashboard.Dashboard):
    def __init__(self, uid: str, title: str) -> None:
        super().__init__(title)
        self._ids = count(1)
        self.uid(uid).tags(["moodwire"]).refresh("10s").time("now-1h", "now")
        self.tooltip(models.DashboardCursorSync.CROSSHAIR)
        self.with_variable(dashboard.DatasourceVariable("source").label("Source").type("prometheus"))
        self.choose("namespace", "moodwire_broker_up")

    def choose(self, label: str, selector: str) -> Self:
        """Add a menu of a label's values. All matches series without the label too."""
        menu = dashboard.QueryVariable(label).label(label.title()).datasource(_SOURCE)
        menu.query(f"label_values({selector}, {label})").refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        everything = models.VariableOption(text="All", value="$__all")
        return self.with_variable(menu.multi(True).include_all(True).all_value(".*").current(everything))

    def section(self, title: str, panels: Sequence[Panel]) -> Self:
        self.with_row(dashboard.Row(title).id(next(self._ids)))
        for panel in panels:
            self.with_panel(panel.id(next(self._ids)))
        return self


def _described(panel: P, title: str, meaning: str, queries: Queries, unit: str, instant: bool = False) -> P:
    for letter, (legend, expression) in zip("ABCDEF", queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).expr(expression).legend_format(legend)
        panel.with_target(query.instant() if instant else query.range())
    return panel.title(title).description(meaning).datasource(_SOURCE).unit(unit)


def _last() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])
