"""What the models see in one frame."""
