"""Tell what kind of request a question is, from its words and the catalog, with no model."""
