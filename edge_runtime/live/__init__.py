"""Live cameras: always the newest frame, through late starts, losses and reconnections."""
