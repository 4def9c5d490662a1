"""The settings that each stack last applied, and what today's would change."""
