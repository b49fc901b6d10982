"""Tests that run programs, and hold their expected values."""
