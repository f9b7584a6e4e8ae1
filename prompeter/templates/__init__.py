"""The template models and how they render. Knows no file and no database."""
