"""The one forest kernel, which the tree learners and the tree imputers share."""
