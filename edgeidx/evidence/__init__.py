"""From samples to evidence: one module for each source, and the front end that joins them."""
