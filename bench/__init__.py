"""Measurements. Run each module from the checkout, as `python -m bench.NAME`."""
