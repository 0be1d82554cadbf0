"""An input given as a value, a field's name, or arithmetic on fields such as `("DECK LENGTH" + 2) / 2`."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Collection
from typing import Any

from ..errors import JointGapError
from .values import Number, as_name, is_blank

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
}

Lookup = Callable[[str], Any]
Formula = Callable[[Lookup], Any]


def compile_input(label: str, given: Any, read: Callable[[Any], Any], fields: Collection[str]) -> Formula:
    """A function from a row to the input's value, which is None where a field is empty. Nothing is executed."""
    text = str(given).strip()
    by_name = {as_name(name): name for name in fields if any(map(str.isalpha, name))}

    def checked(value: Any) -> Any:
        return None if is_blank(value) else read(value)

    is_name = text in fields or not set(text) & set("+-*/")
    if is_name and as_name(text) in by_name:
        return lambda lookup: checked(lookup(by_name[as_name(text)]))
    try:
        value = read(given)
    except ValueError as error:
        fault = str(error).partition(":")[0]
    else:
        return lambda _: value
    try:
        tree = ast.parse(text, mode="eval").body
        formula = _compile(tree, by_name)
        if not any(isinstance(node, ast.Name) or isinstance(getattr(node, "value", 0), str) for node in ast.walk(tree)):
            read(formula(str))
    except (SyntaxError, KeyError, ValueError, ZeroDivisionError):
        raise JointGapError(
            f"The {label} '{text}' {fault}, nor a field of the bridges or joints, nor arithmetic on such: correct it."
        ) from None
    return lambda lookup: checked(formula(lookup))


def _compile(node: ast.expr, by_name: dict[str, str]) -> Formula:
    match node:
        case ast.Name(id=name) | ast.Constant(value=str(name)):
            field = by_name[as_name(name)]
            return lambda lookup: None if is_blank(cell := lookup(field)) else Number()(cell)
        case ast.Constant(value=int(number) | float(number)):
            return lambda _: number
        case ast.BinOp(left, sign, right):
            return _applying(_OPERATORS[type(sign)], _compile(left, by_name), _compile(right, by_name))
        case ast.UnaryOp(sign, operand):
            return _applying(_OPERATORS[type(sign)], _compile(operand, by_name))
    raise SyntaxError


def _applying(function: Callable[..., float], *operands: Formula) -> Formula:
    def apply(lookup: Lookup) -> float | None:
        values = [operand(lookup) for operand in operands]
        return None if None in values else function(*values)

    return apply
