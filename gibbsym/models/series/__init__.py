"""Exact series in β, by linked clusters of sites."""
