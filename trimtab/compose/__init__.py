"""What the containers of compose.yaml run. None of it is public."""
