"""The dialect's operations that combine elements: folds, scans and the forward permutation.

Each gives the result of the loop that applies its operator in order. The compiler probes the
operator on sample values: an associative one runs in parallel, and any other runs as that loop.
`associative=True` is a promise that skips the probe. An operator need not be commutative, and
`init` need not be neutral.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from acc import dtypes, trees
from acc._trace.tracer import Extent, Nest, Operand, Shape, Tracer
from acc._trace.values import as_axis, convert, emit, lift, read, settle, type_of
from acc.dtypes import Type
from acc.exports import public
from acc.locations import TraceError, located
from acc.numpy.broadcasting import broadcast_shapes, stretch
from acc.numpy.elementwise import coerce

from .arrays import (
    Body,
    as_array,
    as_fields,
    as_full_index,
    as_predicate,
    define_like,
    emit_op,
    trace_body,
    trace_on_index,
)

Operator: TypeAlias = Callable[[Any, Any], Nest]


def check_type(operand: Operand, to: Type, what: str) -> None:
    """Only a weak value may become an element of another type unasked."""
    found = type_of(operand)
    if not dtypes.same(found, to) and not dtypes.gives_way(found, to):
        raise located(
            TraceError,
            f"{what} is {dtypes.name(found)}, but the elements are {dtypes.name(to)};"
            " convert one of them with astype",
        )


class _Elements(NamedTuple):
    """The array that an op combines."""

    op: str
    fields: list[Tracer]
    structure: trees.Structure

    @classmethod
    def of(cls, op: str, xs: Nest) -> _Elements:
        return cls(op, *as_fields(op, xs))

    @classmethod
    def broadcast(cls, op: str, xs: Nest) -> _Elements:
        """A field of 1 along an axis, or with fewer axes, is repeated to match the others."""
        leaves, structure = trees.flatten(xs)
        fields = [*map(as_array, leaves)]
        shape = broadcast_shapes(*(field.shape for field in fields))
        return cls.of(op, structure.build(stretch(field, shape) for field in fields))

    @property
    def shape(self) -> Shape:
        return self.fields[0].shape

    def pair(self, nest: Nest, what: str) -> list[tuple[Operand, Type]]:
        """Pairs the leaves of a nest with the types of the fields."""
        leaves = trees.flatten_like(self.structure, nest)
        if leaves is None:
            structure = trees.flatten(nest)[1]
            message = f"{what} is like {structure}, but the elements are like {self.structure}"
            raise located(TraceError, message)
        pairs = [(leaf, field.type) for leaf, field in zip(leaves, self.fields, strict=True)]
        for leaf, to in pairs:
            check_type(leaf, to, what)
        return pairs

    def element(self, nest: Nest, what: str) -> list[Tracer]:
        return [convert(leaf, to) for leaf, to in self.pair(nest, what)]

    def combiner(self, f: Operator) -> Body:
        def combine(*leaves: Tracer) -> list[Tracer]:
            left, right = leaves[: len(self.fields)], leaves[len(self.fields) :]
            result = f(self.structure.build(left), self.structure.build(right))
            return self.element(result, f"the result of {self.op}'s operator")

        return trace_body(self.op, [field.type for field in self.fields] * 2, combine)

    def initial(self, init: Nest) -> dict[str, list[Tracer]]:
        """The operands of an op that come from `init`."""
        return {} if init is None else {"init": self.element(init, "init")}

    def emit(
        self, f: Operator, results: list[Tracer], attributes: dict[str, Any], **groups: list[Tracer]
    ) -> None:
        emit_op(f"acc.{self.op}", self.fields, results, [self.combiner(f)], attributes, **groups)

    def results(self, axis: int, extent: Extent | None) -> list[Tracer]:
        """Arrays in which an axis has a new extent, or is gone."""
        middle = () if extent is None else (extent,)
        return define_like(self.fields, (*self.shape[:axis], *middle, *self.shape[axis + 1 :]))


def _scan_mode(init: Nest, reverse: bool, exclusive: bool) -> str:
    if exclusive and init is None:
        raise located(TypeError, "an exclusive scan needs init")
    return ("right" if reverse else "left") + (" exclusive" if exclusive else "")


@public
def fold(
    f: Operator,
    xs: Nest,
    init: Nest = None,
    axis: int = -1,
    *,
    commutative: bool = False,
    associative: bool = False,
) -> Nest:
    """Reduces an axis to `init ⊕ x0 ⊕ x1 ⊕ ...`. Without `init`, an empty row is an error.

    `commutative` and `associative` promise what the compiler may be unable to see, and can make
    it faster.
    """
    elements = _Elements.of("fold", xs)
    axis = as_axis(axis, len(elements.shape))
    attributes = {"associative": bool(associative), "axis": axis, "commutative": bool(commutative)}
    initial, results = elements.initial(init), elements.results(axis, None)
    elements.emit(f, results, attributes, **initial)
    return elements.structure.build(results)


@public
def scan(
    f: Operator,
    xs: Nest,
    init: Nest = None,
    axis: int = -1,
    reverse: bool = False,
    exclusive: bool = False,
    *,
    associative: bool = False,
) -> Nest:
    """The running totals along an axis. `f` gets the earlier operand first, also in reverse.

    With `init` the result is one longer, and starts with it (or ends, in reverse). An
    exclusive scan keeps the length, and returns `(scanned, total)`. A tuple's fields broadcast.
    """
    elements = _Elements.broadcast("scan", xs)
    axis = as_axis(axis, len(elements.shape))
    mode = _scan_mode(init, reverse, exclusive)
    attributes = {"mode": mode, "associative": bool(associative), "axis": axis}
    initial, extent = elements.initial(init), elements.shape[axis]
    scanned = elements.results(axis, extent if init is None or exclusive else extent + 1)
    totals = elements.results(axis, None) if exclusive else []
    elements.emit(f, scanned + totals, attributes, **initial)
    build = elements.structure.build
    return (build(scanned), build(totals)) if exclusive else build(scanned)


def _segments(lengths: Operand, offsets: Operand) -> tuple[str, Tracer]:
    """The name of the one that is given, and its vector."""
    if (lengths is None) == (offsets is None):
        raise located(TypeError, "give the segments as either lengths= or offsets=")
    form, vector = ("lengths", lift(lengths)) if offsets is None else ("offsets", lift(offsets))
    if vector.ndim != 1 or dtypes.kind(vector.type) not in "iu":
        raise located(TypeError, f"{form} must be a vector of integers, not {vector!r}")
    return form, vector


@public
def fold_seg(
    f: Operator,
    xs: Nest,
    init: Nest = None,
    *,
    lengths: Operand = None,
    offsets: Operand = None,
    axis: int = -1,
    associative: bool = False,
) -> Nest:
    """Folds each segment of an axis. Without `init`, an empty segment is an error."""
    elements = _Elements.of("fold_seg", xs)
    form, vector = _segments(lengths, offsets)
    axis, is_unsigned = as_axis(axis, len(elements.shape)), dtypes.kind(vector.type) == "u"
    attributes = {"associative": bool(associative), "axis": axis, "unsigned": is_unsigned}
    count = vector.shape[0] if offsets is None else vector.shape[0] - 1
    results = elements.results(axis, count)
    elements.emit(f, results, attributes, **elements.initial(init), **{form: [vector]})
    return elements.structure.build(results)


@public
def scan_seg(
    f: Operator,
    xs: Nest,
    init: Nest = None,
    *,
    lengths: Operand = None,
    offsets: Operand = None,
    axis: int = -1,
    reverse: bool = False,
    exclusive: bool = False,
    associative: bool = False,
) -> Nest:
    """Scans each segment of an axis, which they must cover. The shape stays as it is."""
    elements = _Elements.broadcast("scan_seg", xs)
    if init is not None and not exclusive:
        raise located(TypeError, "scan_seg takes init only with exclusive=True")
    form, vector = _segments(lengths, offsets)
    axis = as_axis(axis, len(elements.shape))
    attributes = {
        "axis": axis,
        "mode": _scan_mode(init, reverse, exclusive),
        "associative": bool(associative),
        "unsigned": dtypes.kind(vector.type) == "u",
    }
    results = elements.results(axis, elements.shape[axis])
    elements.emit(f, results, attributes, **elements.initial(init), **{form: [vector]})
    return elements.structure.build(results)


def permute_by(
    combine: Operator | None,
    defaults: Nest,
    values: Sequence[Tracer],
    target: Callable[..., tuple[Operand, Any]],
    unique: bool,
    associative: bool = False,
    in_order: bool = False,
) -> Nest:
    """The op itself. `target` maps an index of `values` to whether and where it goes."""
    elements = _Elements.of("permute", defaults)

    def aim(*index: Tracer) -> list[Tracer]:
        keep, to = target(*index)
        return [as_predicate(keep, "where"), *as_full_index("permute", to, len(elements.shape))]

    into, results = elements.fields, define_like(elements.fields, elements.shape)
    regions = [trace_on_index("permute", values[0].ndim, aim).region]
    regions += [] if combine is None else [elements.combiner(combine).region]
    attributes = {"associative": bool(associative), "unique": bool(unique), "in_order": in_order}
    emit("acc.permute", values, results, regions, attributes, into=into)
    return elements.structure.build(results)


@public
def permute(
    combine: Operator | None,
    defaults: Nest,
    targets: Any,
    values: Nest,
    where: Operand = None,
    unique: bool = False,
    *,
    associative: bool = False,
) -> Nest:
    """Sends `values[i]` to `targets[i]` in a copy of `defaults`, as `combine(new, old)`.

    `targets` is an array of integers, or a tuple with one for each axis of `defaults`. It
    broadcasts with `values`, and with `where`, which drops the elements where it is false.
    If `combine` is None, one whole element wins. `unique` promises that no two elements have one
    target, and `associative` that those that do may be combined in any grouping and order.
    """
    elements = _Elements.of("permute", defaults)
    sent = [coerce(leaf, to) for leaf, to in elements.pair(values, "the type of values")]
    controls: list[Operand] = [True if where is None else where]
    controls += targets if isinstance(targets, tuple | list) else [targets]
    controls = [settle(each) for each in controls]
    shape = broadcast_shapes(*(getattr(each, "shape", ()) for each in [*sent, *controls]))
    controls = [stretch(each, shape) if getattr(each, "ndim", 0) else each for each in controls]

    def target(*index: Tracer) -> tuple[Operand, Any]:
        keep, *to = (read(each, index) if getattr(each, "ndim", 0) else each for each in controls)
        return keep, to

    stretched = [stretch(as_array(field), shape) for field in sent]
    into = elements.structure.build(elements.fields)
    return permute_by(combine, into, stretched, target, unique, associative)
