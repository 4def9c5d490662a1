"""Simulates AWS with moto."""
