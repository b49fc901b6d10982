"""Tests of the disk cache and of exported programs."""
