"""What is handed over: the report and the exports, made from a run's folder alone."""
