"""Langfuse's prompt routes, for applications that keep its SDKs."""
