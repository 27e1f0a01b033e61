"""Models in which activation or need decides what is retrieved, and how fast."""
