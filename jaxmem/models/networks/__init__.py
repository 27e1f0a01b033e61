"""Distributed and connectionist models."""
