# The table as it is, with its own gaps if it has any.
mask: null
