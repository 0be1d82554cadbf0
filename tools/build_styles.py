"""Write styles/*.qml from the schema and the legend. Run it with `make styles` after changing either."""

from __future__ import annotations

from pathlib import Path
from xml.etree.ElementTree import Element, indent, tostring

from jointgap import schema
from jointgap.display import legend

BLACK, WHITE = "#000000", "#ffffff"


def node(tag: str, *children: Element, **attributes: object) -> Element:
    element = Element(tag, {name: str(value) for name, value in attributes.items()})
    element.extend(children)
    return element


def options(name: str = "", /, **values: object) -> Element:
    """QGIS's form of a nested mapping."""
    items = (
        options(key, **value) if isinstance(value, dict) else node("Option", name=key, type="QString", value=value)
        for key, value in values.items()
    )
    return node("Option", *items, type="Map", **({"name": name} if name else {}))


def calculated(tag: str, expressions: dict[str, str]) -> Element:
    properties = {name: {"active": "true", "type": 3, "expression": text} for name, text in expressions.items()}
    return node(tag, options(type="collection", properties=properties))


def layer(kind: str, computed: dict[str, str] | None = None, /, **properties: object) -> Element:
    """A symbol layer. `computed` maps properties to expressions."""
    element = node("layer", options(**properties), enabled=1, **{"class": kind})
    if computed:
        element.append(calculated("data_defined_properties", computed))
    return element


def cased(colour: str, width_mm: float, computed: dict[str, str] | None = None, **properties: object) -> list[Element]:
    """A line with a dark edge, which shows on any pavement."""
    return [
        layer("SimpleLine", line_color=BLACK, line_width=round(width_mm + 0.4, 1), **properties),
        layer("SimpleLine", computed, line_color=colour, line_width=width_mm, **properties),
    ]


def symbol(kind: str, name: object, *layers: Element) -> Element:
    return node("symbol", *layers, type=kind, name=name, alpha=1, clip_to_extent=1)


def renderer(*rules: tuple[str, str, str, list[Element]]) -> Element:
    """Each rule is a legend label, a filter, a kind of symbol and its layers."""
    entries = (
        node("rule", label=label, filter=where, symbol=index, key=index + 1)
        for index, (label, where, _, _) in enumerate(rules)
    )
    symbols = (symbol(kind, index, *layers) for index, (_, _, kind, layers) in enumerate(rules))
    return node("renderer-v2", node("rules", *entries, key=0), node("symbols", *symbols), type="RuleRenderer")


def labels(expression: str, gap: str, smallest_scale: int, largest_scale: int = 0) -> Element:
    rank = {"Priority": f"10 / (1 + coalesce({gap}, 0) / 20)"}  # where labels collide, the narrowest stays
    halo = node("text-buffer", bufferDraw=1, bufferSize=1, bufferColor="255,255,255,255", bufferOpacity=1)
    text = node(
        "text-style",
        halo,
        fieldName=expression,
        isExpression=1,
        fontSize=9,
        fontWeight=75,
        namedStyle="Bold",
        forcedBold=1,
        textColor=BLACK,
    )
    # One point for every kind of geometry, so that a label need not fit along a line of a few millimetres.
    placement = node(
        "placement",
        placement=6,
        dist=4,
        geometryGeneratorEnabled=1,
        geometryGeneratorType="PointGeometry",
        geometryGenerator="centroid(@geometry)",
    )
    rendering = node("rendering", drawLabels=1, scaleVisibility=1, scaleMin=largest_scale, scaleMax=smallest_scale)
    settings = node("settings", text, node("text-format"), placement, rendering, calculated("dd_properties", rank))
    return node("labeling", settings, type="simple")


def by_finding(attribute: str, columns: dict[str, str]) -> str:
    """An expression that does what `legend.finding` does. `columns` gives its fields as expressions."""
    cases = " ".join(
        f"""WHEN {columns[item.field]} IN ({", ".join(map(repr, item.values))}) THEN '{getattr(item, attribute)}'"""
        for item in legend.PRECEDENCE
        if item.field in columns
    )
    return f"CASE {cases} ELSE '{getattr(legend.UNMEASURED, attribute)}' END"


