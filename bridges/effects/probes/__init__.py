"""Probes that read the world independently of a tool's reply."""
