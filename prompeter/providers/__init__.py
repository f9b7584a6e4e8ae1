"""Messages and settings in the form that each provider's SDK takes."""
