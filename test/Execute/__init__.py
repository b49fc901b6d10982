"""Tests that run programs, and hold their expected values."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.expectations")
