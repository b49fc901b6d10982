"""`for` and `while`: which turns are staged as a loop, and which Python runs.

A loop is staged if it can be. Often only its first turns are in the way, because they give a
variable its type or its rank, so Python runs those and staging is tried again. If that fails too,
the loop is unrolled, for which its count must be known. Some short loops are better unrolled.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import CellType
from typing import Any

from acc._flow import staging
from acc._flow.branches import Truth, branch, settled, truth
from acc._flow.state import GrowthError, Variable, names_in, refusal, variables_of
from acc._flow.syntax import JUMP, Jump
from acc._trace import integers, ir, knowledge, ranges, scalars, windows
from acc._trace.lists import TracedList
from acc._trace.tracer import Extent, Tracer
from acc._trace.values import argument, convert
from acc.numpy.shapes import greatest

from . import carries
from .histories import Growth, History, Retry
from .sequences import Counted, counted

_MOST_PEELED = 2
_MOST_ATTEMPTS = 100
"""At staging one loop. Each list that it changes takes a few."""

_FEW = 3
"""A literal count up to this is unrolled at once."""
_SHORT, _MOST_FUSED = 8, 2000
"""A short loop on arrays is unrolled so that its turns fuse, if that gives few enough ops."""
_MODERATE = 128
"""Up to this count, a loop is unrolled if its turns need Python's numbers."""
_MOST_UNROLLED = 100_000
"""The ops at which unrolling a loop that could not be staged is given up."""

_BARRIERS = {"scf.for", "scf.while", "scf.if", "tensor.insert_slice"}
_BARRIERS |= {
    f"acc.{name}" for name in ("fold", "scan", "contract", "permute", "filter", "sort", "fft")
}
_REPLAYABLE: tuple[type, ...] = (zip, enumerate, reversed, type(reversed([])), itertools.product)


class _UnrollError(Exception):
    """The loop could be staged, but is better unrolled."""


def _is_at_most(count: Extent, limit: int) -> bool:
    return truth(count <= limit) is True


def _size(region: ir.Region) -> int:
    return sum(len(each.ops) for each in region.walk())


def _would_fuse(body: ir.Region) -> bool:
    """Whether it maps whole arrays, and nothing in it ends a kernel."""
    if any(op.name in _BARRIERS for op in body.ops):
        return False
    return any(op.name == "acc.map" and op.results[0].type.extents for op in body.ops)


def _overflow_checks(body: ir.Region, operands: Sequence[ir.Value]) -> Iterator[ir.Op]:
    for op in body.ops:
        if op.attributes.get("fault") == "overflow" and any(
            x in operands for x in op.groups["shown"]
        ):
            yield op


def _has_large_literal(check: ir.Op) -> bool:
    shown = (x for x in check.groups["shown"] if isinstance(x, ir.Value))
    literals = filter(None, (ir.literal_of(x.op) for x in shown if x.op))
    return any(x.numbers[0] > 2**31 for x in literals)


def _needs_numbers(loop: carries.Loop, body: ir.Region, counters: int = 0) -> bool:
    """Whether extents change from turn to turn, or an integer may outgrow 64 bits.

    A counter is small, so it leads to that only as an exponent or beside a large constant.
    """
    extents = (n for leaf, x in loop.initial if type(x) is Tracer for n in leaf.slot.extents or ())
    if any(n is None for n in extents) or any(_overflow_checks(body, body.arguments[counters:])):
        return True
    return any(
        _has_large_literal(check) or integers.is_exponential(check)
        for check in _overflow_checks(body, body.arguments[:counters])
    )


def _has_big_integers(body: ir.Region) -> bool:
    """Whether it multiplies a carried integer by a large constant, as a hash in Python does."""
    return any(map(_has_large_literal, _overflow_checks(body, body.arguments[1:])))


