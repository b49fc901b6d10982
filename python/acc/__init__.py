"""Write a lambda, get a fused kernel: Accelerate's array language for the GPU and the CPU.

Each `*` takes the names that a module has marked; see `exports`.
"""

# ruff: noqa: F403

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi

from . import primitives as primitives
from . import random as random
from ._call import eager as _eager  # noqa: F401
from ._call.devices import statistics as statistics
from ._native import version as _version
from ._trace.tracer import Tracer as Tracer
from .array import Array as Array
from .dtypes import *
from .exports import list_names as _list_names
from .function import Function as Function
from .function import jit as jit
from .locations import TraceError as TraceError
from .numpy import fft as fft
from .numpy import linalg as linalg
from .numpy import special as special
from .numpy.einsum import *
from .numpy.elementwise import *
from .numpy.indexing import nonzero as nonzero
from .numpy.indexing import scatter as scatter
from .numpy.padding import *
from .numpy.protocols import dispatch as _dispatch  # noqa: F401
from .numpy.reductions import *
from .numpy.routines.axes import *
from .numpy.routines.calculus import *
from .numpy.routines.complexes import *
from .numpy.routines.creation import *
from .numpy.routines.diagonals import *
from .numpy.routines.histograms import *
from .numpy.routines.joining import *
from .numpy.routines.mathematics import *
from .numpy.routines.polynomials import *
from .numpy.routines.products import *
from .numpy.routines.quantiles import *
from .numpy.routines.searching import *
from .numpy.routines.selection import *
from .numpy.routines.statistics import *
from .numpy.routines.subscripted import *
from .numpy.routines.types import *
from .numpy.routines.types import VERSIONS as _VERSIONS
from .numpy.shapes import *
from .numpy.sorting import *
from .numpy.views import *
from .primitives.arrays import *
from .primitives.collectives import *
from .primitives.control import cond as cond
from .primitives.control import fori_loop as fori_loop
from .primitives.control import while_loop as while_loop
from .primitives.expansion import *
from .primitives.stencils import *
from .transforms.batches import map_accum as map_accum
from .transforms.batches import vmap as vmap
from .transforms.custom import custom_vjp as custom_vjp
from .transforms.derivatives import grad as grad
from .transforms.derivatives import jvp as jvp
from .transforms.derivatives import stop_gradient as stop_gradient
from .transforms.derivatives import value_and_grad as value_and_grad
from .transforms.derivatives import vjp as vjp

__version__ = _version
__array_api_version__ = _VERSIONS[-1]
newaxis = None
bool = bool_  # noqa: F405

_list_names(globals(), "fft", "linalg", "random", "special")
