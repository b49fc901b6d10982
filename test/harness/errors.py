"""An exception for each failing `acc_status`."""


class AccError(Exception):
    """A call into libacc.so failed."""


class InvalidArgumentError(AccError):
    pass


class CompileError(AccError):
    pass


class IndexOutOfBoundsError(AccError):
    pass


class SizeError(AccError):
    pass


class DivisionError(AccError):
    pass


class OutOfMemoryError(AccError):
    pass


class DeviceError(AccError):
    pass


class ForeignError(AccError):
    pass


class InternalError(AccError):
    pass


class IntegerOverflowError(AccError):
    pass


class CallInterruptedError(AccError):
    pass


BY_STATUS: dict[int, type[AccError]] = {
    1: InvalidArgumentError,
    2: CompileError,
    3: IndexOutOfBoundsError,
    4: SizeError,
    5: DivisionError,
    6: OutOfMemoryError,
    7: DeviceError,
    8: ForeignError,
    9: InternalError,
    10: IntegerOverflowError,
    11: CallInterruptedError,
}
