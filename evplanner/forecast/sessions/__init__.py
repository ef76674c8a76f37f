"""Forecasts of a session's energy and duration, issued at plug-in."""
