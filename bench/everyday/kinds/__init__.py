"""The kinds of program, each with its forms."""

from ..draft import Form
from . import axes, dependent, narrow, scan, scatter, stencil, update

KINDS: dict[str, tuple[Form, ...]] = {
    "narrow": narrow.FORMS,
    "axes": axes.FORMS,
    "dependent": dependent.FORMS,
    "scatter": scatter.FORMS,
    "stencil": stencil.FORMS,
    "update": update.FORMS,
    "scan": scan.FORMS,
}