def joints() -> list[Element]:
    # The status that `as_reviewed` gives.
    total_mm = "gap_reviewed_mm + if(cells > 1, gap_total_mm - gap_min_mm, 0)"
    shut = f"{total_mm} <= max({schema.CLOSED_MM}, pixel_mm)"
    status = f"if(decision = 'corrected', if({shut}, 'closed', 'measured'), status)"
    label = by_finding("label", {"status": status, "rating": "rating", "decision": "decision"})
    # Outlines only, so that the image stays visible.
    rules = [(item.label, f"{label} = '{item.label}'", "fill", cased(item.colour, 1.0)) for item in legend.WORST_FIRST]
    triangle = layer("SimpleMarker", name="triangle", color=WHITE, outline_color=BLACK, outline_width=0.5, size=5.5)
    flag = layer("CentroidFill", point_on_all_parts=0, point_on_surface=1)
    flag.append(symbol("marker", f"@{len(rules)}@0", triangle))
    return [renderer(*rules, ("Needs review", '"review" AND "decision" IS NULL', "fill", [flag]))]


def bridges() -> list[Element]:
    """One style has to serve bridges drawn as polygons, lines and points."""
    columns = {"status": "gap_status", "rating": "gap_rating"}
    colour = by_finding("colour", columns)
    colour = f"if(\"gap_status\" = 'no_imagery', '{legend.REJECTED.colour}', {colour})"
    line = {"outlineColor": colour}
    dot = layer("SimpleMarker", {"fillColor": colour}, color=WHITE, outline_color=BLACK, size=3.5)
    rules = [
        (label, f"geometry_type(@geometry) = '{geometry}'", kind, layers)
        for label, geometry, kind, layers in (
            ("Deck", "Polygon", "fill", cased(WHITE, 0.4, line)),
            ("Centre line", "Line", "line", cased(WHITE, 0.8, line)),
            ("Point", "Point", "marker", [dot]),
        )
    ]
    text = f"""concat({by_finding("label", columns)}, ', ' || format_number("gap_min_mm", 1) || ' mm', if("gap_review", ', review', ''))"""  # noqa: E501
    return [renderer(*rules), labels(f"if(\"gap_status\" = 'no_imagery', NULL, {text})", "gap_min_mm", 250_000, 1_000)]


def plain(label: str, kind: str, *layers: Element) -> Element:
    return renderer((label, "", kind, list(layers)))


def styles() -> dict[str, str]:
    """The text of each style, by file name."""
    gap_label = labels("format_number(\"gap_mm\", 1) || ' mm'", "gap_mm", 1_000)
    parts = {
        schema.JOINTS: joints(),
        schema.BRIDGES: bridges(),
        schema.GAPS: [plain("Opening", "fill", layer("SimpleLine", line_color="#00e5ff", line_width=0.2))],
        schema.GAP_LINES: [plain("Narrowest place", "line", *cased(WHITE, 0.8, capstyle="flat")), gap_label],
        schema.GAP_PROFILE: [plain("Station", "line", layer("SimpleLine", line_color="0,229,255,150"))],
    }
    texts = {}
    for table, elements in parts.items():
        aliases = (
            node("alias", field=field.name, name=field.label + (f" ({field.unit})" if field.unit else ""))
            for field in table.fields
        )
        style = node(
            "qgis",
            *elements,
            node("aliases", *aliases),
            version="3.40.0",
            styleCategories="Symbology|Labeling|Fields",
            labelsEnabled=len(elements) - 1,
        )
        indent(style)
        texts[f"{table.name}.qml"] = f"{tostring(style, encoding='unicode')}\n"
    return texts


if __name__ == "__main__":
    for name, text in styles().items():
        (Path(__file__).parents[1] / "styles" / name).write_text(text, encoding="utf-8")
