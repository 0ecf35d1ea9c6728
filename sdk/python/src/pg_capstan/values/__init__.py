"""Python values as JSON, and back."""