class _Statement:
    def __init__(self, functions: Sequence[Any], dead: Sequence[str], jumps: Sequence[int]) -> None:
        variables = variables_of(*functions)
        self.roots: list[Any] = list(functions)
        self.dead = [variables[name] for name in dead if name in variables]
        self._jump, self._jumps = variables.get(JUMP) or _variable(0), set(jumps)
        self.may_exit = bool(self._jumps - {Jump.CONTINUE})
        self._jump.set(int(Jump.NONE))
        self._histories: list[History] = []
        """They stand in for the lists that it changes, during an attempt at staging."""

    def turn(self, body: Callable[..., None], *item: Any) -> None:
        self._jump.set(int(Jump.NONE))
        body(*item)
        if Jump.CONTINUE in self._jumps:
            self._end(Jump.CONTINUE, self._jumps)

    def _end(self, jump: Jump, possible: set[int]) -> None:
        """The jump has arrived. Only those that leave more are still under way."""
        now = self._jump.get()
        if max(possible, default=jump) <= jump:
            self._jump.set(int(Jump.NONE))
        elif type(now) is Tracer:
            self._jump.set(scalars.select(now == int(jump), int(Jump.NONE), now))
        elif now == jump:
            self._jump.set(int(Jump.NONE))

    def goes_on(self) -> Truth:
        return truth(self._jump.get() == int(Jump.NONE))

    def when(self, test: Truth, body: Callable[[], Any]) -> Any:
        return branch(test, body, lambda: None, self.roots, self.dead)

    def finish(self) -> Truth:
        is_complete = self.goes_on()
        self._end(Jump.BREAK, self._jumps)
        return is_complete

    def stage_with_lists(self, stage: Callable[[], None], guess: Callable[[], int | None]) -> None:
        """Tries again for each list that turns out to grow, with a stand-in for it."""
        growths: list[Growth] = []
        for _ in range(_MOST_ATTEMPTS):
            self._histories = histories = [History(each) for each in growths]
            try:
                with contextlib.ExitStack() as stack:
                    for each in histories:
                        stack.enter_context(each.standing_in())
                    stage()
            except Retry as retry:
                if not any(each is retry.args[0] for each in histories):
                    raise
                continue
            except GrowthError as error:
                if any(x.items is error.items for x in growths):
                    raise
                growths.append(Growth(error, self.roots, guess()))
                continue
            for each in histories:
                each.hand_over()
            return
        raise refusal("changes too many lists")

    def settle_lists(self, loop: carries.Loop) -> bool:
        """Whether Python can know the length of each, and so could have run the loop itself."""
        loop.link_histories(self._histories)
        return False not in [each.settle() for each in self._histories]

    def stage_while(
        self,
        proceed: Truth,
        turn: Callable[[Extent], Any],
        may_spend: bool,
        is_optional: bool = False,
    ) -> None:
        """`turn` gets its number, and gives whether another follows.

        It is optional if Python could run some more turns itself.
        """
        going, turns = _variable(proceed), _variable(0)

        def step() -> None:
            if type(number := turns.get()) is Tracer:
                number.is_natural, number.bounds = True, ranges.EXTENT
            going.set(turn(convert(number, int)))
            turns.set(number + 1)

        with staging.attempt([*self.roots, going, turns], self.dead) as snapshot:
            loop = carries.Loop(snapshot, step, may_spend)
            body = loop.trace()
            is_worse = is_optional and _needs_numbers(loop, body)
            if is_worse and not self._histories:
                raise _UnrollError
            loop.finish("scf.while", [loop.condition(going), body], turns.get, proceed)
            if self.settle_lists(loop) and is_worse:
                raise _UnrollError


def _variable(value: Any) -> Variable:
    return Variable(CellType(value))


class _Budget:
    """Keeps an unrolled loop from growing without end."""

    def __init__(self, reason: Exception | None) -> None:
        self._reason, self._trace = reason, ir.active.get()
        self._limit = (self._trace.size if self._trace else 0) + _MOST_UNROLLED

    def check(self) -> None:
        if self._reason and self._trace and self._trace.size > self._limit:
            self._reason.add_note("The loop is too long to be unrolled instead.")
            raise self._reason


