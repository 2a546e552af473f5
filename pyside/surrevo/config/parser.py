"""Parsing constraints and formulas. The text is parsed into a syntax tree and never executed."""

import ast
import itertools
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd

from surrevo.config.level_literals import quote_levels
from surrevo.config.schema import ColumnSchema
from surrevo.config.tokens import (
    BOOLEAN_OPERATORS,
    MAX_LENGTH,
    TOKEN,
    get_token_text,
    quote_headings,
)
from surrevo.domain.constraint import (
    DisjunctiveConstraint,
    LinearConstraint,
    make_equality,
    make_lower_bound,
    make_max_nonzero,
    make_upper_bound,
)
from surrevo.domain.expression import (
    Expression,
    LevelProperty,
    LinearTerms,
    NotLinearError,
    combine_terms,
    evaluate_or_nan,
    list_variables,
    scale_terms,
    to_linear_terms,
)
from surrevo.domain.nonlinear import NonlinearConstraint
from surrevo.domain.parameter import Parameter
from surrevo.domain.precision import MAX_MAGNITUDE
from surrevo.domain.space_builder import ParsedConstraint
from surrevo.errors import InputError, error_context
from surrevo.formatting import format_quoted
from surrevo.names import find_name, make_name_key
from surrevo.objective import Array

MAX_OPERANDS = 400
MAX_ALTERNATIVES = 200
MAX_NESTING_DEPTH = 50
MAX_EXPONENT = 100

_SYMBOLS = {"≤": "<=", "≥": ">=", "≠": "!=", "×": "*", "·": "*", "−": "-", "–": "-", "^": "**"}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}

type Alternatives = list[tuple[LinearConstraint | NonlinearConstraint, ...]]
"""Disjunctive normal form: each alternative is a conjunction of constraints."""


def parse_constraints(
    text: str, schema: ColumnSchema, cost: Expression | None = None
) -> list[ParsedConstraint]:
    """Parse a constraint, such as "a + 2 * b <= 1" or "a == 0 or a >= 25".

    Args:
        text: Comparisons, joined by `and` and `or`.
        schema: Resolves column names, levels and percentages.
        cost: The expression for the identifier `cost`, unless a column has that name.

    Returns:
        The constraints whose conjunction is equivalent to `text`.

    Raises:
        InputError: If `text` is invalid. The caller sets the error's `option`.
    """
    with _annotate_errors("constraint", text, "a + 2 * b <= 1"):
        parser = _Parser(text, schema, cost)
        return parser.parse_constraints(parser.root)


def parse_formula(text: str, schema: ColumnSchema, kind: str = "formula") -> Expression:
    """Parse an arithmetic formula, such as "0.12 * a + b / c".

    Args:
        text: Columns, level properties and numbers, joined by +, -, *, / and **.
        schema: Resolves column names and level properties.
        kind: The noun for `text` in error messages, such as "cost".

    Returns:
        The expression, with constant subexpressions folded.

    Raises:
        InputError: If `text` is invalid or constant. The caller sets the error's `option`.
    """
    with _annotate_errors(kind, text, "0.12 * a + b / c"):
        parser = _Parser(text, schema, None)
        expression = parser.parse_expression(parser.root)
        if not list_variables(expression):
            raise InputError("it names no column")
        return expression


@contextmanager
def _annotate_errors(kind: str, text: str, example: str) -> Iterator[None]:
    """Check the type and length of `text`, and name it in every error raised while parsing it."""
    if not isinstance(text, str):
        raise InputError(f"a {kind} is text such as {example!r}; got {text!r}", value=text)
    if len(text) > MAX_LENGTH:
        raise InputError(
            f"a {kind} may have at most {MAX_LENGTH:,} characters; got {len(text):,}", value=text
        )
    try:
        with error_context(f"{kind} {text!r}: ", value=text):
            yield
    except InputError:  # A subclass of ValueError, which the next clause would replace.
        raise
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(
            f"{kind} {text!r} cannot be read; write it like {example!r}, "
            "with quotes or backticks around a level that has special characters",
            value=text,
        ) from error


