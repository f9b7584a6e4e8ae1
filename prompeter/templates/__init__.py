"""The pydantic models of templates, the stored document, its digest and the JSON Schema."""
