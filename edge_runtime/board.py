"""What a Jetson says of itself: its release, power mode, watts and temperature."""
