"""What a run tells the ground while it flies: alerts, and the annotated video."""