class _Parser:
    """Converts the syntax tree of one text into constraints or an expression.

    Attributes:
        root: The root of the syntax tree, in which every operand is a placeholder identifier.
    """

    def __init__(self, text: str, schema: ColumnSchema, cost: Expression | None) -> None:
        self._text, self._schema, self._cost = " ".join(text.split()), schema, cost
        self._tokens: dict[str, re.Match[str]] = {}
        source = quote_levels(quote_headings(text, schema.columns), schema)
        source = TOKEN.sub(self._register_token, source)
        source = source.translate(str.maketrans(_SYMBOLS))
        source = re.sub(r"(?<![<>=!])=(?![<>=])", "==", " ".join(source.split()))
        if "#" in source:
            raise SyntaxError("ast.parse would treat the text after '#' as a comment")
        depths = itertools.accumulate((char == "(") - (char == ")") for char in source)
        if max(depths, default=0) > MAX_NESTING_DEPTH:
            raise InputError(f"its parentheses are nested more than {MAX_NESTING_DEPTH} deep")
        self.root = ast.parse(source, mode="eval").body

    def parse_constraints(self, node: ast.expr) -> list[ParsedConstraint]:
        """Return the constraints whose conjunction is equivalent to `node`."""
        match node:
            case ast.BoolOp(ast.And(), operands):
                return [each for operand in operands for each in self.parse_constraints(operand)]
            case ast.Compare(ast.Call() as call, [operator], [limit]):
                return self._parse_cardinality(call, operator, limit)
        alternatives = self._parse_alternatives(node)
        if len(alternatives) == 1:
            return list(alternatives[0])
        univariate = [
            tuple(c for c in alternative if isinstance(c, LinearConstraint) and len(c.names) == 1)
            for alternative in alternatives
        ]
        if univariate != alternatives:
            raise InputError(
                "with 'or' or '!=', each comparison must be linear, and about one column"
            )
        return [DisjunctiveConstraint(self._text, tuple(univariate))]

    def parse_expression(self, node: ast.expr) -> Expression:
        """Return `node` as an expression, in which 1% is 0.01."""
        if len(self._tokens) > MAX_OPERANDS:
            raise InputError(f"it has over {MAX_OPERANDS} operands; got {len(self._tokens):,}")
        match node:
            case ast.Name(name) if self._cost is not None and self._is_cost(self._tokens[name]):
                return self._cost
            case ast.Name(name):
                [(column, number)] = self._parse_operand(self._tokens[name], 0.01).items()
                return _check_magnitude(number) if column is None else column
            case ast.Attribute(ast.Name(column), name):
                return self._parse_property(
                    get_token_text(self._tokens[column]), get_token_text(self._tokens[name])
                )
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.parse_expression(operand)
            case ast.UnaryOp(ast.USub(), operand):
                return _make_operation(0.0, "-", self.parse_expression(operand))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return _make_operation(
                    self.parse_expression(left),
                    _OPERATORS[type(operator)],
                    self.parse_expression(right),
                )
        raise InputError("it takes columns and numbers, joined by +, -, *, / and **")

    def _register_token(self, token: re.Match[str]) -> str:
        """Return the Python source for `token`: a boolean operator, or a new placeholder."""
        if token[0].casefold() in BOOLEAN_OPERATORS:
            return f" {token[0].casefold()} "
        # Placeholders allow column names that are Python keywords, such as `yield`.
        placeholder = f"v{len(self._tokens)}"
        self._tokens[placeholder] = token
        return f" {placeholder} "

    def _is_cost(self, token: re.Match[str]) -> bool:
        return token[0] == "cost" and "cost" not in self._schema.by_name

    def _has_percent_literal(self) -> bool:
        return any(token["percent"] for token in self._tokens.values())

    def _parse_terms(self, node: ast.expr, percent_scale: float) -> LinearTerms:
        """Return `node` as linear terms, or raise `NotLinearError`.

        An additive 1% has the value `percent_scale`. In a product or a quotient it is 0.01.
        """
        match node:
            case ast.Name(name):
                return self._parse_operand(self._tokens[name], percent_scale)
            case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
                factor = -1 if isinstance(sign, ast.USub) else 1
                return scale_terms(self._parse_terms(operand, percent_scale), factor)
            case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as operator, right):
                symbol = _OPERATORS[type(operator)]
                scale = percent_scale if symbol in "+-" else 0.01
                return combine_terms(
                    self._parse_terms(left, scale), symbol, self._parse_terms(right, scale)
                )
        raise NotLinearError

    def _parse_operand(self, token: re.Match[str], percent_scale: float) -> LinearTerms:
        """Return a number, the cost or a numeric column as linear terms."""
        if token["number"]:
            value = float(token["number"])
            return {None: float(f"{value * percent_scale:.15g}") if token["percent"] else value}
        if self._cost is not None and self._is_cost(token):
            if (terms := to_linear_terms(self._cost)) is None:
                raise NotLinearError
            return terms
        is_call = re.match(r"\w+\(", token[0])
        prefix = "it takes no functions, but powers such as a**0.5; " if is_call else ""
        with error_context(prefix):
            column = self._schema.find(get_token_text(token))
        if isinstance(column, Parameter) and column.levels:
            raise InputError(
                f"{column.name!r} is a category: compare it with a level, by == or !=, "
                "with quotes or backticks around a level that has special characters",
                column=column.name,
            )
        return {column.name: 1.0}

    def _parse_property(self, column: str, property_name: str) -> LevelProperty:
        parameter = self._schema.find_parameter(column)
        with error_context(column=parameter.name):
            if not parameter.properties:
                raise InputError(
                    f"{parameter.name!r} has no properties; give a table of them in properties"
                )
            property_name = find_name(list(parameter.properties), property_name, "property")
            values = parameter.properties[property_name]
            pairs = itertools.zip_longest(parameter.levels, values)
            if missing_levels := [level for level, value in pairs if value is None]:
                raise InputError(
                    f"the properties of {parameter.name!r} have no {property_name} for "
                    f"{format_quoted(missing_levels)}"
                )
        return LevelProperty(
            parameter.name, property_name, tuple(np.array(values, dtype=float).tolist())
        )

    def _parse_alternatives(self, node: ast.expr) -> Alternatives:
        match node:
            case ast.BoolOp(ast.Or(), operands):
                return [each for operand in operands for each in self._parse_alternatives(operand)]
            case ast.BoolOp(_, operands):
                return _expand_conjunction([self._parse_alternatives(each) for each in operands])
            case ast.Compare(left, operators, comparators):
                pairs = zip(operators, itertools.pairwise([left, *comparators]), strict=True)
                return _expand_conjunction(
                    [self._parse_comparison(operator, *sides) for operator, sides in pairs]
                )
        raise InputError("it must be one comparison, with <=, >=, == or !=")

    def _parse_comparison(
        self, operator: ast.cmpop, left: ast.expr, right: ast.expr
    ) -> Alternatives:
        if isinstance(operator, ast.Gt | ast.GtE):
            left, right = right, left
        is_equality, is_negated = isinstance(operator, ast.Eq), isinstance(operator, ast.NotEq)
        is_strict = isinstance(operator, ast.Lt | ast.Gt)
        if is_equality or is_negated:
            alternatives = self._parse_categorical_comparison(left, right, is_negated=is_negated)
            if alternatives is not None:
                return alternatives
        try:
            linear = self._parse_linear_constraint(ast.BinOp(left, ast.Sub(), right))
        except NotLinearError:
            sides = self.parse_expression(left), self.parse_expression(right)
            nonlinear = NonlinearConstraint(self._text, *sides, is_equality, is_strict)
            if not nonlinear.names:
                raise InputError("it limits no column") from None
            self._check_percent_units(nonlinear)
            # `!=` is a disjunction, which `parse_constraints` rejects if it is nonlinear.
            return [(nonlinear,), (nonlinear,)] if is_negated else [(nonlinear,)]
        if is_negated:
            return _negate_equality(linear)
        return [(replace(linear, is_equality=is_equality, is_strict=is_strict),)]

    def _parse_linear_constraint(self, difference: ast.expr) -> LinearConstraint:
        """Return the constraint `difference <= 0`, or raise `NotLinearError`."""
        unscaled_terms = self._parse_terms(difference, 1.0)
        names = [name for name, coefficient in unscaled_terms.items() if name and coefficient]
        terms = self._parse_terms(difference, self._schema.get_percent_scale(names))
        _check_terms(terms)
        coefficients, constant = {name: terms[name] for name in names}, terms.get(None, 0.0)
        if not self._has_percent_literal():
            l1_norm = sum(map(abs, coefficients.values()))
            self._schema.check_percent_sign(names, constant / l1_norm)
        return LinearConstraint(self._text, coefficients, -constant)

    def _check_percent_units(self, constraint: NonlinearConstraint) -> None:
        """Raise if the two sides are closer in magnitude with a cell "20%" as 20 than as 0.2."""
        names = constraint.names
        percent_names = sorted(name for name in names if self._schema.by_name[name].is_percent)
        if not percent_names or self._has_percent_literal():
            return
        magnitudes = {name: np.array(self._schema.magnitudes.get(name, 0.0)) for name in names}
        ratio: Expression = constraint.left, "/", constraint.right
        scaled = magnitudes | {name: magnitudes[name] * 100 for name in percent_names}
        ratios: Array = np.abs([evaluate_or_nan(ratio, values) for values in (magnitudes, scaled)])
        with np.errstate(divide="ignore", invalid="ignore"):
            log_ratios: Array = np.log(ratios)
        mismatch_as_fraction, mismatch_as_percent = np.abs(log_ratios)
        if mismatch_as_percent < mismatch_as_fraction - 1e-9:
            raise InputError(
                f"{format_quoted(percent_names)} holds percentages, so 20% counts as 0.2; "
                "write its numbers as fractions, or with a % sign",
                column=percent_names[0],
            )

    def _parse_categorical_comparison(
        self, left: ast.expr, right: ast.expr, *, is_negated: bool
    ) -> Alternatives | None:
        """Parse == or != between a categorical parameter and a level or another such parameter.

        Returns None for any other operands.
        """
        if not (isinstance(left, ast.Name) and isinstance(right, ast.Name)):
            return None
        left_token, right_text = self._tokens[left.id], get_token_text(self._tokens[right.id])
        if left_token["number"] or self._is_cost(left_token):
            return None
        parameter = self._schema.find(get_token_text(left_token))
        if not (isinstance(parameter, Parameter) and parameter.levels):
            return None
        others = [p for p in self._schema.parameters if p.levels and p is not parameter]
        matches = [p for p in others if make_name_key(p.name) == make_name_key(right_text)]
        # A level takes precedence over a parameter of the same name.
        if matches and np.isnan(parameter.encode(pd.Series([right_text]))[0]):
            return self._compare_parameters(parameter, matches[0], is_negated=is_negated)
        level_index = self._schema.parse_value(parameter, right_text, repr(parameter.name))
        equality = make_equality(parameter.name, level_index, self._text)
        return _negate_equality(equality) if is_negated else [(equality,)]

    def _compare_parameters(
        self, left: Parameter, right: Parameter, *, is_negated: bool
    ) -> Alternatives:
        """Return the alternatives in which two categorical parameters are equal, or unequal."""
        alternatives: Alternatives = []
        right_indices = right.map_levels(left.levels).tolist()
        for left_index, right_index in enumerate(right_indices):
            left_equality = make_equality(left.name, left_index, self._text)
            right_equality = make_equality(right.name, right_index, self._text)
            if math.isnan(right_index):
                if is_negated:
                    alternatives.append((left_equality,))
            elif is_negated:
                alternatives += [(left_equality, *c) for c in _negate_equality(right_equality)]
            else:
                alternatives.append((left_equality, right_equality))
        if not alternatives:
            raise InputError(f"{left.name!r} and {right.name!r} share no level", column=left.name)
        return alternatives

    def _parse_cardinality(
        self, call: ast.Call, operator: ast.cmpop, limit: ast.expr
    ) -> list[ParsedConstraint]:
        """Parse a comparison such as `nonzero(a, b, c) <= 2`."""
        is_nonzero = isinstance(call.func, ast.Name) and self._tokens[call.func.id][0] == "nonzero"
        count = self.parse_expression(limit)
        if (
            not is_nonzero
            or call.keywords
            or not isinstance(count, float)
            or isinstance(operator, ast.NotEq)
        ):
            raise InputError("it must compare formulas, or a count such as 'nonzero(a, b, c) <= 2'")
        arguments = [self.parse_expression(argument) for argument in call.args]
        names = list(dict.fromkeys(name for name in arguments if isinstance(name, str)))
        if not names or len(names) != len(arguments) or not 0 <= count <= len(names):
            raise InputError(
                f"nonzero takes different columns, and a count from 0 to {len(arguments)}"
            )
        max_count = math.ceil(count) - 1 if isinstance(operator, ast.Lt) else math.floor(count)
        min_count = math.floor(count) + 1 if isinstance(operator, ast.Gt) else math.ceil(count)
        if max_count < 0 or min_count > len(names):
            raise InputError(f"no count of nonzero columns from 0 to {len(names)} satisfies it")
        constraints: list[ParsedConstraint] = []
        if not isinstance(operator, ast.Gt | ast.GtE) and max_count < len(names):
            constraints.append(make_max_nonzero(names, max_count, self._text))
        if not isinstance(operator, ast.Lt | ast.LtE) and min_count > 0:
            alternatives = tuple(
                (make_bound(name, 0.0, strict=True),)
                for name in names
                for make_bound in (make_lower_bound, make_upper_bound)
            )
            constraints.append(DisjunctiveConstraint(self._text, alternatives, min_count))
        return constraints


