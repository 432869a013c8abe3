"""Tables and figures of notebooks 08 and 09."""
