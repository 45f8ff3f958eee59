"""A reader for each way of saving labels."""
