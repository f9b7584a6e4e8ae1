"""The repository layer. With `migrations`, the only code that knows SQL."""
