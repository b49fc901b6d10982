"""The kinds of program, each with its forms."""

from ..draft import Form
from . import axes, contraction, dependent, narrow, scan, scatter, sort, stencil, update

KINDS: dict[str, tuple[Form, ...]] = {
    "narrow": narrow.FORMS,
    "axes": axes.FORMS,
    "dependent": dependent.FORMS,
    "scatter": scatter.FORMS,
    "stencil": stencil.FORMS,
    "update": update.FORMS,
    "scan": scan.FORMS,
    "sort": sort.FORMS,
    "contraction": contraction.FORMS,
}
