"""What agent frameworks, evaluation harnesses and data sets save."""