def _negate_equality(constraint: LinearConstraint) -> Alternatives:
    """Return the alternatives `sum < limit` and `sum > limit`."""
    less = replace(constraint, is_equality=False, is_strict=True)
    negated = {name: -coefficient for name, coefficient in constraint.coefficients.items()}
    return [(less,), (replace(less, coefficients=negated, limit=-constraint.limit),)]


def _expand_conjunction(operands: list[Alternatives]) -> Alternatives:
    """Return the conjunction of `operands` in disjunctive normal form."""
    if len(operands) > 1 and math.prod(map(len, operands)) > MAX_ALTERNATIVES:
        raise InputError(
            f"it has over {MAX_ALTERNATIVES} alternatives; split it into several constraints"
        )
    return [sum(combination, ()) for combination in itertools.product(*operands)]


def _make_operation(left: Expression, operator: str, right: Expression) -> Expression:
    """Return a binary operation. Constants are folded, so that overflow is reported here."""
    if right == 0 and operator == "/":
        raise InputError("it divides by zero")
    if operator == "**" and isinstance(right, float) and abs(right) > MAX_EXPONENT:
        raise InputError(f"a power may be {MAX_EXPONENT} at most; got {right:g}")
    operation = left, operator, right
    if isinstance(left, float) and isinstance(right, float):
        return _check_magnitude(float(evaluate_or_nan(operation, {})))
    return operation


def _check_magnitude(value: float) -> float:
    if not abs(value) < MAX_MAGNITUDE:
        raise InputError(f"a constant is undefined or too large; the limit is {MAX_MAGNITUDE:g}")
    return value


def _check_terms(terms: LinearTerms) -> None:
    if not all(abs(value) < MAX_MAGNITUDE for value in terms.values()):
        raise InputError(f"a coefficient or constant is too large; the limit is {MAX_MAGNITUDE:g}")
    if not any(coefficient for name, coefficient in terms.items() if name is not None):
        raise InputError("it limits no column")
