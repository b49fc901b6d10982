"""The applications of examples/apps, as the suite `apps` checks and times them.

Each has a module here of the same name, whose `case(small)` gives its inputs, its reference and
its peers. The tests run the small cases. See docs/performance.md.
"""

import importlib
import sys
from pathlib import Path

from .case import Case

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "apps"
sys.path.append(str(EXAMPLES))

# The examples that have a case. The others are modules that they share.
NAMES = sorted(p.stem for p in EXAMPLES.glob("*.py") if Path(__file__).with_name(p.name).exists())


def load(name: str, *, small: bool) -> Case:
    case: Case = importlib.import_module(f"{__name__}.{name}").case(small)
    return case
