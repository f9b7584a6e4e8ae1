"""Reading and writing template files, folders and other tools' formats."""
