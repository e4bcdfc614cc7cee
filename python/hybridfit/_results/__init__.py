"""What a training gives, and the folder that keeps it."""
