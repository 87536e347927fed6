"""Figures and the HTML page, made from the saved results of finished runs."""