class _For(_Statement):
    def __init__(self, body: Callable[[Any], None], *details: Any) -> None:
        super().__init__([body], *details)
        self._body = body

    def run(self, iterable: Any, appends: bool) -> Truth:
        items = counted(iterable) if ir.active.get() else None
        if items is None or self._is_unrolled_at_once(items.count, appends):
            iterable = items if isinstance(iterable, TracedList) else iterable
            self._unroll(iterable, isinstance(iterable, _REPLAYABLE))
        else:
            self._run_from(0, items)
        return self.finish()

    @staticmethod
    def _is_unrolled_at_once(count: Extent, appends: bool) -> bool:
        """A scalar function's taps and tables need numbers, and its gradient is best unrolled.

        Only a staged loop can append to a list under a traced condition.
        """
        in_kernel = ir.current().region.scalar_op
        if isinstance(count, int):
            return count <= (_MODERATE if in_kernel else 0 if appends else _FEW)
        return bool(in_kernel) and _is_at_most(count, _SHORT)

    def _unroll(
        self, items: Iterable[Any], is_private: bool, reason: Exception | None = None
    ) -> None:
        """After a traced `break`, Python takes more items than it would have."""
        budget, goes_on = _Budget(reason), self.goes_on()
        for item in items:
            self.when(goes_on, lambda item=item: self.turn(self._body, item))  # type: ignore[misc]
            goes_on = self.goes_on() if self.may_exit else True
            if isinstance(items, Iterator) and not is_private:
                goes_on = settled(goes_on)
                if isinstance(goes_on, Tracer):
                    raise refusal("cannot leave a loop over an iterator; make a list of it")
            if goes_on is False:
                break
            budget.check()

    def _run_from(self, start: int, items: Counted) -> None:
        """Python has run the turns before `start`, and none of them has left the loop."""
        reason: Exception | None = None

        def guess() -> int | None:
            count = None if self.may_exit else knowledge.value_of(items.count)
            return None if count is None else max(count - start, 1)

        try:
            self.stage_with_lists(lambda: self._stage(start, items), guess)
            return
        except _UnrollError:
            pass
        except Exception as error:
            reason = error
        if reason and start < _MOST_PEELED:
            self.when(settled(truth(items.count > start)), lambda: self._peel(start, items))
        elif (count := knowledge.value_of(items.count)) is not None:
            self._unroll(map(items.item, range(start, count)), True, reason)
        else:
            raise reason or refusal("cannot be unrolled")

    def _peel(self, position: int, items: Counted) -> None:
        self.turn(self._body, items.item(position))
        self.when(self.goes_on(), lambda: self._run_from(position + 1, items))

    def _stage(self, start: int, items: Counted) -> None:
        if self.may_exit:

            def turn(number: Extent) -> Any:
                assert isinstance(number, Tracer)
                if number.value.op is None:
                    windows.note_counter(
                        number, *(convert(n, int) for n in (0, items.count - start))
                    )
                position = number + start if start else number
                self.turn(self._body, items.item(position))
                return self.goes_on() & truth(position + 1 < items.count)

            self.stage_while(truth(items.count > start), turn, may_spend=start > 0)
            return
        first, stop = items.span or (0, items.count)
        lower, upper, one = (convert(n, int) for n in (first + start if start else first, stop, 1))
        counters: list[Tracer] = []

        def begin() -> None:
            counters.append(counter := argument(int))
            counter.bounds = ranges.counter(lower.bounds, upper.bounds)
            windows.note_counter(counter, lower, upper)
            counter.is_natural = lower.is_natural or counter.bounds.low >= 0

        def step() -> None:
            self.turn(self._body, counters[-1] if items.span else items.item(counters[-1]))

        with staging.attempt(self.roots, self.dead) as snapshot:
            loop = carries.Loop(snapshot, step, may_spend=start > 0)
            body = loop.trace(begin)
            is_worse = self._is_better_unrolled(items.count, loop, body)
            if is_worse and not self._histories:
                raise _UnrollError
            has_turned = truth(items.count > start) if loop.has_arrays else True
            turns, bounds = lambda: greatest(items.count - start, 0), [lower, upper, one]
            loop.finish("scf.for", [body], turns, has_turned, range=bounds)
            is_known = self.settle_lists(loop)
            if is_known and self._histories and (is_worse or _is_at_most(items.count, _SHORT)):
                raise _UnrollError

    @staticmethod
    def _is_better_unrolled(count: Extent, loop: carries.Loop, body: ir.Region) -> bool:
        if isinstance(count, int) and _has_big_integers(body):
            return True
        if _needs_numbers(loop, body, counters=1) and _is_at_most(count, _MODERATE):
            return True
        return _would_fuse(body) and _is_at_most(count, min(_SHORT, _MOST_FUSED // _size(body)))


class _While(_Statement):
    def __init__(self, test: Callable[[], Any], body: Callable[[], None], *details: Any) -> None:
        super().__init__([test, body], *details)
        self._test, self._body = test, body

    def _step(self, _: Any = None) -> Truth:
        self.turn(self._body)
        proceed: Truth = branch(self.goes_on(), self._test, lambda: False, self.roots)
        return proceed

    def run(self) -> Truth:
        self._run_from(0, self._test(), 0)
        return self.finish()

    def _stage(self, done: int, proceed: Truth) -> None:
        """A test that Python knows is staged if the next one is traced, or after many turns."""
        if proceed is not True or done or self._histories:
            self.stage_while(proceed, self._step, done > 0, proceed is True and done < _MODERATE)
            return
        is_first = iter([True])

        def step(_: Extent) -> Truth:
            following = self._step()
            if next(is_first, False) and not isinstance(following, Tracer):
                raise _UnrollError
            return following

        self.stage_while(proceed, step, may_spend=False)

    def _run_from(self, start: int, proceed: Truth, failures: int) -> None:
        """Python has run `start` turns. Staging has failed so often for a traced test."""
        budget = _Budget(None)
        for done in itertools.count(start):
            if failures > _MOST_PEELED:
                proceed = settled(proceed)
            is_due = done in (0, _SHORT, _MODERATE) and ir.active.get() is not None
            if isinstance(proceed, Tracer) or (proceed and is_due):
                try:
                    self.stage_with_lists(
                        functools.partial(self._stage, done, proceed), lambda: None
                    )
                    return
                except _UnrollError:
                    pass
                except Exception as error:
                    failures, budget = failures + (proceed is not True), _Budget(error)
                    if failures > _MOST_PEELED and isinstance(settled(proceed), Tracer):
                        raise
            if isinstance(proceed := settled(proceed), Tracer):
                break
            if not proceed:
                return
            proceed = self._step()
            budget.check()
        self.when(proceed, lambda: self._run_from(done + 1, self._step(), failures))


def for_(
    iterable: Any, body: Callable[[Any], None], dead: Sequence[str], jumps: Sequence[int]
) -> Truth:
    """Gives whether it has come to its end without a jump, as `while_` does."""
    return _For(body, dead, jumps).run(iterable, "append" in names_in(body.__code__))


def while_(
    test: Callable[[], Truth], body: Callable[[], None], dead: Sequence[str], jumps: Sequence[int]
) -> Truth:
    return _While(test, body, dead, jumps).run()


def run(iterable: Any, body: Callable[[Any], None], appends: bool = False) -> None:
    """For a body of acc's own, which assigns nonlocal variables."""
    loop = _For(body, (), ())
    loop.roots += variables_of(body).values()
    loop.run(iterable, appends)
