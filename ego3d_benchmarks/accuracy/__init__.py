"""Scores of maps and answers, on data sets and on simulations."""
