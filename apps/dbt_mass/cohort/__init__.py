"""Data set tables, splits by patient, and the simulated phantom."""
