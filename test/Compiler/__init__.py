"""Tests of the disk cache, of exported programs and of embedding."""
