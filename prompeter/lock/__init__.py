"""The lock file: the versions that an application uses, whole. Imports no SQLAlchemy."""
