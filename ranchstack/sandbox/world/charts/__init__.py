"""Simulates the chart repositories, with small charts of our own under the real charts' names."""
