"""Einstein's notation, as contractions of two operands at a time."""

from __future__ import annotations

import functools
import itertools
import operator
import re
import string
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from acc import dtypes
from acc._trace import places
from acc._trace.places import View
from acc._trace.tracer import Extent, Tracer, same_extent
from acc._trace.values import convert, require
from acc.exports import public
from acc.locations import located
from acc.primitives import structured
from acc.primitives.arrays import as_array, backpermute

from .broadcasting import broadcast_shapes, stretch
from .elementwise import astype
from .shapes import asarray
from .updates import takes_out
from .views import transpose

Labels: TypeAlias = list[str]
"""A letter for each named axis. Those of an ellipsis are numbered from its end."""

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


class _Term(NamedTuple):
    array: Tracer
    labels: Labels


def _error(message: str) -> ValueError:
    return located(ValueError, f"einsum {message}")


def _spell(sublist: Any) -> str:
    def letter(item: Any) -> str:
        if not 0 <= operator.index(item) < len(_LETTERS):
            raise _error(f"takes labels from 0 to {len(_LETTERS) - 1}, not {item}")
        return _LETTERS[operator.index(item)]

    if not isinstance(sublist, list | tuple | range):
        raise located(TypeError, "einsum needs a string first, or a list after each operand")
    return "".join("..." if item is ... else letter(item) for item in sublist)


def _as_text(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts and the operands, from either of NumPy's two forms."""
    if len(arguments) < 2:
        raise _error("needs subscripts and at least one operand")
    if isinstance(arguments[0], str):
        return arguments[0].replace(" ", ""), arguments[1:]
    output = f"->{_spell(arguments[-1])}" if len(arguments) % 2 else ""
    return ",".join(map(_spell, arguments[1::2])) + output, arguments[:-1:2]


def _split(text: str) -> tuple[str, str, str]:
    """The letters before an ellipsis, that if there is one, and the letters after it."""
    if not re.fullmatch(r"[A-Za-z]*(\.\.\.)?[A-Za-z]*", text):
        raise _error(f"takes letters and at most one '...' as subscripts, not '{text}'")
    return text.partition("...")


def _unnamed(count: int) -> Labels:
    return [str(k) for k in reversed(range(count))]


def _term(text: str, array: Tracer, number: int) -> _Term:
    before, dots, after = _split(text)
    spare = array.ndim - len(before + after)
    if spare < 0 or (spare and not dots):
        raise _error(f"has the subscripts '{text}' for operand {number}, of rank {array.ndim}")
    labels = [*before, *_unnamed(spare), *after]
    for label, n in zip(labels, array.shape, strict=True):
        if not same_extent(m := array.shape[labels.index(label)], n):
            message = f"einsum repeats '{label}' in operand {number} on the extents {{0}} and {{1}}"
            require(m == n, message, m, n)
    return _Term(array, labels)


def _output(text: str | None, terms: Sequence[_Term]) -> Labels:
    labels = [label for term in terms for label in term.labels]
    unnamed = _unnamed(len(set(filter(str.isdigit, labels))))
    if text is None:
        return unnamed + sorted(x for x in labels if x.isalpha() and labels.count(x) == 1)
    before, dots, after = _split(text)
    if unnamed and not dots:
        raise _error("needs '...' in the output, for the axes that it stands for in the operands")
    for label in before + after:
        if text.count(label) > 1:
            raise _error(f"has '{label}' more than once in the output")
        if label not in labels:
            raise _error(f"has '{label}' in the output, but in no operand")
    return [*before, *unnamed, *after]


def _extents(terms: Sequence[_Term]) -> dict[str, Extent]:
    extents: dict[str, Extent] = {}
    for array, labels in terms:
        for label, n in zip(labels, array.shape, strict=True):
            (extents[label],) = broadcast_shapes((extents.get(label, 1),), (n,))
    return extents


def _view(term: _Term, output: Labels) -> Tracer:
    """With nothing to multiply or to add, the result shares the operand's memory."""
    array, labels = term
    if len(output) == len(labels):
        return transpose(array, [labels.index(label) for label in output])

    def locate(*index: Tracer) -> list[Tracer]:
        return [index[output.index(label)] for label in labels]

    shape = [array.shape[labels.index(label)] for label in output]
    take = functools.partial(backpermute, shape=shape, f=locate)
    return places.as_view(take(array), View(array, take, locate, None, False, is_strided=True))


def _contract(terms: Sequence[_Term], kept: Labels, of: dtypes.DType) -> _Term:
    def product(*elements: Tracer) -> Tracer:
        return functools.reduce(operator.mul, [convert(x, of) for x in elements])

    extents = _extents(terms)
    loops = kept + [label for label in extents if label not in kept]
    operands = [
        (stretch(array, tuple(extents[x] for x in labels)), [loops.index(x) for x in labels])
        for array, labels in terms
    ]
    shape = tuple(extents[label] for label in kept)
    return _Term(structured.contract(product, operator.add, astype(0, of), operands, shape), kept)


def _needed(terms: Sequence[_Term], chosen: Sequence[int], output: Labels) -> Labels:
    """The labels of the chosen terms that the output or another term has too."""
    others = [x for k, term in enumerate(terms) if k not in chosen for x in term.labels]
    own = [x for k in chosen for x in terms[k].labels]
    return [x for x in dict.fromkeys(output + own) if x in own and x in output + others]


def _next_pair(terms: Sequence[_Term], output: Labels) -> tuple[int, int]:
    """One trace serves all extents, so this counts axes: of the result, and then of the loops."""

    def cost(pair: tuple[int, int]) -> tuple[int, int]:
        loops = {label for k in pair for label in terms[k].labels}
        return len(_needed(terms, pair, output)), len(loops)

    return min(itertools.combinations(range(len(terms)), 2), key=cost)


def _sum_of_products(terms: list[_Term], output: Labels, of: dtypes.DType) -> Tracer:
    for k, term in enumerate(terms):
        kept = _needed(terms, [k], output)
        if len(kept) < len(set(term.labels)) or len(terms) == 1:
            terms[k] = _contract([term], kept, of)
    while len(terms) > 1:
        i, j = pair = _next_pair(terms, output)
        terms[i] = _contract([terms[i], terms[j]], _needed(terms, pair, output), of)
        del terms[j]
    return terms[0].array


@public
@takes_out
def einsum(*arguments: Any, dtype: Any = None, optimize: Any = False) -> Tracer:
    """As `numpy.einsum`. Operands are always contracted in pairs, whatever `optimize` says."""
    text, operands = _as_text(arguments)
    inputs, arrow, wanted = text.partition("->")
    if len(parts := inputs.split(",")) != len(operands):
        raise _error(f"has subscripts for {len(parts)} operands, but got {len(operands)}")
    terms = [_term(part, asarray(operands[k]), k) for k, part in enumerate(parts)]
    output = _output(wanted if arrow else None, terms)
    if len(terms) == 1 and output and len(output) == len(set(terms[0].labels)):
        return _view(terms[0], output)

    result = dtypes.strengthen(dtypes.promote(*(term.array.type for term in terms)))
    if dtype is not None:
        found, result = result, dtypes.as_dtype(dtype)
        if not dtypes.same(dtypes.promote(found, result), result):
            names = dtypes.name(found), dtypes.name(result)
            raise located(TypeError, "einsum cannot safely cast {} to {}".format(*names))
    terms = [_Term(as_array(array), labels) for array, labels in terms]
    return astype(_sum_of_products(terms, output, dtypes.accumulator(result)), result)
