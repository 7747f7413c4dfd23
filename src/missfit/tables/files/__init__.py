"""Files in and out: their formats, their layout, and the rows in them that are not records."""
