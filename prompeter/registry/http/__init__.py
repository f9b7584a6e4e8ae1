"""The backend for a registry behind a server. It needs only the standard library."""
