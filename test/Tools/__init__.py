"""Tests of acc-run, as a user calls it."""
