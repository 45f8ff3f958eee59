"""edge-review: a person checks a run in the browser, and the decisions become training data."""
