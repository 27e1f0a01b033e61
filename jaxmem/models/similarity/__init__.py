"""Models of similarity, identification and categorization."""
